// The verdict and all that goes with it. It shows one view at a time, and keeps nothing of the last.

import { fill, html, userText } from "../ui/dom.js";
import { Meters } from "./meters.js";

export const WORKING = { kind: "Working", headline: "One moment…" };

export class ResultPanel {
  meters = new Meters();
  #verdict = html("div", { class: "verdict", role: "status" });
  #actions = html("div", { class: "actions row" });
  #details = html("div", { class: "stack" });
  node = html(
    "section",
    { class: "result card stack", "aria-label": "Result" },
    this.#verdict,
    this.#actions,
    this.meters.node,
    this.#details,
  );

  show({ tone = "", kind, headline, lines = [], note, actions = [], meters, details = [] }) {
    this.#verdict.className = `verdict ${tone}`;
    fill(
      this.#verdict,
      html("strong", {}, kind),
      html("h2", {}, userText(headline)),
      ...lines.filter(Boolean).map((line) => html("p", {}, userText(line))),
      note && html("p", { class: "muted" }, note),
    );
    fill(this.#actions, ...actions);
    this.meters.show(meters);
    fill(this.#details, ...details);
  }

  /** For an answer that the user waits for: on a phone it would be below the screen. */
  present(view) {
    this.show(view);
    this.#verdict.scrollIntoView({ block: "nearest" });
    this.#actions.scrollIntoView({ block: "nearest" });
  }

  presentFailure(kind, error, ...lines) {
    this.present({ tone: "warn", kind, headline: error.message, lines });
    error.tile?.focusTrait();
  }
}
