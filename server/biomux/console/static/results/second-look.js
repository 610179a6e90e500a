// What lies folded under a search's decision: the closest subjects, and the question that feeds the error rates.

import { button, field, form, html, input, row } from "../ui/dom.js";
import { subjectLink } from "../ui/people.js";
import { counted } from "../ui/words.js";

export const secondLook = (decision, session) => [
  decision.candidates.length > 0 && closest(decision.candidates),
  decision.feedbackToken && feedback(decision, session),
];

function closest(candidates) {
  const line = ({ subject, score }) => html("li", {}, subjectLink({ id: subject }), score.toFixed(1));
  return html(
    "details",
    {},
    html("summary", {}, "Closest subjects"),
    html("ol", { class: "brief" }, ...candidates.map(line)),
  );
}

function feedback({ subject, feedbackToken }, session) {
  const truth = input({ value: subject, required: true });
  const thanks = html("p", { class: "muted", role: "status" });
  async function send(answer) {
    const reply = await session.call("POST", "decisions:feedback", { body: { feedbackToken, ...answer } });
    thanks.textContent = `Noted. The error rates gain ${counted(reply.genuineTrials + reply.impostorTrials, "trial")}.`;
  }
  const buttons = row(
    html("button", {}, "Confirm"),
    button("A stranger", () => send({ stranger: true })),
  );
  return html(
    "details",
    {},
    html("summary", {}, "Who was it really?"),
    form(() => send({ subject: truth.value.trim() }), { class: "stack" }, field("Their id", truth), buttons, thanks),
  );
}
