// The tray of dropped files, each with its trait, its position and what the server made of it.

import { base64, session } from "./api.js";
import { $, drawBoxes, html, svg, traitName } from "./dom.js";

export const tray = new Set();
let lastChosen = "face";

function likelyTrait(file) {
  const isSound = file.type.startsWith("audio/");
  const names = session.traits.filter(({ audio }) => audio === isSound).map(({ name }) => name);
  const fileName = file.name.toLowerCase().replaceAll("-", "_");
  return names.find((name) => fileName.includes(name)) ?? names.find((name) => name === lastChosen) ?? names[0];
}

export class Tile {
  constructor(file, onRemove) {
    const about = (what) => ({ "aria-label": `${what} ${file.name}` });
    this.file = file;
    this.trait = html("select", about("Trait of"), ...session.traits.map(({ name }) => new Option(traitName(name), name)));
    this.position = html("input", { ...about("Position of"), placeholder: "Position, if any" });
    this.picture = html("img", { src: URL.createObjectURL(file), alt: "", error: () => this.picture.remove() });
    this.boxes = svg("svg", { class: "boxes", "aria-hidden": true });
    this.note = html("p");
    const remove = () => {
      this.remove();
      onRemove();
    };
    const cross = html("button", { ...about("Remove"), click: remove }, "×");
    const preview = html("div", { class: "preview", title: file.name }, file.name, this.picture, this.boxes, cross);
    this.node = $("#files").appendChild(html("li", {}, preview, this.trait, this.position, this.note));
    this.trait.value = likelyTrait(file);
    this.trait.onchange = () => (lastChosen = this.trait.value);
    tray.add(this);
  }

  remove() {
    URL.revokeObjectURL(this.picture.src);
    this.node.remove();
    tray.delete(this);
  }

  async capture() {
    return { trait: this.trait.value, position: this.position.value.trim(), file: await base64(this.file) };
  }

  show(report) {
    const advice = report?.hints[0]?.reason;
    this.note.textContent = advice ?? (report ? `Quality ${Math.round(report.quality * 100)}%` : "");
    this.note.className = advice ? (report.usable ? "warn" : "bad") : "";
    drawBoxes(this.boxes, this.picture.naturalWidth, this.picture.naturalHeight, report ? [report] : []);
  }
}

export const emptyTray = () => tray.forEach((tile) => tile.remove());

/** The reports of one trait come in the order of its captures. */
export function showReports(tiles, reports) {
  const byTrait = Object.groupBy(reports, ({ trait }) => trait);
  for (const tile of tiles) tile.show(byTrait[tile.trait.value]?.shift());
}
