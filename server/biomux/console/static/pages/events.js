// The Events page: past decisions, and new ones as they are made.

import { persistently } from "../api/errors.js";
import { galleryPath } from "../api/paths.js";
import { OUTCOMES } from "../results/decision.js";
import { eventRow } from "../results/event-row.js";
import { turns } from "../turns.js";
import { checkbox, chip, field, fill, form, html, input, options, row, tick } from "../ui/dom.js";
import { clearNotices, outageReporter } from "../ui/notices.js";
import { PagedList } from "../ui/paged-list.js";
import { timeInput, timeOf } from "../ui/time-input.js";

const MOST_NEW_ROWS = 1000; // then the list starts again, so that a page left open stays light
const THE_BEGINNING = "1971-01-01T00:00:00Z";

export function eventsPage({ session, gallery, left }) {
  const list = new PagedList({ session, left, path: "events", field: "events", rowOf: eventRow });
  const outcomes = Object.entries(OUTCOMES).map(([value, { kind }]) => [value, kind]);
  const outcome = html("select", {}, ...options([["", "Any"], ...outcomes]));
  const [subject, source, from, to] = [input(), input(), timeInput(), timeInput()];
  const follows = Object.assign(checkbox(true), { onchange: () => feed && follow(feed) });
  const standing = html("span", { role: "status" });
  const nextWatch = turns(left);
  /** The filter in force, and how far its events have been shown: { filter, cursor, newRows }. */
  let feed = null;

  const showStanding = (text, tone) => standing.textContent === text || fill(standing, text && chip(text, tone));

  async function start(filter) {
    feed = null;
    nextWatch();
    showStanding("");
    const [newest] = await list.start("No events yet.", { ...filter, newestFirst: true });
    feed = { filter, cursor: newest?.cursor, newRows: 0 };
    await follow(feed);
  }

  /** From the last cursor, so that a pause or an outage loses nothing. */
  async function follow(own) {
    const [signal, report] = [nextWatch(), outageReporter()];
    if (!follows.checked) return showStanding("Paused");
    function onMessage(cursor, event) {
      own.cursor = cursor;
      report(null);
      showStanding("Live", "good");
      if (!event || signal.aborted) return;
      list.prepend(event);
      if (++own.newRows === MOST_NEW_ROWS) start(own.filter);
    }
    function onTrouble(error) {
      report(error);
      if (!signal.aborted) showStanding("Not live", "warn");
    }
    const query = () => ({ ...own.filter, startTime: own.filter.startTime ?? THE_BEGINNING, cursor: own.cursor });
    await persistently(() => session.feed("events:watch", { query: query(), signal, onMessage }), signal, onTrouble);
  }

  function apply() {
    clearNotices();
    start({
      gallery: galleryPath(gallery),
      outcome: outcome.value,
      subject: subject.value.trim(),
      source: source.value.trim(),
      startTime: timeOf(from),
      endTime: timeOf(to),
    });
  }

  const filters = form(
    apply,
    { class: "filters" },
    field("Outcome", outcome),
    field("Subject's id", subject),
    field("Source", source),
    field("From", from),
    field("Until", to),
    html("button", {}, "Apply"),
  );
  const folded = html("details", {}, html("summary", {}, "Filter"), filters);
  apply();
  return {
    node: html(
      "section",
      { class: "events card stack", "aria-label": "Events" },
      row(tick("Show new events as they come", follows), standing),
      folded,
      list.node,
    ),
  };
}
