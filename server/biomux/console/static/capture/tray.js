// The files of one person. Once they have been sent, new files are taken to be the next person's.

import { Problem } from "../api/errors.js";
import { button, fill, html, muted, svg } from "../ui/dom.js";
import { mebibytes } from "../ui/words.js";
import { Tile } from "./tile.js";

const FORM_BYTES_PER_FILE = 1024;
const PORTRAIT =
  "M4 14V8a4 4 0 0 1 4-4h6M34 4h6a4 4 0 0 1 4 4v6M44 34v6a4 4 0 0 1-4 4h-6M14 44H8a4 4 0 0 1-4-4v-6" +
  "M13 36c2-9 20-9 22 0M18 19a6 6 0 1 0 12 0a6 6 0 1 0-12 0";

export class Tray {
  #tiles = [];
  #wasSent = false;
  #list = html("ul", { class: "tiles" });
  #refusals = html("div", { class: "fault", role: "alert" });
  #chooser = html("input", { type: "file", multiple: true, hidden: true, change: () => this.#takeChosen() });
  #keepsAtNextChoice = false;
  chooseButton = button("Add files", () => this.choose());
  #session;
  #onChange;

  /** `onChange` is called when the user changes the files, with true if files came. */
  constructor({ session, left, invitation, onChange, takesEveryDrop = false }) {
    this.#session = session;
    this.#onChange = onChange;
    const empty = html(
      "div",
      { class: "invitation" },
      svg("svg", { viewBox: "0 0 48 48", "aria-hidden": "true" }, svg("path", { d: PORTRAIT })),
      html("p", {}, html("strong", {}, invitation)),
      muted("Pictures, recordings or standard records of one person. The files are never stored."),
    );
    this.node = html("div", { class: "tray" }, this.#list, empty, this.#refusals, this.#chooser);
    for (const type of ["dragover", "dragleave", "drop"]) {
      (takesEveryDrop ? window : this.node).addEventListener(type, (event) => this.#onDrag(event), { signal: left });
    }
    left.addEventListener("abort", () => this.clear());
  }

  get size() {
    return this.#tiles.length;
  }

  get isEmpty() {
    return !this.size;
  }

  choose({ samePerson = false } = {}) {
    this.#keepsAtNextChoice = samePerson;
    this.#chooser.click();
  }

  clear() {
    for (const tile of this.#tiles.splice(0)) tile.remove();
    this.#refusals.replaceChildren();
    this.#setSent(false);
  }

  /** Puts the files into a multipart form. Throws if one has no trait yet, or can't be read. */
  async addTo(body, signal, prefix = "") {
    const tiles = [...this.#tiles];
    this.#setSent(true);
    await Promise.all(tiles.map((tile) => tile.decided));
    signal.throwIfAborted();
    const unknown = tiles.find((tile) => !tile.trait);
    if (unknown) {
      this.#setSent(false);
      throw Object.assign(new Problem(`Choose what “${unknown.file.name}” shows.`), { tile: unknown });
    }
    for (const tile of tiles) tile.showReport(null);
    for (const { field, file } of tiles) {
      const unreadable = () => Promise.reject(new Problem(`“${file.name}” can't be read any more. Add it again.`));
      body.append(prefix + field, new Blob([await file.arrayBuffer().catch(unreadable)]), "capture");
    }
    signal.throwIfAborted();
    return body;
  }

  /** The reports of one trait come in the order of its files. A record or a slap gives several, and shows none. */
  showReports(reports, nextTray = null) {
    const byTrait = Object.groupBy(reports, ({ trait }) => trait);
    const all = [...this.#tiles, ...(nextTray ? nextTray.#tiles : [])];
    for (const [trait, tiles] of Map.groupBy(all, (tile) => tile.trait)) {
      const own = byTrait[trait]?.length === tiles.length ? byTrait[trait] : [];
      tiles.forEach((tile, at) => tile.showReport(own[at]));
    }
  }

  #setSent(wasSent) {
    this.#wasSent = wasSent;
    this.chooseButton.textContent = wasSent ? "New files" : "Add files";
  }

  #onDrag(event) {
    const { type, dataTransfer } = event;
    if (!dataTransfer.types.includes("Files")) return;
    this.node.classList.toggle("dragging", type === "dragover");
    if (type !== "drop") return;
    const items = [...dataTransfer.items].filter(({ kind }) => kind === "file");
    this.#add(items.map((item) => ({ file: item.getAsFile(), isFolder: item.webkitGetAsEntry()?.isDirectory })));
  }

  #takeChosen() {
    if (this.#keepsAtNextChoice) this.#setSent(false);
    this.#add([...this.#chooser.files].map((file) => ({ file })));
    this.#chooser.value = "";
  }

  #add(arrivals) {
    if (this.#wasSent) this.clear();
    const refusals = [];
    for (const arrival of arrivals) {
      const refusal = this.#refusal(arrival);
      if (refusal) refusals.push(`“${arrival.file.name}” ${refusal}`);
      else this.#addTile(arrival.file);
    }
    fill(this.#refusals, ...refusals.map((text) => html("p", {}, text)));
    this.#onChange(true);
  }

  #addTile(file) {
    const onEdit = () => {
      this.#setSent(false);
      this.#onChange(false);
    };
    const onRemove = () => {
      this.#tiles.splice(this.#tiles.indexOf(tile), 1);
      tile.remove();
      onEdit();
      this.chooseButton.focus();
    };
    const tile = new Tile(file, this.#session, { onEdit, onRemove });
    this.#tiles.push(tile);
    this.#list.append(tile.node);
  }

  #refusal({ file, isFolder }) {
    const { maxUploadBytes, maxCaptures } = this.#session.limits;
    const held = this.#tiles.reduce((sum, tile) => sum + tile.file.size + FORM_BYTES_PER_FILE, 0);
    if (isFolder) return "is a folder. Open it, and drop one person's files.";
    if (!file.size) return "is empty.";
    if (this.#tiles.length >= maxCaptures) return `is one too many. The limit is ${maxCaptures} files.`;
    if (held + file.size + FORM_BYTES_PER_FILE <= maxUploadBytes) return "";
    return `has ${mebibytes(file.size)}. The limit is ${mebibytes(maxUploadBytes)} for all files together.`;
  }
}
