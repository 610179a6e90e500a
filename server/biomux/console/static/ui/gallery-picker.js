// Chooses the gallery that the pages work in.

import { GALLERY_PATTERN, GALLERY_RULE } from "../api/paths.js";
import { field, fill, html, input, options } from "./dom.js";

const LONGEST_IN_A_NARROW_FIELD = 28;

export class GalleryPicker {
  gallery = sessionStorage.getItem("gallery");
  node = html("div", { class: "gallery-picker" });
  #inFull = html("p", { class: "muted", "aria-hidden": "true" });
  #session;
  #onChange;

  constructor(session, onChange) {
    this.#session = session;
    this.#onChange = onChange;
  }

  /** Shows the `wanted` gallery, or another if the key has none such. */
  refresh(wanted = this.gallery) {
    const ids = this.#session.galleryIds;
    const change = ({ target }) => {
      if (!target.reportValidity()) return;
      this.#choose(target.value);
      this.#onChange();
    };
    const control = ids.length
      ? html("select", { change }, ...options(ids.map((id) => [id, id])))
      : input({ change, required: true, pattern: GALLERY_PATTERN, title: GALLERY_RULE, autocapitalize: "off" });
    this.#choose([wanted ?? "default", "default"].find((id) => !ids.length || ids.includes(id)) ?? ids[0]);
    control.value = this.gallery;
    fill(this.node, field("Gallery", control), this.#inFull);
  }

  #choose(id) {
    this.gallery = id;
    this.#inFull.textContent = id.length > LONGEST_IN_A_NARROW_FIELD ? id : "";
    sessionStorage.setItem("gallery", id);
  }
}
