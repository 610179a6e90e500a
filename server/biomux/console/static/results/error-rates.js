// The gallery's live error rates, their age, and what they mean.

import { card, field, fill, html, muted, options, svg, table } from "../ui/dom.js";
import { ago, label, number } from "../ui/words.js";
import { drawDet } from "./det.js";

const COLOURS = ["#3b76f0", "#e07b1a", "#17a571", "#d6479b", "#8d63e6", "#14a3b8", "#a8901a"];
const SOURCES = [
  ["gallery", "Enrolled pairs"],
  ["feedback", "Confirmed decisions"],
];
const NOTES = {
  gallery:
    "Enrolled templates are compared with one another, which flatters the rates. A trait needs subjects with two templates.",
  feedback: "These come from answers to “Who was it really?” on the Identify page, and from the Feedback call.",
};
const EER =
  "The equal error rate (EER) is the share of errors at the threshold where strangers are accepted as often as the " +
  "right person is refused. Lower is better. It rests on the pairs that are counted beside it.";
const CHART =
  "Each curve shows the trade: a stricter threshold, to the left, accepts fewer strangers but refuses the right person " +
  "more often. The nearer the lower left corner, the better. The dot is the EER.";

const rate = (share) => (share === undefined ? "–" : `${Number((share * 100).toPrecision(2))}%`);

export function errorRatesCard(left) {
  const source = html("select", { change: render }, ...options(SOURCES));
  const chart = svg("svg", { class: "det", role: "img", "aria-label": "The two error rates at each threshold" });
  const figure = html("figure", {}, chart, html("figcaption", { class: "muted" }, CHART));
  const [rates, note] = [html("div", { class: "rates stack" }), muted()];
  let all = [];

  function render() {
    const sets = all
      .filter((set) => set.source === source.value)
      .map((set, at) => ({ ...set, colour: set.trait === "fused" ? "var(--ink)" : COLOURS[at % COLOURS.length] }));
    const curves = sets.filter(({ det }) => det.length);
    note.textContent = NOTES[source.value];
    if (sets.length)
      fill(rates, ages(sets), table(["Trait", "EER", "Same person", "Strangers"], sets.map(cells)), muted(EER));
    else fill(rates, html("p", { class: "empty" }, "No trials yet."));
    figure.hidden = !curves.length;
    if (chart.clientWidth) drawDet(chart, curves);
  }

  function show(errorRates) {
    all = errorRates;
    render();
  }

  addEventListener("resize", render, { signal: left });
  return { node: card("Error rates", field("Measured on", source), note, rates, figure), show };
}

function ages(sets) {
  const measured = Math.max(...sets.map((set) => set.ageSeconds));
  const newest = Math.min(...sets.map((set) => set.newestTrialAgeSeconds));
  return html("p", {}, `Last updated ${ago(measured)}. The newest trial is from ${ago(newest)}.`);
}

function cells({ trait, colour, eer, genuineTrials, impostorTrials }) {
  const swatch = html("i", { class: "swatch" });
  swatch.style.color = colour;
  return [
    html("span", {}, swatch, trait === "fused" ? "All traits" : label(trait)),
    rate(eer),
    number(genuineTrials),
    number(impostorTrials),
  ];
}
