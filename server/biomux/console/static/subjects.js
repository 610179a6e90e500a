// The Subjects page: browse, search, unlock and delete.

import { call, session, subjectPath } from "./api.js";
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
    call("GET", `${session.gallery}/subjects`, { pageSize: PAGE_SIZE, pageToken, idContains }),
    call("GET", session.gallery),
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

function row({ id, templates, createTime, locked }) {
  const groups = Map.groupBy(templates, ({ trait, position, outdated }) =>
    [traitName(trait), position, outdated && "(outdated)"].filter(Boolean).join(" "),
  );
  const chips = [...groups].map(([label, { length, 0: first }]) =>
    html("span", { class: first.outdated ? "chip warn" : "chip" }, length > 1 ? `${label} ×${length}` : label),
  );
  const unlock = () => change("POST", `${subjectPath(id)}:unlock`);
  if (locked) chips.push(html("button", { class: "chip bad", click: unlock }, "Locked. Unlock"));
  return html(
    "li",
    {},
    html("bdi", {}, id),
    html("div", { class: "row" }, ...chips),
    html("time", { class: "muted" }, new Date(createTime).toLocaleDateString([], { dateStyle: "medium" })),
    html("button", { class: "quiet", "aria-label": `Delete ${id}`, click: () => askToDelete(id) }, "Delete"),
  );
}

function askToDelete(id) {
  const dialog = $("#confirm");
  $("#doomed").textContent = id;
  dialog.returnValue = "";
  dialog.onclose = () => dialog.returnValue === "delete" && change("DELETE", subjectPath(id));
  dialog.showModal();
}

async function change(method, path) {
  await call(method, path);
  await load();
  $("#search").focus();
}

let typing;
$("#search").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(load, TYPING_MILLISECONDS);
};
