// Server-sent events, read with fetch because EventSource can't send the key.

import { CallError, unreachable } from "./errors.js";
import { exchange } from "./http.js";

const SILENT_SECONDS = 25; // a sign of life is due every ten

/** It ends only by failing. `onMessage` gets a cursor, and an event unless the message is a sign of life. */
export function readFeed(key, path, { query, signal, onMessage }) {
  return exchange(key, path, { query, signal }, SILENT_SECONDS, async (response, noteLife) => {
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let unfinished = "";
    for (;;) {
      const { done, value } = await reader.read();
      signal.throwIfAborted();
      if (done) throw unreachable();
      noteLife();
      const messages = (unfinished + value).split("\n\n");
      unfinished = messages.pop();
      for (const { id, event, data } of messages.map(fieldsOf)) {
        if (event === "error") throw new CallError(JSON.parse(data).error);
        onMessage(id, data && JSON.parse(data));
      }
    }
  });
}

const fieldsOf = (message) => Object.fromEntries(message.split("\n").map((line) => line.split(/: (.*)/s)));
