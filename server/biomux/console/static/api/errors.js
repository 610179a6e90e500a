// How a call fails, and which failures are worth another try.

import { pause } from "../turns.js";

const PASSING = ["UNAVAILABLE", "DEADLINE_EXCEEDED", "RESOURCE_EXHAUSTED"];
const RETRY_SECONDS = 2;

/** Its message is written for the user. */
export class Problem extends Error {}

export class CallError extends Problem {
  constructor({ status, message, details = [] }) {
    super(message);
    this.code = status;
    this.reason = details[0]?.reason;
    this.isPassing = PASSING.includes(status);
    /** The server gave no word, so a change may have been made or not. */
    this.isUnanswered = !this.reason;
  }
}

export const unreachable = () => new CallError({ status: "UNAVAILABLE", message: "The server can't be reached." });

export const notAnswering = () =>
  new CallError({ status: "DEADLINE_EXCEEDED", message: "The server is not answering." });

/** Does `work` again after each passing failure. `onTrouble` gets each failure, and null at the end. */
export async function persistently(work, signal, onTrouble) {
  try {
    for (let tries = 1; ; tries++) {
      try {
        return await work(tries);
      } catch (error) {
        if (!error.isPassing) throw error;
        onTrouble(error);
      }
      await pause(RETRY_SECONDS, signal);
    }
  } finally {
    onTrouble(null);
  }
}
