// A decision as a view for the result panel.

import { fileAdvice } from "../capture/file-advice.js";
import { nameIn, otherAttributes } from "../ui/people.js";
import { clock, dotted, label } from "../ui/words.js";
import { scoreBars } from "./meters.js";

export const OUTCOMES = {
  OUTCOME_MATCH: { tone: "good", kind: "Match" },
  OUTCOME_NO_MATCH: { tone: "bad", kind: "No match", headline: "Not recognised" },
  OUTCOME_UNUSABLE: { tone: "warn", kind: "Unusable", headline: "Try again" },
  OUTCOME_SPOOF: { tone: "bad", kind: "Spoof", headline: "Not shown to be a live person" },
};
// The score was high enough, but a rule stood against it.
const NOT_CONFIRMED = ["VOICE_ALONE", "REQUIRED_TRAIT_DISAGREES", "CAPTURES_CONTRADICT", "NOT_DISTINCTIVE"];
const LIVENESS = { LIVENESS_LIVE: "live", LIVENESS_NOT_CHECKED: "liveness not checked" };
const TRAIT_LIVENESS = { LIVENESS_LIVE: "live", LIVENESS_NOT_CHECKED: "not checked", LIVENESS_SPOOF: "spoof" };

export const leftOutLines = ({ leftOut }) => leftOut.map(({ hints }) => `Left out: ${fileAdvice(hints[0])}`);

export function decisionView(decision, { fromFiles }) {
  const { outcome, subject, attributes, ambiguous, reasonCode, calibration, candidates } = decision;
  const name = nameIn(attributes);
  return {
    headline: name ?? subject,
    ...OUTCOMES[outcome],
    ...(NOT_CONFIRMED.includes(reasonCode) && { tone: "warn", headline: "Not confirmed" }),
    ...(ambiguous && { tone: "warn" }),
    lines: [
      name && `Id: ${subject}`,
      ...otherAttributes(attributes).map(([attribute, value]) => `${label(attribute)}: ${value}`),
      ambiguous && "Another subject matches too. Check who this is.",
      fromFiles ? fileAdvice(decision) : decision.reason,
      ...leftOutLines(decision),
    ],
    note: dotted(
      clock(decision.time),
      livenessNote(decision),
      calibration?.extrapolated && "score extrapolated",
      calibration?.provisional && "calibration provisional",
    ),
    meters: scoreBars({ ...decision, traits: candidates[0]?.traits ?? [] }),
  };
}

/** Trait by trait where they differ, so that a live face never seems to vouch for a voice. */
function livenessNote({ liveness, traitLiveness }) {
  if (new Set(traitLiveness.map((each) => each.liveness)).size < 2) return LIVENESS[liveness];
  const results = traitLiveness.map((each) => `${label(each.trait)} ${TRAIT_LIVENESS[each.liveness]}`);
  return `liveness: ${results.join(", ").toLowerCase()}`;
}
