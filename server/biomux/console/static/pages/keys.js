// The Keys page. A new key's secret is shown once, and is kept nowhere.

import { Problem } from "../api/errors.js";
import { galleryId, galleryPath, keyPath } from "../api/paths.js";
import { ask } from "../ui/dialog.js";
import { button, checkbox, chip, field, group, html, input, muted, row, tick, userText } from "../ui/dom.js";
import { confirmDone } from "../ui/notices.js";
import { PagedList } from "../ui/paged-list.js";
import { enumName } from "../ui/words.js";

const ROLES = {
  ROLE_SENSOR: "Only identifies and verifies, as a door or a kiosk does.",
  ROLE_INTEGRATOR: "Also enrolls, manages subjects and reads events, as a reception does.",
  ROLE_ADMIN: "Also manages galleries and keys.",
};

export function keysPage({ session, left }) {
  const list = new PagedList({ session, left, path: "apiKeys", field: "apiKeys", rowOf });
  const restart = () => list.start("There is no key.");

  async function create() {
    const id = input({ required: true, maxlength: 64 });
    const roles = Object.keys(ROLES).map((value, at) =>
      html("input", { type: "radio", name: "role", value, checked: at === 0 }),
    );
    const boxes = new Map(session.galleryIds.map((gallery) => [gallery, checkbox()]));
    const everywhere = checkbox();
    everywhere.onchange = () => boxes.forEach((box) => (box.disabled = everywhere.checked));
    function run() {
      const galleries = everywhere.checked ? [] : session.galleryIds.filter((gallery) => boxes.get(gallery)?.checked);
      if (!everywhere.checked && !galleries.length) throw new Problem("Tick the galleries that the key may use.");
      const role = roles.find(({ checked }) => checked).value;
      return session.call("POST", "apiKeys", {
        body: { id: id.value.trim(), role, galleries: galleries.map(galleryPath) },
      });
    }
    const body = [
      field("Name", id, "Events and the audit log show it, such as front-door."),
      group("Role", ...roles.map((radio) => tick(enumName(radio.value), radio, ROLES[radio.value]))),
      group(
        "Galleries",
        !session.caller.galleries.length && tick("All, and future ones", everywhere),
        ...[...boxes].map(([gallery, box]) => tick(gallery, box)),
      ),
    ];
    const key = await ask({ title: "New key", body, action: "Create", run }, left);
    if (!key) return;
    restart();
    showSecret(key);
  }

  /** It outlasts the page, since there is no second chance to read it. */
  function showSecret({ id, secret }) {
    const shown = input({ value: secret, readonly: true, class: "secret", focus: () => shown.select() });
    // A second Enter, meant for Create, must not close it unread.
    shown.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
    const copied = html("span", { class: "muted", role: "status" });
    async function copy() {
      shown.select();
      await navigator.clipboard.writeText(secret);
      copied.textContent = "Copied.";
    }
    const body = [
      field("Secret", shown, "Copy it now. It is shown only this once."),
      row(button("Copy", copy), copied),
    ];
    ask({ title: `The key ${id} is ready`, body, action: "Done", cancel: null }, session.ended);
  }

  async function revoke(id, node) {
    const body = [html("p", {}, "Whoever uses it is cut off at once. This can't be undone.")];
    const run = () => session.call("DELETE", keyPath(id));
    if (
      !(await ask({ title: `Revoke the key ${id}?`, body, action: "Revoke", cancel: "Keep", danger: true, run }, left))
    )
      return;
    confirmDone(session, `Revoked the key ${id}.`);
    list.remove(node);
  }

  function rowOf({ id, role, galleries }) {
    const node = html(
      "li",
      {},
      html("div", {}, html("strong", {}, userText(id)), muted(enumName(role))),
      html(
        "div",
        { class: "chips" },
        ...(galleries.length ? galleries.map(galleryId) : ["All galleries"]).map((text) => chip(text)),
      ),
      row(
        id === session.caller.id
          ? muted("Your key")
          : button("Revoke", () => revoke(id, node), { class: "quiet", "aria-label": `Revoke ${id}` }),
      ),
    );
    return node;
  }

  restart();
  const intro = row(
    html("p", {}, "Give each person and each device a key of their own."),
    button("New key", create, { class: "primary" }),
  );
  return { node: html("section", { class: "register card stack", "aria-label": "Keys" }, intro, list.node) };
}
