// A list that is read a page at a time. Its rows and its place always belong to one query.

import { turns } from "../turns.js";
import { button, html } from "./dom.js";

export class PagedList {
  #rows = html("ul", { class: "list" });
  #status = html("p", { class: "empty", role: "status", tabindex: -1 });
  #more = button("Show more", () => this.#showMore(), { hidden: true });
  node = html("div", { class: "stack" }, this.#rows, this.#status, this.#more);
  #source;
  #nextTurn;
  #reading;

  /** `field` names the items in a reply, and `rowOf` makes an item's <li>. */
  constructor({ session, left, path, field, rowOf, pageSize = 50 }) {
    this.#source = { session, path, field, rowOf, pageSize };
    this.#nextTurn = turns(left);
  }

  get size() {
    return this.#rows.children.length;
  }

  /** Gives the first page's items. */
  start(emptyText, query = {}) {
    this.#reading = { query, emptyText, signal: this.#nextTurn(), pageToken: "" };
    this.#rows.replaceChildren();
    this.#more.hidden = true;
    return this.#read(this.#reading);
  }

  prepend(item) {
    this.#rows.prepend(this.#rowOf(item));
    this.#status.textContent = "";
  }

  /** These two keep the keyboard's place, and the scroll. */
  replace(row, item) {
    const fresh = this.#rowOf(item);
    row.replaceWith(fresh);
    this.#takeLostFocus(fresh);
  }

  remove(row) {
    const neighbour = row.nextElementSibling ?? row.previousElementSibling;
    row.remove();
    this.#showIfEmpty();
    this.#takeLostFocus(neighbour ?? this.#status);
  }

  #takeLostFocus(node) {
    if (document.activeElement === document.body) node.focus({ preventScroll: true });
  }

  #rowOf(item) {
    return Object.assign(this.#source.rowOf(item), { tabIndex: -1 });
  }

  #showIfEmpty() {
    this.#status.textContent = this.size || this.#reading.pageToken ? "" : this.#reading.emptyText;
  }

  async #showMore() {
    if (this.#reading.isBusy) return;
    const shown = this.size;
    await this.#read(this.#reading);
    this.#rows.children[shown]?.focus();
  }

  async #read(reading) {
    const { session, path, field, pageSize } = this.#source;
    const { query, pageToken, signal } = reading;
    reading.isBusy = true;
    this.#status.textContent = "Loading…";
    try {
      const page = await session.read(path, { query: { ...query, pageSize, pageToken }, signal });
      reading.pageToken = page.nextPageToken;
      this.#rows.append(...page[field].map((item) => this.#rowOf(item)));
      this.#more.hidden = !page.nextPageToken;
      this.#showIfEmpty();
      return page[field];
    } catch (error) {
      if (!signal.aborted) this.#status.textContent = "The list could not be read.";
      throw error;
    } finally {
      reading.isBusy = false;
    }
  }
}
