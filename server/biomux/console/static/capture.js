// The Identify and Enroll pages: one form, fed by the sensors or by files.

import { call, session, stream, subjectPath } from "./api.js";
import { $, drawBoxes } from "./dom.js";
import { Tile, emptyTray, showReports, tray } from "./files.js";
import { hasSucceeded, showDecision, showOutcome, showProgress, showQuality, showWaiting } from "./result.js";
import { openSensors, sendFrames, sendSound } from "./sensors.js";

const video = $("#stage video");
let enrolling = false;
let page; // aborted when the user leaves the page
let live = null; // while the sensors are on

export function openCapturePage(toEnroll, left) {
  [enrolling, page] = [toEnroll, left];
  left.addEventListener("abort", () => {
    live?.abort();
    emptyTray();
  });
  for (const [box, trait] of [[$("#camera"), "face"], [$("#microphone"), "voice"]]) {
    box.disabled = !session.traits.some(({ name }) => name === trait);
    box.checked &&= !box.disabled;
    box.parentElement.title = box.disabled ? `This server does not serve the trait ${trait}.` : "";
  }
  $("#live").disabled = $("#camera").disabled && $("#microphone").disabled;
  $("#no-sensors").hidden = !$("#live").disabled;
  $("#enrollee").hidden = !enrolling;
  reset();
}

function reset() {
  if (enrolling) showWaiting("Ready", "Add someone", "Name the subject, then capture them.");
  else showWaiting("Ready", "Who is it?", "Each trait's evidence shows here.");
  arrange();
}

function arrange() {
  const hasFiles = tray.size > 0;
  $("#stage").hidden = !live;
  $("#drop").hidden = $("#choose").hidden = Boolean(live);
  $("#clear").hidden = !hasFiles;
  $("#live").hidden = hasFiles;
  $("#live").textContent = live ? (enrolling ? "Cancel" : "Stop") : "Start";
  $("#live").className = live ? "" : "primary";
  $("#send").hidden = !hasFiles && !(live && enrolling);
  $("#send").textContent = enrolling ? "Enroll" : "Identify";
  $("#send").disabled = Boolean(live);
  $("#send").onclick = sendFiles;
  for (const tick of document.querySelectorAll(".sensor")) tick.hidden = hasFiles || Boolean(live);
  for (const field of document.querySelectorAll("#enrollee input")) field.disabled = Boolean(live);
}

const searchConfig = () => ({ gallery: session.gallery, maxCandidates: 3, wantFeedbackToken: true });

const enrollConfig = () => ({
  gallery: session.gallery,
  subject: $("#subject").value.trim(),
  replace: $("#replace").checked,
  unlessKnown: $("#unless-known").checked,
});

const isReady = () => !enrolling || $("#subject").reportValidity();

async function sendFiles() {
  if (!isReady()) return;
  const [tiles, askedOn] = [[...tray], page];
  const config = enrolling ? enrollConfig() : searchConfig();
  const path = enrolling ? `${subjectPath(config.subject)}:enroll` : `${session.gallery}:identify`;
  showWaiting("Working", "One moment…");
  try {
    const reply = await call("POST", path, { config, captures: await Promise.all(tiles.map((tile) => tile.capture())) });
    if (askedOn.aborted) return;
    showReports(tiles, (reply.decision ?? reply).captures);
    if (reply.decision) showDecision(reply.decision);
    else showOutcome(reply);
    $("#verdict").scrollIntoView({ block: "nearest" });
  } catch (error) {
    if (!askedOn.aborted) reset();
    throw error;
  }
}

/** The box, the hint and, in an enrollment, how good the best capture of each trait is. */
function follower(traits) {
  const [latest, best] = [new Map(), new Map()];
  return ({ captures }) => {
    for (const report of captures) {
      latest.set(report.trait, report);
      const held = best.get(report.trait);
      if (!held?.usable || (report.usable && report.quality >= held.quality)) best.set(report.trait, report);
    }
    const reports = traits.map((trait) => latest.get(trait)).filter(Boolean);
    drawBoxes($("#stage .boxes"), video.videoWidth, video.videoHeight, reports);
    const needed = reports.filter(({ trait }) => trait === "face" || !hasSucceeded());
    const hint = needed.flatMap(({ hints }) => hints)[0]?.reason ?? "";
    if ($("#hint").textContent !== hint) $("#hint").textContent = hint;
    if (!enrolling) return;
    showQuality([...best.values()]);
    $("#send").disabled = !traits.every((trait) => best.get(trait)?.usable);
  };
}

function openStream(traits) {
  const follow = follower(traits);
  const onReply = ({ interim, decision, result }) => {
    if (interim) follow(interim);
    if (interim?.score !== undefined) showProgress(interim);
    if (decision) showDecision(decision);
    if (result) showOutcome(result);
  };
  return enrolling
    ? stream("enroll", { enroll: enrollConfig() }, onReply)
    : stream("identify", { identify: searchConfig(), stream: { continuous: true } }, onReply);
}

async function goLive() {
  const [camera, microphone] = [$("#camera").checked, $("#microphone").checked];
  const run = (live = new AbortController());
  run.signal.addEventListener("abort", () => {
    live = video.srcObject = null;
    $("#stage .boxes").replaceChildren();
    $("#hint").replaceChildren();
    $("#level").style.removeProperty("--level");
    if ($("#verdict").className) arrange();
    else reset();
  });
  $("#stage").classList.toggle("unseen", !camera);
  const advice = [camera && "Look at the camera.", microphone && "Say a few sentences."].filter(Boolean).join(" ");
  if (enrolling) showWaiting("Capturing", $("#subject").value, `${advice} Then press Enroll.`);
  else showWaiting("Watching", "Waiting for someone", advice);
  arrange();
  try {
    const media = await openSensors(camera, microphone, run.signal);
    if (run.signal.aborted) return;
    const outlet = openStream([camera && "face", microphone && "voice"].filter(Boolean));
    run.signal.addEventListener("abort", outlet.cancel);
    $("#send").onclick = outlet.finish;
    if (camera) {
      Object.assign(video, { srcObject: media, autoplay: true });
      sendFrames(video, outlet, run.signal);
    }
    if (microphone) sendSound(media, outlet, run.signal, (level) => $("#level").style.setProperty("--level", level));
    await outlet.ended;
  } finally {
    run.abort();
    if (document.activeElement === document.body) $("#live").focus();
  }
}

function addFiles(files) {
  live?.abort();
  if (enrolling && hasSucceeded()) emptyTray(); // or they would be enrolled with the next person's
  for (const file of files) new Tile(file, afterRemoval);
  reset();
  $("#send").focus();
}

function afterRemoval() {
  reset();
  $("#choose").focus();
}

$("#live").onclick = () => (live ? live.abort() : isReady() && goLive());
$("#subject").onkeydown = ({ key }) => {
  // A handler that returns false swallows the key.
  if (key === "Enter") $(tray.size ? "#send" : "#live").click();
};
$("#choose").onclick = () => $("#chooser").click();
$("#chooser").onchange = ({ target }) => {
  addFiles(target.files);
  target.value = "";
};
$("#clear").onclick = () => {
  emptyTray();
  afterRemoval();
};
// On the whole window: a file that missed the tray would otherwise replace the page.
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    event.preventDefault();
    $("#capture-page").classList.toggle("dragging", type === "dragover");
    if (type === "drop" && !$("#capture-page").hidden) addFiles(event.dataTransfer.files);
  });
}
