// The Subjects page: browse, search, unlock and delete.

import { call, session } from "./api.js";
import { $, counted, html, traitName } from "./dom.js";

const PAGE_SIZE = 50;
const TYPING_MILLISECONDS = 200;
let latest = 0; // a reply to any earlier request is stale

export function openSubjects(left) {
  left.addEventListener("abort", () => {
    latest++;
    for (const part of ["#people", "#count"]) $(part).replaceChildren();
    $("#confirm").close();
  });
  $("#search").value = "";
  load();
}

async function load(pageToken = "") {
  const [request, idContains] = [++latest, $("#search").value.trim()];
  const [page, gallery] = await Promise.all([
    call("ListSubjects", { parent: session.gallery, pageSize: PAGE_SIZE, pageToken, idContains }),
    call("GetGallery", { name: session.gallery }),
  ]);
  if (request !== latest) return;
  const rows = page.subjects.map(row);
  $("#people")[pageToken ? "append" : "replaceChildren"](...rows);
  if (pageToken) rows[0]?.lastChild.focus();
  const [shown, total] = [$("#people").children.length, Number(gallery.subjectCount)];
  const share = `${shown < total ? `${shown} of ` : ""}${counted(total, "subject")}`;
  $("#count").textContent = total ? share : "Nobody is enrolled yet.";
  $("#more").hidden = !page.nextPageToken;
  $("#more").onclick = () => load(page.nextPageToken);
}

function row({ name, id, templates, createTime, locked }) {
  const groups = Map.groupBy(templates, ({ trait, position, outdated }) =>
    [traitName(trait), position, outdated && "(outdated)"].filter(Boolean).join(" "),
  );
  const chips = [...groups].map(([label, { length, 0: first }]) =>
    html("span", { class: first.outdated ? "chip warn" : "chip" }, length > 1 ? `${label} ×${length}` : label),
  );
  const unlock = () => change("UnlockSubject", name);
  if (locked) chips.push(html("button", { class: "chip bad", click: unlock }, "Locked. Unlock"));
  return html(
    "li",
    {},
    html("bdi", {}, id),
    html("div", { class: "row" }, ...chips),
    html("time", { class: "muted" }, new Date(createTime).toLocaleDateString([], { dateStyle: "medium" })),
    html("button", { class: "quiet", "aria-label": `Delete ${id}`, click: () => askToDelete(name, id) }, "Delete"),
  );
}

function askToDelete(name, id) {
  const dialog = $("#confirm");
  $("#doomed").textContent = id;
  dialog.returnValue = "";
  dialog.onclose = () => dialog.returnValue === "delete" && change("DeleteSubject", name);
  dialog.showModal();
}

async function change(rpc, name) {
  await call(rpc, { name });
  await load();
  $("#search").focus();
}

let typing;
$("#search").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(load, TYPING_MILLISECONDS);
};
