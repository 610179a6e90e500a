// One run of the sensors on the Identify page. The verdict is always about the person who is in view now.

import { notAnswering, persistently } from "../api/errors.js";
import { OUTCOMES } from "../results/decision.js";
import { scoreBars } from "../results/meters.js";
import { chip, fill, html, userText } from "../ui/dom.js";
import { nameIn } from "../ui/people.js";
import { clock } from "../ui/words.js";

const REMEMBERED = 8;
const LOOKING = { kind: "Looking", headline: "Gathering evidence…" };

export class LiveSearch {
  /** `decisions` has the newest first. */
  #state = { trackInView: "", decisions: [], trouble: null };
  #shown;
  #list = html("ol", { class: "brief" });
  #recent = html("section", { class: "recent", hidden: true }, html("h3", {}, "Latest decisions"), this.#list);
  #page;

  constructor(page) {
    this.#page = page;
  }

  /** It ends only by failing, or with its turn. It outlasts a restart of the server. */
  async run(turn) {
    const { station, result } = this.#page;
    result.node.append(this.#recent);
    turn.addEventListener("abort", () => this.#recent.remove());
    this.#update({});
    const sensors = await station.openSensors(turn);
    const onTrouble = (trouble) => trouble && this.#stall(trouble);
    await Promise.race([sensors.lost, persistently(() => this.#stream(sensors, turn), turn, onTrouble)]);
  }

  #stream(sensors, signal) {
    const { session, config } = this.#page;
    sensors.outlet = session.stream(
      "identify",
      { identify: config, stream: { continuous: true } },
      { signal, onReply: (reply) => this.#take(reply), onStall: () => this.#stall(notAnswering()) },
    );
    return sensors.outlet.ended;
  }

  #stall(trouble) {
    this.#page.station.viewfinder.clear();
    this.#update({ trouble });
  }

  #take({ interim, decision }) {
    const { station, result } = this.#page;
    if (decision) {
      this.#update({ decisions: [decision, ...this.#state.decisions].slice(0, REMEMBERED) });
      fill(this.#list, ...this.#state.decisions.map(recentLine)).parentNode.hidden = false;
      return;
    }
    this.#update({ trackInView: interim.track, trouble: null });
    station.viewfinder.showReports(interim.captures, { withHint: !this.#decisionInView() });
    if (!this.#decisionInView() && interim.score !== undefined) result.meters.show(scoreBars(interim));
  }

  #decisionInView() {
    return this.#state.decisions.find(({ track }) => track === this.#state.trackInView);
  }

  /** The panel is left alone while it would show the same, as the user may be typing in it. */
  #update(change) {
    const { station, result, viewOf } = this.#page;
    const { trackInView, trouble } = Object.assign(this.#state, change);
    const decision = this.#decisionInView();
    const showing = trouble?.message ?? decision ?? trackInView;
    if (showing === this.#shown) return;
    this.#shown = showing;
    if (trouble) result.show({ tone: "warn", kind: "Paused", headline: trouble.message, lines: ["Trying again…"] });
    else if (decision) result.show(viewOf(decision));
    else if (trackInView) result.show(LOOKING);
    else result.show({ kind: "Watching", headline: "Waiting for someone", lines: [station.advice] });
  }
}

function recentLine({ outcome, subject, attributes, time }) {
  const { kind, tone } = OUTCOMES[outcome];
  const who = html("span", {}, chip(kind, tone), " ", userText(nameIn(attributes) ?? subject));
  return html("li", {}, who, html("time", { class: "muted" }, clock(time)));
}
