// The HTTP API.

export const session = { key: sessionStorage.getItem("key"), gallery: "", traits: [] };

export class CallError extends Error {
  constructor({ status, message, details = [] }) {
    super(message);
    Object.assign(this, { name: "CallError", code: status, reason: details[0]?.reason });
  }
}

const unreachable = () => new CallError({ status: "UNAVAILABLE", message: "The server can't be reached." });

export async function call(method, path, request) {
  const headers = { Authorization: `Bearer ${encodeURIComponent(session.key)}` };
  const query = method === "GET" && request ? `?${new URLSearchParams(request)}` : "";
  const reply = await fetch(`v1/${path}${query}`, { method, headers, body: query ? undefined : JSON.stringify(request) })
    .then((response) => response.json())
    .catch(() => Promise.reject(unreachable()));
  if (reply.error) throw new CallError(reply.error);
  return reply;
}

export const subjectPath = (id) => `${session.gallery}/subjects/${encodeURIComponent(id)}`;

/** `ended` settles with the stream. After `finish` the server answers; after `cancel` it stores nothing. */
export function stream(verb, config, onReply) {
  const socket = new WebSocket(new URL(`v1/streams:${verb}`, location.href.replace(/^http/, "ws")));
  let sending = false;
  socket.onopen = () => {
    socket.send(`Bearer ${session.key}`);
    socket.send(JSON.stringify({ config }));
    sending = true;
  };
  const { promise: ended, resolve, reject } = Promise.withResolvers();
  socket.onclose = ({ code }) => (code === 1000 ? resolve() : reject(unreachable()));
  socket.onmessage = ({ data }) => {
    const reply = JSON.parse(data);
    if (reply.error) reject(new CallError(reply.error));
    else onReply(reply);
  };
  const isOpen = () => sending && socket.readyState === WebSocket.OPEN;
  return {
    ended,
    isIdle: () => isOpen() && !socket.bufferedAmount,
    send: (capture) => isOpen() && socket.send(JSON.stringify({ capture })),
    finish() {
      if (isOpen()) socket.send("");
      sending = false;
    },
    cancel() {
      resolve();
      socket.close();
    },
  };
}

export function base64(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split("base64,")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}
