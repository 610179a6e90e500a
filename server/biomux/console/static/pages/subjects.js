// The Subjects page. The list stays as it is, hidden, while one subject's page is open.

import { galleryPath } from "../api/paths.js";
import { deleteSubject, unlockSubject } from "../subjects/actions.js";
import { subjectPage } from "../subjects/profile.js";
import { turns } from "../turns.js";
import { button, field, fill, form, html, input, options, row } from "../ui/dom.js";
import { PagedList } from "../ui/paged-list.js";
import { lockChip, subjectLink, templateChips } from "../ui/people.js";
import { counted, day, label } from "../ui/words.js";

const TYPING_MILLISECONDS = 200;

export function subjectsPage(visit) {
  const { session, gallery, left } = visit;
  const list = new PagedList({ session, left, path: `${galleryPath(gallery)}/subjects`, field: "subjects", rowOf });
  const text = input({ type: "search", input: searchSoon });
  const by = html("select", { change: search }, ...options([["", "Id"]]));
  const count = html("p", { class: "count muted", role: "status" });
  const filters = form(search, { class: "filters", role: "search" }, field("Search", text), field("By", by), count);
  const directory = html("section", { class: "subjects card stack", "aria-label": "Subjects" }, filters, list.node);
  const detail = html("div");
  const nextSubject = turns(left);
  let typing;
  /** Where the list was left: { id, scroll }. */
  let place = null;

  function search() {
    clearTimeout(typing);
    const wanted = text.value.trim();
    const notFound = by.value ? `Nobody was found. Type the whole ${by.value}.` : "Nobody was found.";
    text.placeholder = by.value ? `The whole ${by.value}` : "Part of an id";
    list.start(wanted ? notFound : "Nobody is enrolled yet.", {
      [by.value ? `where.${by.value}` : "idContains"]: wanted,
    });
  }

  function searchSoon() {
    clearTimeout(typing);
    typing = setTimeout(search, TYPING_MILLISECONDS);
  }

  async function showCount() {
    const { subjectCount } = await session.read(galleryPath(gallery), { signal: left });
    count.textContent = `${counted(subjectCount, "subject")} in all`;
  }

  function offerSearchBy(attribute) {
    const name = attribute.toLowerCase();
    if (![...by.options].some(({ value }) => value === name)) by.append(...options([[name, label(name)]]));
  }

  const rowNamed = (id) => [...directory.querySelectorAll("li")].find((each) => each.dataset.id === id);

  function onChange(subject) {
    if (rowNamed(subject.id)) list.replace(rowNamed(subject.id), subject);
  }

  function onDelete({ id }) {
    if (rowNamed(id)) list.remove(rowNamed(id));
    showCount();
  }

  function rowOf(subject) {
    const lock = lockChip(subject);
    const action = (verb, click) => button(verb, click, { class: "quiet", "aria-label": `${verb} ${subject.id}` });
    Object.keys(subject.attributes).forEach(offerSearchBy);
    return html(
      "li",
      { "data-id": subject.id },
      subjectLink(subject),
      html("div", { class: "chips" }, ...templateChips(subject), lock),
      html("time", { class: "muted" }, day(subject.createTime)),
      row(
        lock && action("Unlock", async () => onChange(await unlockSubject(visit, subject))),
        action("Delete", async () => (await deleteSubject(visit, subject)) && onDelete(subject)),
      ),
    );
  }

  function follow(id) {
    const subjectLeft = nextSubject();
    if (id && !directory.hidden) place = { id, scroll: scrollY };
    directory.hidden = Boolean(id);
    fill(detail, id && subjectPage({ ...visit, left: subjectLeft }, id, { onChange, onDelete }));
    scrollTo(0, id ? 0 : (place?.scroll ?? 0));
    (id ? detail.querySelector("a") : (rowNamed(place?.id) ?? text)).focus({ preventScroll: true });
  }

  offerSearchBy("name");
  search();
  showCount();
  if (visit.argument) follow(visit.argument);
  return { node: html("div", {}, directory, detail), follow };
}
