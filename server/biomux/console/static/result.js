// The verdict, the evidence behind it, and the question that feeds the live error rates.

import { call } from "./api.js";
import { $, counted, html, traitName } from "./dom.js";

const THRESHOLD_AT = 0.6; // of a bar's length, until a score needs more room
const VERDICTS = {
  OUTCOME_MATCH: ["good", "Match"],
  OUTCOME_NO_MATCH: ["bad", "No match", "Nobody in this gallery"],
  OUTCOME_UNUSABLE: ["warn", "Unusable", "Try again"],
  OUTCOME_SPOOF: ["bad", "Spoof", "Not a live person"],
  ENROLL_OUTCOME_ENROLLED: ["good", "Enrolled"],
  ENROLL_OUTCOME_UNUSABLE: ["warn", "Not enrolled", "Try again"],
  ENROLL_OUTCOME_ALREADY_KNOWN: ["warn", "Already enrolled as"],
};
const LIVENESS = { LIVENESS_LIVE: "live", LIVENESS_NOT_CHECKED: "liveness not checked" };
const TRAIT_LIVENESS = { LIVENESS_LIVE: "live", LIVENESS_NOT_CHECKED: "not checked", LIVENESS_SPOOF: "spoof" };

export const hasSucceeded = () => $("#verdict").className === "good";

function showVerdict(tone, kind, headline, ...lines) {
  $("#verdict").className = tone;
  $("#verdict").replaceChildren(
    html("strong", {}, kind),
    html("h2", {}, html("bdi", {}, headline)),
    ...lines.map((line) => html("p", { class: "muted" }, line)),
  );
  $("#ranking").hidden = $("#feedback").hidden = true;
  for (const part of ["#thanks", "#candidates"]) $(part).replaceChildren();
}

/** A bar is kept from one call to the next, so that it is seen to move. */
function showMeters(rows, scale = "") {
  const before = new Map([...$("#meters").children].map((meter) => [meter.firstChild.textContent, meter]));
  rows.forEach(({ label, text, filled, classes, mark = 0 }, at) => {
    const track = html("div", { class: "track", "aria-hidden": true });
    const meter = before.get(label) ?? html("div", {}, html("span", {}, label), html("span"), track);
    before.delete(label);
    if ($("#meters").children[at] !== meter) $("#meters").insertBefore(meter, $("#meters").children[at] ?? null);
    meter.className = `meter ${classes}`;
    meter.children[1].textContent = text;
    meter.style.setProperty("--filled", Math.max(0, Math.min(filled, 1)));
    meter.style.setProperty("--mark", mark);
  });
  for (const meter of before.values()) meter.remove();
  $("#scale").textContent = scale;
}

export function showWaiting(kind, headline, detail = "") {
  showVerdict("", kind, headline, detail);
  showMeters([]);
}

/** A sensor's key gets no scores, and so no bars. */
export function showEvidence({ score, threshold, traits }) {
  if (score === undefined) return showMeters([]);
  const full = Math.max(threshold / THRESHOLD_AT, score, ...traits.map((each) => each.score));
  const row = (label, value, classes = "") => ({
    label,
    text: value.toFixed(1),
    filled: value / full,
    mark: threshold / full,
    classes: `marked ${classes} ${value >= threshold ? "good" : ""}`,
  });
  const odds = Number((10 ** threshold).toPrecision(2)).toLocaleString("en");
  showMeters(
    [...traits.map((each) => row(traitName(each.trait), each.score)), row("All evidence", score, "total")],
    `The line is the threshold, ${threshold.toFixed(1)}. Strangers reach it once in ${odds} comparisons.`,
  );
}

export function showProgress(interim) {
  if ($("#verdict strong").textContent !== "Looking") showVerdict("", "Looking", "Gathering evidence…");
  showEvidence(interim);
}

export function showQuality(reports) {
  showMeters(
    reports.map(({ trait, usable, quality, measures }) => ({
      label: `${traitName(trait)} quality`,
      text: [
        ...("speech_seconds" in measures ? [`${measures.speech_seconds.toFixed(1)} s of speech`] : []),
        usable ? `${Math.round(quality * 100)}%` : "not yet",
      ].join(" · "),
      filled: quality,
      classes: usable ? "good" : "warn",
    })),
  );
}

/** Trait by trait where they differ, so that a live face never seems to vouch for a voice. */
function livenessNote(overall, traits) {
  if (new Set(traits.map((each) => each.liveness)).size < 2) return LIVENESS[overall];
  const results = traits.map((each) => `${traitName(each.trait)} ${TRAIT_LIVENESS[each.liveness]}`);
  return `liveness: ${results.join(", ").toLowerCase()}`;
}

/** Of a decision or of an enrollment. */
export function showOutcome({ outcome, subject, reason, liveness, traitLiveness = [], calibration }) {
  const [tone, kind, headline] = VERDICTS[outcome];
  const notes = [
    new Date().toLocaleTimeString(),
    livenessNote(liveness, traitLiveness),
    calibration?.extrapolated && "score extrapolated",
    calibration?.provisional && "calibration provisional",
  ];
  showVerdict(tone, kind, headline ?? subject, reason, notes.filter(Boolean).join(" · "));
}

export function showDecision(decision) {
  const { candidates, feedbackToken } = decision;
  showOutcome(decision);
  showEvidence({ ...decision, traits: candidates[0]?.traits ?? [] });
  $("#ranking").hidden = !candidates.length;
  $("#candidates").replaceChildren(
    ...candidates.map(({ subject, score }) => html("li", {}, html("bdi", {}, subject), score.toFixed(1))),
  );
  $("#feedback").hidden = !feedbackToken;
  $("#truth").value = decision.subject;
  const label = async (truth) => {
    const { genuineTrials, impostorTrials } = await call("POST", "decisions:feedback", { feedbackToken, ...truth });
    $("#thanks").textContent = `The error rates gain ${counted(genuineTrials + impostorTrials, "trial")}.`;
  };
  $("#stranger").onclick = () => label({ stranger: true });
  $("#feedback").onsubmit = (event) => {
    event.preventDefault();
    label({ subject: $("#truth").value.trim() });
  };
}
