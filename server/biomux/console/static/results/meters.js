// Bars for scores and for qualities.

import { html } from "../ui/dom.js";
import { dotted, label, number, percent } from "../ui/words.js";

const THRESHOLD_AT = 0.6; // of a bar's length, until a score needs more room

export class Meters {
  #bars = html("div", { class: "bars" });
  #scale = html("p", { class: "muted" });
  node = html("div", { class: "meters stack", hidden: true }, this.#bars, this.#scale);

  /** A bar is kept from one call to the next, so that it is seen to move. */
  show({ bars = [], scale = "" } = {}) {
    while (this.#bars.children.length > bars.length) this.#bars.lastChild.remove();
    bars.forEach(({ name, text, filled, classes, mark = 0 }, at) => {
      const meter = this.#bars.children[at] ?? this.#bars.appendChild(emptyMeter());
      meter.className = `meter ${classes}`;
      meter.children[0].textContent = name;
      meter.children[1].textContent = text;
      meter.style.setProperty("--filled", Math.max(0, Math.min(filled, 1)));
      meter.style.setProperty("--mark", mark);
    });
    this.#scale.textContent = scale;
    this.node.hidden = !bars.length;
  }
}

const emptyMeter = () => html("div", {}, html("span"), html("span"), html("div", { class: "track" }));

/** A sensor's key gets no scores, and so no bars. */
export function scoreBars({ score, threshold, traits, outcome = "OUTCOME_MATCH" }) {
  if (score === undefined) return {};
  const pastThreshold = outcome === "OUTCOME_MATCH" ? "good" : "warn"; // green under a refusal would read as a pass
  const full = Math.max(threshold / THRESHOLD_AT, score, ...traits.map((each) => each.score));
  const bar = (name, value, classes = "") => ({
    name,
    text: value.toFixed(1),
    filled: value / full,
    mark: threshold / full,
    classes: `marked ${classes} ${value >= threshold ? pastThreshold : ""}`,
  });
  const odds = number((10 ** threshold).toPrecision(2));
  return {
    bars: [...traits.map((each) => bar(label(each.trait), each.score)), bar("All evidence", score, "total")],
    scale: `The line is the threshold, ${threshold.toFixed(1)}. Strangers reach it once in ${odds} comparisons.`,
  };
}

export function qualityBars(reports) {
  const bar = ({ trait, usable, quality, measures }) => ({
    name: `${label(trait)} quality`,
    text: dotted(
      "speech_seconds" in measures && `${measures.speech_seconds.toFixed(1)} s of speech`,
      usable ? percent(quality) : "not yet",
    ),
    filled: quality,
    classes: usable ? "good" : "warn",
  });
  return { bars: reports.map(bar) };
}
