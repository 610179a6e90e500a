// The Compare page: are two sets of files of one person? It uses no gallery.

import { Tray } from "../capture/tray.js";
import { decisionView } from "../results/decision.js";
import { ResultPanel, WORKING } from "../results/panel.js";
import { turns } from "../turns.js";
import { button, checkbox, form, group, html, row, tick } from "../ui/dom.js";

const READY = {
  kind: "Ready",
  headline: "Is it the same person?",
  lines: ["Put a file on each side. Nobody is enrolled."],
};
const HEADLINES = { OUTCOME_MATCH: "The same person", OUTCOME_NO_MATCH: "Not shown to be the same person" };

export function comparePage({ session, left }) {
  const nextTurn = turns(left);
  const result = new ResultPanel();
  const [reference, probe] = ["Drop the known file here", "Drop the file to check here"].map(
    (invitation) => new Tray({ session, left, invitation, onChange: reset }),
  );
  const liveness = Object.assign(checkbox(), { onchange: reset });
  const send = html("button", { class: "primary" }, "Compare");

  function reset() {
    nextTurn();
    send.ariaDisabled = reference.isEmpty || probe.isEmpty;
    result.show(READY);
  }

  function clear() {
    for (const tray of [reference, probe]) tray.clear();
    reset();
  }

  async function compare() {
    if (reference.isEmpty || probe.isEmpty) return;
    const [signal, body, query] = [nextTurn(), new FormData(), { checkLiveness: liveness.checked }];
    result.show(WORKING);
    try {
      await reference.addTo(body, signal, "reference.");
      await probe.addTo(body, signal);
      const { decision } = await session.call("POST", "captures:compare", { query, body, signal });
      const view = decisionView(decision, { fromFiles: true });
      // If a known file is unusable, the others are not looked at.
      reference.showReports(decision.captures, decision.captures.length > reference.size ? probe : null);
      result.present({ ...view, headline: HEADLINES[decision.outcome] ?? view.headline });
    } catch (error) {
      if (!signal.aborted) result.presentFailure("No answer", error);
    }
  }

  const side = (legend, tray) => group(legend, tray.node, tray.chooseButton);
  const sides = html("div", { class: "sides" }, side("Known", reference), side("To check", probe));
  const controls = row(send, button("Clear", clear), tick("The one to check must be live", liveness));
  reset();
  return {
    node: html(
      "div",
      { class: "columns" },
      form(compare, { class: "card stack", "aria-label": "Files" }, sides, controls),
      result.node,
    ),
  };
}
