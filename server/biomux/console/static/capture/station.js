// Where one person is captured, by the sensors or from files. Identify and Enroll each have one.
//
// It is always in one phase, and each `begin` ends whatever was going on for the person before:
//   ready      waits for files, or for the sensors to be started
//   watching   the sensors feed a search
//   capturing  the sensors feed an enrollment, which has too little so far, or nobody in view
//   captured   it has enough
//   sending    a reply is on its way

import { turns } from "../turns.js";
import { button, checkbox, form, html, muted, row, tick } from "../ui/dom.js";
import { Sensors } from "./sensors.js";
import { Tray } from "./tray.js";
import { Viewfinder } from "./viewfinder.js";

const LIVE_PHASES = ["watching", "capturing", "captured"];
const ONE_COLUMN = "(max-width: 48rem)";
const ADVICE = { face: "Look at the camera.", voice: "Say a few sentences." };

export class Station {
  phase = "ready";
  viewfinder = new Viewfinder();
  #main = html("button", { class: "primary" });
  #boxes = { face: checkbox(), voice: checkbox() };
  #ticks = row(tick("Camera", this.#boxes.face), tick("Microphone", this.#boxes.voice));
  #verb;
  #nextTurn;
  #inputs;
  #undo;

  /** `onGo` answers the main button, `onClear` the one beside it, and `onChange` any edit. */
  constructor({ session, left, verb, fields, onGo, onClear, onChange }) {
    this.#verb = verb;
    this.#nextTurn = turns(left);
    for (const [trait, box] of Object.entries(this.#boxes)) {
      box.disabled = !session.serves(trait);
      box.onchange = () => this.#render();
    }
    this.#boxes[session.serves("face") ? "face" : "voice"].checked = true;
    this.hasSensors = session.serves("face") || session.serves("voice");
    this.tray = new Tray({
      session,
      left,
      invitation: this.hasSensors ? "Start the camera, or drop files here" : "Drop files here",
      takesEveryDrop: true,
      onChange: (filesCame) => {
        onChange();
        if (filesCame) (this.node.querySelector("input:invalid") ?? this.#main).focus();
      },
    });
    this.#undo = button("Clear", () => {
      onClear();
      (this.node.querySelector("[data-first]") ?? this.#main).focus();
    });
    this.#inputs = html("fieldset", { class: "inputs" }, fields, this.tray.node);
    this.node = form(
      () => this.#main.ariaDisabled === "true" || onGo(),
      { class: "station card", "aria-label": "Captures" },
      this.#inputs,
      this.viewfinder.node,
      html("div", { class: "controls row" }, this.#main, this.#undo, this.#ticks, this.tray.chooseButton),
      !this.hasSensors && muted("This server has face and voice off, so it takes files alone."),
    );
    this.#render();
  }

  get traits() {
    return Object.keys(this.#boxes).filter((trait) => this.#boxes[trait].checked);
  }

  get advice() {
    return this.traits.map((trait) => ADVICE[trait]).join(" ");
  }

  /** Gives the signal of the new turn. */
  begin(phase) {
    const turn = this.#nextTurn();
    this.moveTo(phase);
    return turn;
  }

  /** Within the same turn. */
  moveTo(phase) {
    if (phase !== "ready" && phase !== this.phase) this.#main.focus({ preventScroll: true });
    this.phase = phase;
    this.#render();
  }

  /** On a phone, the scroll makes room for the verdict under the picture. */
  openSensors(turn) {
    if (matchMedia(ONE_COLUMN).matches) this.viewfinder.node.scrollIntoView();
    return Sensors.open(this.traits, this.viewfinder, turn);
  }

  #render() {
    const { phase, tray } = this;
    const isIdle = phase === "ready" && tray.isEmpty;
    const isLive = LIVE_PHASES.includes(phase) || (phase === "sending" && tray.isEmpty);
    const start = this.traits.join() === "voice" ? "Start microphone" : "Start camera";
    this.#main.textContent = phase === "watching" ? "Stop" : isIdle && this.hasSensors ? start : this.#verb;
    this.#main.ariaDisabled = phase === "capturing" || phase === "sending" || (isIdle && !this.hasSensors);
    this.#undo.textContent = isLive ? "Cancel" : "Clear";
    this.#undo.hidden = isIdle || phase === "watching";
    this.#inputs.disabled = phase !== "ready";
    this.#ticks.hidden = !isIdle || !this.hasSensors;
    this.viewfinder.node.hidden = !isLive;
    tray.node.hidden = tray.chooseButton.hidden = isLive;
  }
}
