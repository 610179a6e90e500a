// What can be done to a subject, from the list and from their own page.

import { subjectPath } from "../api/paths.js";
import { ask } from "../ui/dialog.js";
import { html } from "../ui/dom.js";
import { confirmDone } from "../ui/notices.js";
import { fullName } from "../ui/people.js";

/** True once they are deleted. */
export async function deleteSubject({ session, gallery, left }, subject) {
  const query = { requestId: crypto.getRandomValues(new Uint32Array(4)).join("-") };
  const question = {
    title: `Delete ${fullName(subject)}?`,
    body: [html("p", {}, "They are erased from the gallery ", html("strong", {}, gallery), ". This can't be undone.")],
    action: "Delete",
    cancel: "Keep",
    danger: true,
    run: () => session.call("DELETE", subjectPath(gallery, subject.id), { query }),
  };
  if (!(await ask(question, left))) return false;
  confirmDone(session, `Deleted ${fullName(subject)} from ${gallery}.`);
  return true;
}

/** Gives the subject as they are afterwards. */
export async function unlockSubject({ session, gallery }, subject) {
  await session.call("POST", `${subjectPath(gallery, subject.id)}:unlock`);
  confirmDone(session, `Unlocked ${fullName(subject)}.`);
  return { ...subject, locked: false, waitSeconds: 0, failedVerifications: 0 };
}
