// A stream of captures over a WebSocket.

import { watchdog } from "../turns.js";
import { CallError, notAnswering, unreachable } from "./errors.js";

const STALLED_SECONDS = 3; // a reply is due at least every second
const LOST_SECONDS = 30;

/**
 * `ended` settles with the stream. Aborting `signal` breaks it off, and nothing is stored. After `finish` the server
 * may be storing, so its answer is awaited whatever the signal says.
 */
export function openStream(key, verb, config, { signal, onReply, onStall }) {
  signal.throwIfAborted();
  const socket = new WebSocket(new URL(`v1/streams:${verb}`, location.href.replace(/^http/, "ws")));
  const { promise, resolve, reject } = Promise.withResolvers();
  const timers = [watchdog(STALLED_SECONDS, onStall), watchdog(LOST_SECONDS, () => reject(notAnswering()))];
  const breakOff = () => reject(signal.reason);
  let sending = false;

  signal.addEventListener("abort", breakOff);
  socket.onopen = () => {
    socket.send(`Bearer ${key}`);
    socket.send(JSON.stringify({ config }));
    sending = true;
  };
  socket.onclose = ({ code }) => (code === 1000 && !sending ? resolve() : reject(unreachable()));
  socket.onmessage = ({ data }) => {
    const reply = JSON.parse(data);
    for (const timer of timers) timer.feed();
    if (reply.error) reject(new CallError(reply.error));
    else onReply(reply);
  };

  const isOpen = () => sending && socket.readyState === WebSocket.OPEN;
  return {
    ended: promise.finally(() => {
      for (const timer of timers) timer.stop();
      signal.removeEventListener("abort", breakOff);
      socket.close();
    }),
    isIdle: () => isOpen() && !socket.bufferedAmount,
    send: (capture) => isOpen() && socket.send(JSON.stringify({ capture })),
    finish() {
      if (!isOpen()) return;
      signal.removeEventListener("abort", breakOff);
      socket.send("");
      sending = false;
    },
  };
}
