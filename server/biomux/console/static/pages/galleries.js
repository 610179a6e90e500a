// The Galleries page: creating them, their settings, and deleting them.

import { Problem } from "../api/errors.js";
import { GALLERY_PATTERN, GALLERY_RULE, galleryId, galleryPath } from "../api/paths.js";
import { address } from "../ui/addresses.js";
import { ask } from "../ui/dialog.js";
import { button, chip, field, html, input, muted, row } from "../ui/dom.js";
import { confirmDone } from "../ui/notices.js";
import { PagedList } from "../ui/paged-list.js";
import { counted, label } from "../ui/words.js";
import { settingsForm } from "./gallery-settings.js";

export function galleriesPage({ session, argument, left, galleriesChanged }) {
  const list = new PagedList({ session, left, path: "galleries", field: "galleries", rowOf });
  const restart = () => list.start("There is no gallery yet.");

  async function create() {
    const id = input({ required: true, pattern: GALLERY_PATTERN, title: GALLERY_RULE, autocapitalize: "off" });
    const settings = settingsForm(session);
    const run = () => session.call("POST", "galleries", { query: { galleryId: id.value }, body: settings.changes() });
    if (
      !(await ask(
        { title: "New gallery", body: [field("Id", id, GALLERY_RULE), ...settings.nodes], action: "Create", run },
        left,
      ))
    )
      return;
    await galleriesChanged();
    confirmDone(session, `Created the gallery ${id.value}.`);
    restart();
  }

  async function edit(id, onSaved) {
    const settings = settingsForm(session, await session.read(galleryPath(id), { signal: left }));
    const run = () => session.call("PATCH", galleryPath(id), { body: settings.changes() });
    const saved = await ask({ title: `Settings of ${id}`, body: settings.nodes, action: "Save", run }, left);
    if (!saved) return;
    confirmDone(session, `Saved the settings of ${id}.`);
    onSaved(saved);
  }

  async function remove(id, node) {
    const subjects = Number((await session.read(galleryPath(id), { signal: left })).subjectCount);
    const typed = input({ autocapitalize: "off" });
    function run() {
      if (subjects && typed.value.trim() !== id) throw new Problem("That is not this gallery's id.");
      return session.call("DELETE", galleryPath(id), { query: { force: subjects > 0 } });
    }
    const body = subjects
      ? [
          html("p", {}, `This erases ${counted(subjects, "subject")}, and can't be undone.`),
          field("Type the gallery's id to confirm", typed),
        ]
      : [html("p", {}, "Nobody is enrolled in it.")];
    if (
      !(await ask(
        { title: `Delete the gallery ${id}?`, body, action: "Delete", cancel: "Keep", danger: true, run },
        left,
      ))
    )
      return;
    list.remove(node);
    await galleriesChanged();
    confirmDone(session, `Deleted the gallery ${id}.`);
  }

  function rowOf(gallery) {
    const id = galleryId(gallery.name);
    const node = html(
      "li",
      {},
      html("div", {}, html("strong", {}, id), muted(counted(gallery.subjectCount, "subject"))),
      html("div", { class: "chips" }, ...ruleChips(gallery)),
      row(
        button("Settings", () => edit(id, (saved) => list.replace(node, saved)), {
          class: "quiet",
          "aria-label": `Settings of ${id}`,
        }),
        button("Delete", () => remove(id, node), { class: "quiet", "aria-label": `Delete ${id}` }),
      ),
    );
    return node;
  }

  restart();
  history.replaceState(null, "", address("galleries"));
  if (argument) edit(argument, restart);
  const intro = row(
    html("p", {}, "A gallery is a set of people, with its own rules."),
    button("New gallery", create, { class: "primary" }),
  );
  return { node: html("section", { class: "register card stack", "aria-label": "Galleries" }, intro, list.node) };
}

const ruleChips = (gallery) => [
  gallery.skipLiveness ? chip("No liveness check", "warn") : chip("Checks liveness"),
  gallery.skipLockout && chip("No lockout", "warn"),
  gallery.allowVoiceAlone && chip("Voice alone is enough"),
  ...gallery.requiredTraits.map((trait) => chip(`${label(trait)} required`)),
  gallery.reviewRate > 0 && chip("Reviews"),
  gallery.expireDays > 0 && chip(`Erases after ${counted(gallery.expireDays, "day")}`),
];
