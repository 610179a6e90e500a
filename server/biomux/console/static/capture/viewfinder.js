// The camera's picture, with the face's box, the server's hint and the microphone's level.

import { html, setText } from "../ui/dom.js";
import { boxOverlay, drawBoxes } from "./boxes.js";

export class Viewfinder {
  video = Object.assign(html("video", { playsinline: true, autoplay: true, "aria-hidden": "true" }), { muted: true });
  #boxes = boxOverlay();
  #hint = html("p", { class: "hint", role: "status" });
  #level = html("div", { class: "level" });
  #latest = new Map();
  node = html("div", { class: "viewfinder" }, this.video, this.#boxes, this.#hint, this.#level);

  play(media, stopped) {
    this.video.srcObject = media;
    this.node.classList.toggle("unseen", !media.getVideoTracks().length);
    stopped.addEventListener("abort", () => {
      this.video.srcObject = null;
      this.showLevel(0);
      this.clear();
    });
  }

  showLevel(level) {
    this.#level.style.setProperty("--level", level);
  }

  /** Someone who is decided needs no more advice. */
  showReports(reports, { withHint = true } = {}) {
    for (const report of reports) this.#latest.set(report.trait, report);
    const shown = ["face", "voice"].flatMap((trait) => this.#latest.get(trait) ?? []);
    drawBoxes(this.#boxes, this.video.videoWidth, this.video.videoHeight, shown);
    this.showHint(withHint ? shown.flatMap(({ hints }) => hints)[0]?.reason : "");
  }

  showHint(text = "") {
    setText(this.#hint, text);
  }

  clear() {
    this.#latest.clear();
    this.showReports([]);
  }
}
