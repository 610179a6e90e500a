// One decision in a list of events.

import { chip, html, muted, userText } from "../ui/dom.js";
import { subjectLink } from "../ui/people.js";
import { moment } from "../ui/words.js";
import { OUTCOMES } from "./decision.js";

export function eventRow({ time, outcome, subject, attributes, reason, source, action }, { withSubject = true } = {}) {
  const { kind, tone } = OUTCOMES[outcome];
  const isMatch = outcome === "OUTCOME_MATCH";
  const isClaim = action.endsWith("Verify");
  const who = subject
    ? html(
        "div",
        { class: "claim" },
        !isMatch && html("span", { class: "muted" }, "Claimed to be"),
        subjectLink({ id: subject, attributes }),
      )
    : muted(isMatch || isClaim ? "An erased subject" : "Unknown");
  return html(
    "li",
    { class: "event" },
    html("time", { class: "muted", datetime: time }, moment(time)),
    html("div", {}, chip(kind, tone)),
    html("div", {}, withSubject && who, reason && muted(reason)),
    muted(isClaim ? "Verify at " : "Identify at ", userText(source)),
  );
}
