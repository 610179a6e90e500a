// What is said at the foot of the screen: what an action did, and that the server is out of reach.

import { button, html, setText } from "./dom.js";

const [news, outage] = ["#news", "#outage"].map((selector) => document.querySelector(selector));
const troubles = new Map();

/** A notice stays until the next one or the next page. A lasting one stays until it is dismissed. */
export function notify(text, { tone = "good", lasting = false } = {}) {
  clearNotices();
  const dismiss = button("×", () => notice.remove(), { class: "quiet", "aria-label": "Dismiss" });
  const notice = html("div", { class: `notice ${tone}`, "data-lasting": lasting }, html("p", {}, text), dismiss);
  news.append(notice);
}

/** A session that is over shows no names. */
export const confirmDone = (session, text) => session.ended.aborted || notify(text);

export function clearNotices({ lastingToo = false } = {}) {
  for (const notice of [...news.children]) if (lastingToo || !("lasting" in notice.dataset)) notice.remove();
}

/** Gives a function to call with a failure, and with null once it is over. The warning stays while any has one. */
export function outageReporter() {
  return function report(error) {
    if (error) troubles.set(report, error);
    else troubles.delete(report);
    const [first] = troubles.values();
    setText(outage, first ? `${first.message} Trying again…` : "");
  };
}
