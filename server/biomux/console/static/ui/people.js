// How a subject is named and summed up, on every page.

import { address } from "./addresses.js";
import { chip, html, userText } from "./dom.js";
import { clock, slotName } from "./words.js";

const isName = ([attribute]) => attribute.toLowerCase() === "name";

export const nameIn = (attributes = {}) => Object.entries(attributes).find(isName)?.[1];

export const sortedAttributes = (attributes) =>
  Object.entries(attributes).sort((one, other) => isName(other) - isName(one) || one[0].localeCompare(other[0]));

export const otherAttributes = (attributes) => sortedAttributes(attributes).filter((entry) => !isName(entry));

/** For a sentence. */
export const fullName = ({ id, attributes }) => (nameIn(attributes) ? `${nameIn(attributes)} (${id})` : id);

export function subjectLink({ id, attributes }) {
  const name = nameIn(attributes);
  const link = html("a", { href: address("subjects", id) }, userText(name ?? id));
  return html("div", { class: "person" }, link, name && html("span", { class: "muted" }, userText(id)));
}

export function templateChips({ templates, unreadable }) {
  const groups = Map.groupBy(templates, (each) => `${slotName(each)}${each.outdated ? " (outdated)" : ""}`);
  const chips = [...groups].map(([text, { length, 0: first }]) =>
    chip(length > 1 ? `${text} ×${length}` : text, first.outdated ? "warn" : ""),
  );
  return unreadable ? [chip("Unreadable", "bad")] : chips;
}

/** Null unless failed verifications bar them. */
export function lockChip({ locked, waitSeconds }) {
  if (locked) return chip("Locked", "bad");
  return waitSeconds > 0 ? chip(`Must wait until ${clock(Date.now() + waitSeconds * 1000)}`, "warn") : null;
}
