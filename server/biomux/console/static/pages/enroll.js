// The Enroll page. An enrollment is new and refuses duplicates, unless the user answers a question about this person.

import { galleryPath, subjectPath } from "../api/paths.js";
import { fileAdvice } from "../capture/file-advice.js";
import { Station } from "../capture/station.js";
import { liveEnrollment } from "../live/enrollment.js";
import { leftOutLines } from "../results/decision.js";
import { ResultPanel, WORKING } from "../results/panel.js";
import { address } from "../ui/addresses.js";
import { button, field, html, input, linkButton, muted } from "../ui/dom.js";
import { notify } from "../ui/notices.js";
import { fullName, nameIn } from "../ui/people.js";
import { day, slotName } from "../ui/words.js";

const READY = { kind: "Ready", headline: "Add someone", lines: ["Give them an id, then capture them."] };
const NEW = { expect: "EXPECTATION_NEW", unlessKnown: true, replace: false };
const ADD = { ...NEW, expect: "EXPECTATION_EXISTING" };

const slotNames = (slots) => [...new Set(slots.map(slotName))].join("; ");

export function enrollPage({ session, gallery, argument, left }) {
  const id = input({ required: true, pattern: ".*\\S.*", maxlength: 256, "data-first": true, input: reset });
  const name = input({ maxlength: 512, input: reset });
  const fields = html(
    "div",
    { class: "pair" },
    field("Subject", id, "A unique id, such as a staff number"),
    field("Name", name, "Optional"),
  );
  const result = new ResultPanel();
  const station = new Station({ session, left, verb: "Enroll", fields, onGo: go, onClear: clear, onChange: reset });
  /** The enrollment under way: { turn, subject, name, isSent, finish }. */
  let attempt = null;

  /** Once an enrollment is sent, what the user does next is about the next person. */
  function reset() {
    if (station.phase === "sending") id.value = name.value = "";
    attempt = null;
    station.begin("ready");
    result.show(READY);
  }

  function clear() {
    if (!station.tray.isEmpty) id.value = name.value = "";
    station.tray.clear();
    reset();
  }

  function go() {
    if (station.phase === "captured") attempt.finish();
    else enroll(NEW);
  }

  async function enroll(intent) {
    const fromFiles = !station.tray.isEmpty;
    const turn = station.begin(fromFiles ? "sending" : "capturing");
    const own = (attempt = { turn, subject: id.value.trim(), name: name.value.trim(), isSent: false });
    result.show(WORKING);
    try {
      const body = fromFiles && (await station.tray.addTo(new FormData(), turn));
      // Asked first, so that nobody stands at the camera for nothing. `expect` covers an id that is taken meanwhile.
      const holder = intent.expect === NEW.expect && (await holderOf(own.subject, turn));
      if (holder) return end(takenView(holder, own.name));
      const reply = await (fromFiles ? sendFiles(own, intent, body) : capture(own, intent));
      if (turn.aborted)
        return tellLate(own, reply.outcome === "ENROLL_OUTCOME_ENROLLED" ? "was stored" : "was not stored");
      if (reply.outcome === "ENROLL_OUTCOME_ENROLLED") return endEnrolled(own, reply);
      own.isSent = false;
      station.tray.showReports(reply.captures);
      if (reply.outcome === "ENROLL_OUTCOME_UNUSABLE") return end(unusableView(reply, fromFiles));
      end(knownView((await holderOf(reply.subject, turn)) ?? { id: reply.subject }, intent));
    } catch (error) {
      const isInDoubt = own.isSent && error.isUnanswered;
      if (turn.aborted) return own.isSent && tellLate(own, isInDoubt ? "may have been stored" : "was not stored");
      end();
      if (isInDoubt) result.presentFailure("No answer", error, "They may have been enrolled. It is safe to try again.");
      else result.presentFailure("Not enrolled", error);
    }
  }

  const holderOf = (subject, turn) =>
    session.call("GET", subjectPath(gallery, subject), { signal: turn }).catch((error) => {
      if (error.reason !== "SUBJECT_NOT_FOUND") throw error;
    });

  function sendFiles(own, intent, body) {
    if (own.name) body.append("attributes.name", own.name);
    own.isSent = true;
    return session.call("POST", `${subjectPath(gallery, own.subject)}:enroll`, { query: intent, body });
  }

  function capture(own, intent) {
    const attributes = own.name ? { name: own.name } : {};
    const config = { gallery: galleryPath(gallery), subject: own.subject, attributes, ...intent };
    return liveEnrollment({ session, config, station, result, attempt: own });
  }

  function end(view) {
    attempt = null;
    station.begin("ready");
    if (!view) return;
    result.present(view);
    view.focus?.focus();
  }

  function endEnrolled(own, reply) {
    const { created, inReview, candidates, captures, subject } = reply;
    id.value = name.value = "";
    station.tray.clear();
    end({
      tone: inReview ? "warn" : "good",
      kind: created ? "Enrolled" : "Updated",
      headline: own.name || subject,
      lines: [
        own.name && `Id: ${subject}`,
        `Stored: ${slotNames(captures.filter(({ usable }) => usable))}.`,
        inReview && `They resemble ${candidates.map((each) => each.subject).join(", ")}, and wait for review.`,
        ...leftOutLines(reply),
      ],
      actions: [
        linkButton("Open their page", address("subjects", subject)),
        inReview && linkButton("Review", address("review")),
      ],
    });
    id.focus({ preventScroll: true });
  }

  function tellLate({ subject }, fate) {
    const which = session.ended.aborted ? "The last enrollment" : `The enrollment of ${subject} in ${gallery}`;
    notify(`${which} had already been sent, and ${fate}.`, { tone: "warn", lasting: true });
  }

  /** The keyboard lands on the harmless answer. */
  function takenView(holder, newName) {
    const another = button("Use another id", () => {
      reset();
      id.select();
      id.focus();
    });
    return {
      tone: "warn",
      kind: "This id already exists",
      headline: `Add to ${fullName(holder)}?`,
      lines: [
        "Go on only if this is the same person.",
        newName && newName !== nameIn(holder.attributes) && `Their name will become ${newName}.`,
      ],
      note: `Enrolled on ${day(holder.createTime)}, with: ${slotNames(holder.templates)}`,
      actions: [
        another,
        button("Add to them", () => enroll(ADD)),
        button("Replace", () => enroll({ ...ADD, replace: true })),
      ],
      details: [muted("Replace erases their earlier templates of the traits and positions that you send.")],
      focus: another,
    };
  }

  function knownView(known, intent) {
    const addToThem = () => {
      [id.value, name.value] = [known.id, ""];
      enroll({ ...ADD, unlessKnown: false });
    };
    return {
      tone: "warn",
      kind: "Already enrolled as",
      headline: fullName(known),
      lines: ["Nothing was stored."],
      actions: [
        linkButton("Open their page", address("subjects", known.id)),
        button("Add to them", addToThem),
        button("Someone else: enroll anyway", () => enroll({ ...intent, unlessKnown: false })),
      ],
    };
  }

  function unusableView(reply, fromFiles) {
    const lines = [fromFiles ? fileAdvice(reply) : reply.reason, ...leftOutLines(reply)];
    return { tone: "warn", kind: "Not enrolled", headline: "Try again", lines };
  }

  id.value = argument;
  history.replaceState(null, "", address("enroll")); // or a reload would bring this person back
  reset();
  return { node: html("div", { class: "columns" }, station.node, result.node) };
}
