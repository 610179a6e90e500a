// One call of the HTTP API. Once its signal is aborted, no reply gets through.

import { watchdog } from "../turns.js";
import { CallError, notAnswering, unreachable } from "./errors.js";

const CALL_SECONDS = 30;
const SLOWEST_BYTES_PER_SECOND = 100_000;

export function request(key, method, path, { query, body, signal, seconds = CALL_SECONDS } = {}) {
  const isForm = body instanceof FormData;
  const bytes = isForm ? [...body.values()].reduce((sum, part) => sum + (part.size ?? 0), 0) : 0;
  const options = { method, query, body: isForm ? body : JSON.stringify(body), signal };
  return exchange(key, path, options, seconds + bytes / SLOWEST_BYTES_PER_SECOND, (response) => response.json());
}

/** `read` gets a good response, and a function to call at each sign of life. `seconds` of silence end the call. */
export async function exchange(key, path, { method, query = {}, body, signal }, seconds, read) {
  const silence = new AbortController();
  const timer = watchdog(seconds, () => silence.abort(notAnswering()));
  const stopped = AbortSignal.any([silence.signal, signal].filter(Boolean));
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  const headers = { Authorization: `Bearer ${encodeURIComponent(key)}` };
  try {
    const response = await fetch(`v1/${path}${search.size ? `?${search}` : ""}`, {
      method,
      headers,
      body,
      signal: stopped,
    });
    if (!response.ok) throw new CallError((await response.json()).error);
    const reply = await read(response, timer.feed);
    stopped.throwIfAborted();
    return reply;
  } catch (error) {
    stopped.throwIfAborted();
    throw error instanceof CallError ? error : unreachable(); // such as a proxy's page in place of JSON
  } finally {
    timer.stop();
  }
}
