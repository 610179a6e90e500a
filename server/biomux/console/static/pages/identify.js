// The Identify page: a search with files, or with whoever stands at the sensors.

import { galleryPath } from "../api/paths.js";
import { Station } from "../capture/station.js";
import { LiveSearch } from "../live/search.js";
import { decisionView } from "../results/decision.js";
import { ResultPanel, WORKING } from "../results/panel.js";
import { secondLook } from "../results/second-look.js";
import { address } from "../ui/addresses.js";
import { button, html, linkButton, muted } from "../ui/dom.js";

const READY = { kind: "Ready", headline: "Who is it?", lines: ["The answer shows here."] };
const SEARCH = { maxCandidates: 3, wantFeedbackToken: true };
const NEEDS_ANOTHER_TRAIT = ["VOICE_ALONE", "TRAIT_MISSING", "NOTHING_TO_COMPARE"];

export function identifyPage({ session, gallery, left }) {
  const result = new ResultPanel();
  const station = new Station({ session, left, verb: "Identify", onGo: go, onClear: clear, onChange: reset });
  const manages = session.may("ROLE_INTEGRATOR");

  function reset() {
    station.begin("ready");
    result.show(READY);
  }

  function clear() {
    station.tray.clear();
    reset();
  }

  function go() {
    if (station.phase === "watching") reset();
    else if (station.tray.isEmpty) watch();
    else searchWithFiles();
  }

  async function during(phase, work) {
    const turn = station.begin(phase);
    try {
      await work(turn);
    } catch (error) {
      if (turn.aborted) return;
      station.begin("ready");
      result.presentFailure(phase === "watching" ? "Stopped" : "No answer", error);
    }
  }

  function searchWithFiles() {
    during("sending", async (signal) => {
      result.show(WORKING);
      const body = await station.tray.addTo(new FormData(), signal);
      const { decision } = await session.call("POST", `${galleryPath(gallery)}:identify`, {
        query: SEARCH,
        body,
        signal,
      });
      station.moveTo("ready");
      station.tray.showReports(decision.captures);
      result.present(viewOf(decision, true));
    });
  }

  function watch() {
    station.tray.clear();
    const config = { gallery: galleryPath(gallery), ...SEARCH };
    const search = new LiveSearch({ session, config, station, result, viewOf: (decision) => viewOf(decision, false) });
    during("watching", (turn) => search.run(turn));
  }

  function viewOf(decision, fromFiles) {
    const view = { ...decisionView(decision, { fromFiles }), details: secondLook(decision, session) };
    const { outcome, reasonCode, subject } = decision;
    if (outcome === "OUTCOME_MATCH")
      return { ...view, actions: [manages && linkButton("Open their page", address("subjects", subject))] };
    if (!fromFiles) return { ...view, actions: [button("Look again", watch)] };
    if (outcome === "OUTCOME_SPOOF" || reasonCode.startsWith("LIVE")) return withWaysPastLiveness(view);
    const addFile = button("Add a file of this person", () => station.tray.choose({ samePerson: true }));
    return { ...view, actions: [NEEDS_ANOTHER_TRAIT.includes(reasonCode) && addFile] };
  }

  function withWaysPastLiveness(view) {
    const why =
      "This gallery accepts only a live person, and an ordinary photo can fail that check. " +
      "To search with photos, an admin can turn it off in a gallery that opens no doors.";
    const actions = [
      session.serves("face") && button("Use the camera", watch, { class: "primary" }),
      manages && linkButton("Compare two photos", address("compare")),
      session.may("ROLE_ADMIN") && linkButton("Gallery settings", address("galleries", gallery)),
    ];
    return { ...view, actions, details: [muted(why), ...view.details] };
  }

  reset();
  return { node: html("div", { class: "columns" }, station.node, result.node) };
}
