// A subject's attributes and expiry: shown, and edited.

import { Problem } from "../api/errors.js";
import { subjectPath } from "../api/paths.js";
import { ask } from "../ui/dialog.js";
import { button, field, group, html, input, muted, row, userText } from "../ui/dom.js";
import { confirmDone } from "../ui/notices.js";
import { fullName, sortedAttributes } from "../ui/people.js";
import { timeInput, timeOf } from "../ui/time-input.js";

export function attributeList(attributes) {
  const pairs = sortedAttributes(attributes).flatMap(([name, value]) => [
    html("dt", {}, userText(name)),
    html("dd", {}, userText(value)),
  ]);
  return pairs.length
    ? html("dl", { class: "attributes" }, ...pairs)
    : muted("None yet. Edit details adds a name, or any other text.");
}

/** Gives the subject as saved, or undefined. Only what was edited is sent, so that others' edits are kept. */
export async function editDetails({ session, gallery, left }, subject) {
  const rows = html("div", { class: "stack" });
  const editors = new Set();
  const expiry = timeInput(subject.expireTime);
  const expiryAtFirst = expiry.value;

  function addEditor([oldName, oldValue] = ["", ""]) {
    const name = input({ value: oldName, maxlength: 64, "aria-label": "Attribute", placeholder: "Attribute" });
    const value = input({
      value: oldValue.replace(/[\r\n]+/g, " "),
      maxlength: 512,
      "aria-label": oldName ? `Value of ${oldName}` : "Value",
      placeholder: "Value",
    });
    const shown = value.value; // without the line breaks that a field can't hold
    const editor = () => [name.value.trim(), value.value === shown ? oldValue : value.value.trim()];
    const remove = () => {
      editors.delete(editor);
      node.remove();
      add.focus();
    };
    const node = html(
      "div",
      { class: "attribute" },
      name,
      value,
      button("×", remove, { class: "quiet", "aria-label": `Remove ${oldName || "attribute"}` }),
    );
    editors.add(editor);
    rows.append(node);
    return name;
  }

  const add = button("Add an attribute", () => addEditor().focus());
  const held = sortedAttributes(subject.attributes);
  (held.length ? held : [["name", ""]]).forEach((entry) => addEditor(entry));

  function save() {
    const body = {
      attributes: changes(
        subject.attributes,
        [...editors].map((editor) => editor()),
      ),
      expireTime: expiry.value === expiryAtFirst ? undefined : timeOf(expiry),
    };
    return session.call("PATCH", subjectPath(gallery, subject.id), { body });
  }

  const body = [
    group("Attributes", rows, row(add)),
    field("Erase on", expiry, "If it is empty, the gallery's rule applies."),
  ];
  const saved = await ask({ title: `Edit ${fullName(subject)}`, body, action: "Save", run: save }, left);
  if (saved) confirmDone(session, `Saved ${fullName(saved)}.`);
  return saved;
}

/** As a patch, in which null removes. Names that differ only in letter case are one. */
function changes(before, entries) {
  const after = entries.filter(([, value]) => value);
  const names = after.map(([name]) => name.toLowerCase());
  const repeated = names.find((name, at) => names.indexOf(name) < at);
  if (names.includes("")) throw new Problem("Each value needs an attribute's name.");
  if (repeated) throw new Problem(`The attribute “${repeated}” is given twice.`);
  const removed = Object.keys(before).filter((name) => !names.includes(name.toLowerCase()));
  return Object.fromEntries([
    ...removed.map((name) => [name, null]),
    ...after.filter(([name, value]) => before[name] !== value),
  ]);
}
