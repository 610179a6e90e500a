// The gRPC API, as the console's server carries it.

export const session = { key: sessionStorage.getItem("key"), gallery: "", traits: [] };

export class CallError extends Error {
  constructor({ code, reason, message }) {
    super(message);
    Object.assign(this, { name: "CallError", code, reason });
  }
}

const unreachable = () => new CallError({ code: "UNAVAILABLE", message: "The server can't be reached." });

export async function post(path, request) {
  const headers = { Authorization: `Bearer ${encodeURIComponent(session.key)}` };
  const reply = await fetch(path, { method: "POST", headers, body: JSON.stringify(request) })
    .then((response) => response.json())
    .catch(() => Promise.reject(unreachable()));
  if (reply.error) throw new CallError(reply.error);
  return reply;
}

export const call = (rpc, request) => post(`api/${rpc}`, request);

/** `ended` settles with the stream. After `finish` the server answers; after `cancel` it stores nothing. */
export function stream(rpc, config, onReply) {
  const socket = new WebSocket(new URL(`api/${rpc}`, location.href.replace(/^http/, "ws")));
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
