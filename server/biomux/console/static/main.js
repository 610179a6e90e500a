// Signs in, and shows the page that the address names. The server alone decides what a key may do.

import { call, session } from "./api.js";
import { openCapturePage } from "./capture.js";
import { $, html } from "./dom.js";
import { openHealth } from "./health.js";
import { openSubjects } from "./subjects.js";

// Each opener gets a signal, which tells it when its page is left.
const PAGES = {
  "#identify": ["#capture-page", (left) => openCapturePage(false, left)],
  "#enroll": ["#capture-page", (left) => openCapturePage(true, left)],
  "#subjects": ["#directory", openSubjects],
  "#health": ["#dashboard", openHealth],
};

let visit = new AbortController();
let isSensor = false;

function show(panel) {
  visit.abort();
  visit = new AbortController();
  for (const each of ["#sign-in", "#capture-page", "#directory", "#dashboard"]) $(each).hidden = each !== panel;
  $("#pages").hidden = panel === "#sign-in" || isSensor;
  $("#session").hidden = panel === "#sign-in";
}

function route() {
  if (!session.key) return;
  const page = location.hash in PAGES && !isSensor ? location.hash : "#identify";
  for (const link of $("#pages").children) link.ariaCurrent = link.hash === page ? "page" : null;
  const chosen = isSensor ? $("#gallery-name").value.trim() : $("#gallery").value;
  sessionStorage.setItem("gallery", chosen);
  session.gallery = `galleries/${chosen}`;
  const [panel, open] = PAGES[page];
  show(panel);
  open(visit.signal);
}

async function galleryIds() {
  const ids = [];
  let pageToken = "";
  do {
    const page = await call("GET", "galleries", { pageSize: 1000, pageToken });
    ids.push(...page.galleries.map(({ name }) => name.replace("galleries/", "")));
    pageToken = page.nextPageToken;
  } while (pageToken);
  return ids;
}

async function signIn(key) {
  session.key = key;
  const ids = await galleryIds().catch((error) => {
    if (error.reason === "ROLE_TOO_LOW") return null;
    throw error;
  });
  session.traits = (await call("GET", "traits")).traits.filter(({ available }) => available);
  sessionStorage.setItem("key", key);
  isSensor = !ids;
  const last = sessionStorage.getItem("gallery") ?? "default";
  $("#gallery").replaceChildren(...(ids ?? []).map((id) => html("option", id === last ? { selected: "" } : {}, id)));
  $("#gallery-name").value = last;
  $("#gallery").hidden = isSensor;
  $("#gallery-name").hidden = !isSensor;
  route();
}

function signOut() {
  session.key = null;
  sessionStorage.clear();
  show("#sign-in");
  $("#sign-in").reset();
  $("#key").focus();
}

// Every failed action ends here, and its message stays until the next one.
addEventListener("unhandledrejection", ({ reason }) => {
  if (reason.code === "UNAUTHENTICATED") signOut();
  $("#problem").textContent = reason.message;
});
for (const action of ["click", "input", "drop", "hashchange"]) {
  addEventListener(action, () => $("#problem").replaceChildren(), { capture: true });
}

addEventListener("hashchange", route);
$("#session").onchange = route;
$("#sign-out").onclick = signOut;
$("#sign-in").onsubmit = async (event) => {
  event.preventDefault();
  await signIn($("#key").value.trim());
  $("#sign-in").reset();
  $(isSensor ? "#gallery-name" : "[aria-current]").focus();
};
if (session.key) signIn(session.key);
else signOut();
