// What surrounds every page, and the way from an address to a page.
//
// A page is a function of its visit: { session, gallery, argument, left, galleriesChanged }. It builds its elements
// anew and keeps its state to itself, so both end when `left` is aborted. It returns { node }, and `follow` too if
// it stays open when only the address's argument changes.

import { comparePage } from "./pages/compare.js";
import { enrollPage } from "./pages/enroll.js";
import { eventsPage } from "./pages/events.js";
import { galleriesPage } from "./pages/galleries.js";
import { healthPage } from "./pages/health.js";
import { identifyPage } from "./pages/identify.js";
import { keysPage } from "./pages/keys.js";
import { reviewPage } from "./pages/review.js";
import { subjectsPage } from "./pages/subjects.js";
import { turns } from "./turns.js";
import { address, readAddress } from "./ui/addresses.js";
import { brand, button, fill, html, muted, userText } from "./ui/dom.js";
import { GalleryPicker } from "./ui/gallery-picker.js";
import { clearNotices, notify } from "./ui/notices.js";
import { enumName } from "./ui/words.js";

const PAGES = [
  { id: "identify", title: "Identify", open: identifyPage, role: "ROLE_SENSOR", inGallery: true },
  { id: "enroll", title: "Enroll", open: enrollPage, role: "ROLE_INTEGRATOR", inGallery: true },
  { id: "compare", title: "Compare", open: comparePage, role: "ROLE_INTEGRATOR" },
  { id: "subjects", title: "Subjects", open: subjectsPage, role: "ROLE_INTEGRATOR", inGallery: true },
  { id: "events", title: "Events", open: eventsPage, role: "ROLE_INTEGRATOR", inGallery: true },
  { id: "review", title: "Review", open: reviewPage, role: "ROLE_INTEGRATOR", inGallery: true },
  { id: "health", title: "Health", open: healthPage, role: "ROLE_INTEGRATOR", inGallery: true },
  { id: "galleries", title: "Galleries", open: galleriesPage, role: "ROLE_ADMIN" },
  { id: "keys", title: "Keys", open: keysPage, role: "ROLE_ADMIN" },
];

export function showFrame(screen, session) {
  const pages = PAGES.filter(({ role }) => session.may(role));
  const links = new Map(pages.map((page) => [page, html("a", { href: address(page.id) }, page.title)]));
  const [heading, content] = [html("h1", { tabindex: -1 }), html("div")];
  const nextVisit = turns(session.ended);
  let shown = {};

  const picker = new GalleryPicker(session, () => openAfresh(shown.page));

  async function galleriesChanged() {
    await session.readGalleries();
    picker.refresh();
  }

  function open(page, argument) {
    clearNotices();
    const left = nextVisit();
    shown = { page, ...page.open({ session, gallery: picker.gallery, argument, left, galleriesChanged }) };
    for (const [each, link] of links) link.ariaCurrent = each === page ? "page" : null;
    heading.textContent = page.title;
    document.title = `${page.title} · Biomux`;
    picker.node.hidden = !page.inGallery;
    fill(content, shown.node);
  }

  /** Without the address's argument, which was meant for another gallery. */
  function openAfresh(page) {
    history.replaceState(null, "", address(page.id));
    open(page, "");
  }

  function route() {
    const before = picker.gallery;
    const { pageId, argument, gallery = before } = readAddress();
    const page = pages.find(({ id }) => id === pageId) ?? pages[0];
    if (page === shown.page && gallery === before && shown.follow) return shown.follow(argument);
    picker.refresh(gallery);
    if (gallery && gallery !== picker.gallery) {
      openAfresh(page);
      notify(`The gallery ${gallery} was not found. You are now in ${picker.gallery}.`, { tone: "warn" });
    } else open(page, argument);
    scrollTo(0, 0);
    (content.querySelector("[data-first]") ?? heading).focus();
  }

  const account = html(
    "div",
    { class: "account" },
    html("p", {}, userText(session.caller.id)),
    muted(enumName(session.caller.role)),
    button("Sign out", () => session.end(), { class: "quiet" }),
  );
  const nav = pages.length > 1 && html("nav", { "aria-label": "Pages" }, ...links.values());
  const main = html("main", { class: "stack" }, html("div", { class: "title row" }, heading, picker.node), content);
  fill(screen, html("div", { class: "frame" }, html("header", {}, brand(), nav, account), main));
  addEventListener("hashchange", route, { signal: session.ended });
  route();
}
