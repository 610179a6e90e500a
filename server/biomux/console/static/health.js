// The Health page: readiness, latency and the live error rates.

import { call, session } from "./api.js";
import { drawDet } from "./det.js";
import { $, html, traitName } from "./dom.js";

const REFRESH_MILLISECONDS = 5000;
const COLOURS = ["#3b76f0", "#e07b1a", "#17a571", "#d6479b", "#8d63e6", "#14a3b8", "#a8901a"];
const NOTES = {
  gallery: "Pairs of enrolled templates flatter the rates. A trait needs subjects with two templates.",
  feedback: "From decisions that were confirmed, on the Identify page or through Feedback.",
};

const number = (value) => Number(value).toLocaleString("en");
const percent = (rate) => (rate === undefined ? "–" : `${Number((rate * 100).toPrecision(2))}%`);
const milliseconds = (seconds) => `${number(Number((seconds * 1000).toPrecision(2)))} ms`;

export async function openHealth(left) {
  $("#details").hidden = true;
  showFigures([]);
  while (!left.aborted) {
    if (!document.hidden) await refresh(left);
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MILLISECONDS));
  }
}

async function refresh(left) {
  const status = await call("GET", `${session.gallery}/health`).catch((error) => {
    if (error.code !== "UNAVAILABLE") throw error;
  });
  if (left.aborted) return;
  $("#details").hidden = !status;
  if (!status) return showFigures([["Server", "Unreachable", "bad"]]);
  showFigures([
    ["Server", status.ready ? "Ready" : "Not ready", status.ready ? "good" : "bad"],
    ["Subjects", number(status.subjectCount)],
    ["Open streams", number(status.openStreams)],
    ["Memory", `${number(Math.round(status.memoryBytes / 2 ** 20))} MiB`],
  ]);
  showTraits(status.faults);
  showLatency($("#calls"), "Call", status.calls);
  showLatency($("#stages"), "Stage", status.stages);
  $("#source").onchange = window.onresize = () => showRates(status.errorRates);
  showRates(status.errorRates);
}

function showFigures(figures) {
  const tile = ([name, value, tone = ""]) =>
    html("div", { class: `card ${tone}` }, html("dt", { class: "muted" }, name), html("dd", {}, value));
  $("#figures").replaceChildren(...figures.map(tile));
}

function showTraits(faults) {
  const item = ([trait, fault]) =>
    fault
      ? html("li", {}, html("span", { class: "chip bad" }, `${traitName(trait)} is off`), html("p", { class: "muted" }, fault))
      : html("li", { class: "chip good" }, traitName(trait));
  $("#traits").replaceChildren(...Object.entries(faults).sort().map(item));
}

function showTable(table, heads, rows) {
  const line = (tag, cells) => html("tr", {}, ...cells.map((cell) => html(tag, {}, cell)));
  table.hidden = !rows.length;
  table.replaceChildren(line("th", heads), ...rows.map((cells) => line("td", cells)));
}

function showLatency(table, what, rows) {
  const cells = ({ name, count, medianSeconds, p95Seconds }) => [name, number(count), milliseconds(medianSeconds), milliseconds(p95Seconds)];
  showTable(table, [what, "Count", "Median", "95%"], rows.map(cells));
}

function showRates(all) {
  const source = $("#source").value;
  const sets = all
    .filter((set) => set.source === source)
    .map((set, at) => ({ ...set, colour: set.trait === "fused" ? "var(--ink)" : COLOURS[at % COLOURS.length] }));
  const cells = ({ trait, colour, eer, genuineTrials, impostorTrials }) => {
    const swatch = html("i", { class: "swatch" });
    swatch.style.color = colour;
    return [html("span", {}, swatch, traitName(trait)), percent(eer), number(genuineTrials), number(impostorTrials)];
  };
  showTable($("#rates"), ["Trait", "EER", "Genuine", "Impostor"], sets.map(cells));
  drawDet($("#det"), sets.filter(({ det }) => det.length));
  $("#rates-note").textContent = `${sets.length ? "" : "No trials yet. "}${NOTES[source]}`;
}
