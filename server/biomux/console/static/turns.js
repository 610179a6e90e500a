// Work belongs to a turn: a sign-in, a visit to a page, one person. Its signal is aborted when the turn is over.

/** Gives a function that ends the last turn and begins the next. All end with `parent`. */
export function turns(parent) {
  let turn;
  parent.addEventListener("abort", () => turn?.abort());
  return () => {
    turn?.abort();
    turn = new AbortController();
    if (parent.aborted) turn.abort();
    return turn.signal;
  };
}

export function pause(seconds, signal) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const giveUp = () => reject(signal.reason);
    signal.addEventListener("abort", giveUp);
    setTimeout(() => {
      signal.removeEventListener("abort", giveUp);
      resolve();
    }, seconds * 1000);
  });
}

/** Calls `bark` unless it is fed, or stopped, within the time. */
export function watchdog(seconds, bark) {
  let timer;
  const stop = () => clearTimeout(timer);
  const feed = () => {
    stop();
    timer = setTimeout(bark, seconds * 1000);
  };
  feed();
  return { feed, stop };
}
