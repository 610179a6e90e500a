// One subject's page: their standing, attributes, templates and history.

import { galleryPath, subjectPath } from "../api/paths.js";
import { eventRow } from "../results/event-row.js";
import { address } from "../ui/addresses.js";
import { ask } from "../ui/dialog.js";
import { button, card, chip, fill, html, linkButton, muted, row, userText } from "../ui/dom.js";
import { confirmDone } from "../ui/notices.js";
import { PagedList } from "../ui/paged-list.js";
import { fullName, lockChip, nameIn } from "../ui/people.js";
import { counted, day, dotted, moment, percent, slotName } from "../ui/words.js";
import { deleteSubject, unlockSubject } from "./actions.js";
import { editDetails, attributeList } from "./details.js";

const HISTORY_PAGE_SIZE = 10;

export function subjectPage(visit, id, { onChange, onDelete }) {
  const { session, gallery, left } = visit;
  const content = html("div", { class: "stack" }, html("p", { class: "empty" }, "Loading…"));
  const rowOf = (event) => eventRow(event, { withSubject: false });
  const events = new PagedList({ session, left, path: "events", field: "events", rowOf, pageSize: HISTORY_PAGE_SIZE });

  async function load() {
    try {
      show(await session.read(subjectPath(gallery, id), { signal: left }));
    } catch (error) {
      const wayOut = error.reason === "TEMPLATE_UNREADABLE" && button("Delete subject", () => remove({ id }));
      return fill(content, card(userText(id), html("p", { class: "fault" }, error.message), row(wayOut)));
    }
    events.start("No decision names them yet.", { gallery: galleryPath(gallery), subject: id, newestFirst: true });
  }

  function changed(subject) {
    if (!subject) return;
    onChange(subject);
    show(subject);
    content.querySelector("h2").focus({ preventScroll: true });
  }

  async function remove(subject) {
    if (!(await deleteSubject(visit, subject))) return;
    onDelete(subject);
    if (!left.aborted) location.replace(address("subjects"));
  }

  async function removeTemplate(subject, template) {
    const what = slotName(template).toLowerCase();
    const question = {
      title: `Delete this template of ${fullName(subject)}?`,
      body: [
        html("p", {}, `The template (${what}) is erased from `, html("strong", {}, gallery), ". This can't be undone."),
      ],
      action: "Delete",
      cancel: "Keep",
      danger: true,
      run: () => session.call("DELETE", `${subjectPath(gallery, id)}/templates/${template.id}`),
    };
    const rest = await ask(question, left);
    if (rest) confirmDone(session, `Deleted a template (${what}) of ${fullName(subject)}.`);
    changed(rest);
  }

  function templateRow(subject, template) {
    const facts = dotted(`Quality ${percent(template.quality)}`, template.createTime && day(template.createTime));
    const attributes = { class: "quiet", "aria-label": `Delete template: ${slotName(template)}` };
    return html(
      "li",
      {},
      html(
        "div",
        {},
        html("strong", {}, slotName(template)),
        " ",
        template.outdated && chip("Outdated: enroll it again", "warn"),
        muted(facts),
      ),
      subject.templates.length > 1 && button("Delete", () => removeTemplate(subject, template), attributes),
    );
  }

  function show(subject) {
    const { attributes, createTime, expireTime, failedVerifications: failures } = subject;
    const name = nameIn(attributes);
    const summary = html(
      "section",
      { class: "summary card stack" },
      html(
        "div",
        {},
        html("h2", { tabindex: -1 }, userText(name ?? subject.id)),
        name && html("p", {}, "Id: ", userText(subject.id)),
        muted(dotted(`Enrolled on ${day(createTime)}`, expireTime && `Will be erased on ${moment(expireTime)}`)),
      ),
      failures > 0 &&
        row(
          lockChip(subject),
          `${counted(failures, "failed verification")} in a row`,
          button("Unlock", async () => changed(await unlockSubject(visit, subject))),
        ),
      row(
        button("Edit details", async () => changed(await editDetails(visit, subject))),
        linkButton("Add captures", address("enroll", subject.id)),
        button("Delete subject", () => remove(subject), { class: "risky" }),
      ),
    );
    const templates = html("ul", { class: "brief" }, ...subject.templates.map((each) => templateRow(subject, each)));
    const facts = html(
      "div",
      { class: "halves" },
      card("Attributes", attributeList(attributes)),
      card("Templates", templates),
    );
    fill(content, summary, facts, card("History", events.node));
  }

  load();
  return html(
    "div",
    { class: "subject stack" },
    html("p", {}, html("a", { href: address("subjects") }, "← All subjects")),
    content,
  );
}
