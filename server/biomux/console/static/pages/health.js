// The Health page. It shows the last poll and nothing older: its figures, or why there are none.

import { galleryPath } from "../api/paths.js";
import { errorRatesCard } from "../results/error-rates.js";
import { pause } from "../turns.js";
import { card, chip, fill, html, muted, setText, table } from "../ui/dom.js";
import { clock, label, number } from "../ui/words.js";

const POLL_SECONDS = 5;
const PATIENCE_SECONDS = 10;
const TROUBLES = { RESOURCE_EXHAUSTED: "Busy", DEADLINE_EXCEEDED: "Not answering", UNAVAILABLE: "Unavailable" };

const milliseconds = (seconds) => `${number((seconds * 1000).toPrecision(2))} ms`;

export function healthPage({ session, gallery, left }) {
  const [figures, warning] = [html("dl", { class: "figures" }), html("p", { class: "warning", role: "alert" })];
  const [traits, calls, stages] = [html("ul", { class: "traits" }), html("div"), html("div")];
  const rates = errorRatesCard(left);
  const latency = card("Latency since start-up", calls, html("details", {}, html("summary", {}, "By stage"), stages));
  const details = html(
    "div",
    { class: "columns" },
    rates.node,
    html("div", { class: "stack" }, card("Traits", traits), latency),
  );
  let lastAnswer = null;

  function showFigures(...tiles) {
    const tile = ([name, value, tone = ""]) =>
      html("div", { class: `card ${tone}` }, html("dt", { class: "muted" }, name), html("dd", {}, value));
    fill(figures, ...tiles.map(tile));
  }

  function showNothing(state, tone, text = "") {
    showFigures(["Server", state, tone]);
    setText(warning, text);
    details.hidden = true;
  }

  function showHealth(health) {
    showFigures(
      ["Server", health.ready ? "Ready" : "Not ready", health.ready ? "good" : "bad"],
      ["Subjects", number(health.subjectCount)],
      ["Open streams", number(health.openStreams)],
      ["Memory", `${number(Math.round(health.memoryBytes / 2 ** 20))} MiB`],
    );
    warning.textContent = "";
    details.hidden = false;
    fill(traits, ...Object.entries(health.faults).sort().map(traitItem));
    fill(calls, latencyTable("Call", health.calls));
    fill(stages, latencyTable("Stage", health.stages));
    rates.show(health.errorRates);
  }

  async function poll() {
    let health;
    try {
      health = await session.call("GET", `${galleryPath(gallery)}/health`, { signal: left, seconds: PATIENCE_SECONDS });
    } catch (error) {
      const since = lastAnswer ? ` The last answer came at ${clock(lastAnswer)}.` : "";
      return showNothing(TROUBLES[error.code] ?? "Unknown", "warn", `${error.message}${since} Trying again…`);
    }
    lastAnswer = Date.now();
    showHealth(health);
  }

  async function keepPolling() {
    for (;;) {
      if (document.hidden) showNothing("Checking…");
      else await poll();
      await pause(document.hidden ? 1 : POLL_SECONDS, left);
    }
  }

  showNothing("Checking…");
  keepPolling();
  return { node: html("div", { class: "health stack" }, figures, warning, details) };
}

const traitItem = ([trait, fault]) =>
  html("li", {}, fault ? chip(`${label(trait)} is off`, "bad") : chip(label(trait), "good"), fault && muted(fault));

function latencyTable(what, rows) {
  const cells = ({ name, count, medianSeconds, p95Seconds }) => [
    name,
    number(count),
    milliseconds(medianSeconds),
    milliseconds(p95Seconds),
  ];
  return rows.length ? table([what, "Count", "Median", "95%"], rows.map(cells)) : muted("None yet.");
}
