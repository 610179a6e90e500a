// One file in a tray: its picture, its trait and position, and what the server made of it.

import { button, fill, html, options, userText } from "../ui/dom.js";
import { label, percent } from "../ui/words.js";
import { boxOverlay, drawBoxes } from "./boxes.js";
import { fileAdvice } from "./file-advice.js";
import { RECORD, guessPosition, guessTrait } from "./guess-trait.js";

export class Tile {
  #removal = new AbortController();
  #choice = Promise.withResolvers();
  /** Settles once the trait is guessed or chosen, or is known to need asking. */
  decided = this.#choice.promise;
  #boxes = boxOverlay();
  #note = html("p", { class: "note" });
  #session;
  #picture;
  #trait;
  #position;

  constructor(file, session, { onEdit, onRemove }) {
    const about = (what) => ({ "aria-label": `${what} ${file.name}` });
    const traits = [...session.traits.map(({ name }) => [name, label(name)]), [RECORD, "Standard record"]];
    const choose = () => {
      this.#setTrait(this.trait);
      onEdit();
    };
    this.file = file;
    this.#session = session;
    this.#trait = html("select", { ...about("Trait of"), change: choose }, ...options([["", "Checking…"], ...traits]));
    this.#position = html("select", { ...about("Position of"), change: onEdit, hidden: true });
    this.#picture = html("img", { src: URL.createObjectURL(file), alt: "", error: () => this.#picture.remove() });
    const kind = html("span", { "aria-hidden": "true" }, file.name.match(/\.(\w{1,5})$/)?.[1].toUpperCase() ?? "FILE");
    const preview = html(
      "div",
      { class: "preview" },
      kind,
      this.#picture,
      this.#boxes,
      button("×", onRemove, about("Remove")),
    );
    const name = html("p", { class: "file-name", title: file.name }, userText(file.name));
    this.node = html("li", {}, preview, name, this.#trait, this.#position, this.#note);
    guessTrait(file, session, this.#removal.signal)
      .catch(() => "")
      .then((trait) => this.trait || this.#setTrait(trait));
  }

  get trait() {
    return this.#trait.value;
  }

  /** Its name in a multipart form. */
  get field() {
    return [this.trait, this.#position.value].filter(Boolean).join(".");
  }

  focusTrait() {
    this.#trait.focus();
  }

  remove() {
    this.#removal.abort();
    URL.revokeObjectURL(this.#picture.src);
    this.node.remove();
  }

  showReport(report) {
    const [hint] = report?.hints ?? [];
    if (hint) this.#say(fileAdvice(hint), report.usable ? "warn" : "bad");
    else this.#say(report ? `Quality ${percent(report.quality)}` : "");
    drawBoxes(this.#boxes, this.#picture.naturalWidth, this.#picture.naturalHeight, report ? [report] : []);
  }

  #setTrait(name) {
    const trait = this.#session.traits.find((each) => each.name === name);
    const positions = trait?.positions ?? [];
    this.#trait.options[0].textContent = "Choose a trait";
    this.#trait.value = name;
    fill(this.#position, ...options([["", "Any position"], ...positions.map((each) => [each, label(each)])]));
    this.#position.value = trait ? guessPosition(this.file, trait) : "";
    this.#position.hidden = !positions.length;
    this.showReport(null);
    if (!name) this.#say("What does this file show?", "warn");
    this.#choice.resolve();
  }

  #say(text, tone = "") {
    this.#note.textContent = text;
    this.#note.className = `note ${tone}`;
  }
}
