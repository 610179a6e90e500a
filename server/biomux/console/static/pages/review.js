// The Review page: pairs of subjects who may be one person.

import { galleryPath, subjectPath } from "../api/paths.js";
import { address } from "../ui/addresses.js";
import { ask } from "../ui/dialog.js";
import { button, checkbox, fill, group, html, linkButton, muted, row, tick, userText } from "../ui/dom.js";
import { confirmDone, notify } from "../ui/notices.js";
import { PagedList } from "../ui/paged-list.js";
import { fullName, otherAttributes, subjectLink, templateChips } from "../ui/people.js";
import { counted, day, dotted, label, number } from "../ui/words.js";

const PAGE_SIZE = 10;
const SUBJECTS_PER_SEARCH = 20;

export function reviewPage({ session, gallery, left }) {
  const path = galleryPath(gallery);
  const list = new PagedList({ session, left, path: `${path}/reviews`, field: "reviews", rowOf, pageSize: PAGE_SIZE });
  const intro = row();
  const restart = () => list.start("No pair is waiting.");

  async function showIntro() {
    const { reviewRate } = await session.read(path, { signal: left });
    const settings = session.may("ROLE_ADMIN") && linkButton("Gallery settings", address("galleries", gallery));
    if (!reviewRate)
      return fill(intro, html("p", {}, "This gallery queues no pairs. An admin can turn reviews on."), settings);
    const search = button("Search for duplicates", () => search.ariaDisabled === "true" || findDuplicates(search));
    fill(intro, html("p", {}, "Each pair may be one person under two ids."), search);
  }

  async function findDuplicates(search) {
    let [pageToken, searched] = ["", 0];
    search.ariaDisabled = true;
    try {
      do {
        notify(`Searching: ${counted(searched, "subject")} so far…`, { tone: "" });
        const body = { pageSize: SUBJECTS_PER_SEARCH, pageToken };
        const page = await session.call("POST", `${path}:findDuplicates`, { body, signal: left });
        [pageToken, searched] = [page.nextPageToken, searched + page.subjectCount];
      } while (pageToken);
    } finally {
      search.ariaDisabled = false;
    }
    notify(`Searched with ${counted(searched, "subject")}.`);
    restart();
  }

  /** The subject is known by id at once, and in full when they have been read. */
  function side(id) {
    const held = { id, node: html("div", { class: "side" }, subjectLink({ id })) };
    session.read(subjectPath(gallery, id), { signal: left }).then((subject) => {
      held.attributes = subject.attributes;
      const attributes = otherAttributes(subject.attributes).map(([name, value]) =>
        muted(userText(`${label(name)}: ${value}`)),
      );
      const chips = html("div", { class: "chips" }, ...templateChips(subject));
      fill(held.node, subjectLink(subject), ...attributes, muted(`Enrolled on ${day(subject.createTime)}`), chips);
    });
    return held;
  }

  function rowOf({ subject, candidate }) {
    const pair = [side(candidate.subject), side(subject)];
    const scores = dotted(...candidate.traits.map(({ trait, score }) => `${label(trait)} ${score.toFixed(1)}`));
    const node = html(
      "li",
      { class: "review" },
      ...pair.map((each) => each.node),
      html(
        "div",
        {},
        html("strong", {}, likeness(candidate.score)),
        muted(`Score ${candidate.score.toFixed(1)} (${scores})`),
      ),
      row(
        button("Same person", () => merge(pair)),
        button("Different people", () => markDifferent(pair, node)),
      ),
    );
    return node;
  }

  async function merge(pair) {
    const choices = pair.map((_, at) => html("input", { type: "radio", name: "kept", checked: at === 0 }));
    const force = checkbox();
    const forcing = Object.assign(tick("Merge them all the same", force), { hidden: true });
    async function run() {
      const [kept, gone] = choices[0].checked ? pair : pair.toReversed();
      try {
        await session.call("POST", `${subjectPath(gallery, kept.id)}:merge`, {
          body: { duplicate: gone.id, force: force.checked },
        });
      } catch (error) {
        if (error.reason === "SUBJECTS_DISAGREE") forcing.hidden = false;
        throw error;
      }
      return `Merged ${fullName(gone)} into ${fullName(kept)}.`;
    }
    const body = [
      group("Who stays?", ...pair.map((each, at) => tick(userText(fullName(each)), choices[at]))),
      html(
        "p",
        {},
        "They get the other's templates, and the other's id is erased from ",
        html("strong", {}, gallery),
        ". This can't be undone.",
      ),
      forcing,
    ];
    const done = await ask({ title: "Merge these subjects?", body, action: "Merge", danger: true, run }, left);
    if (!done) return;
    confirmDone(session, done);
    await restart(); // other pairs follow the merge
    list.node.querySelector("li, .empty").focus();
  }

  async function markDifferent([one, other], node) {
    const both = `${fullName(one)} and ${fullName(other)}`;
    const run = () =>
      session.call("POST", `${subjectPath(gallery, one.id)}:markDifferent`, { body: { other: other.id } });
    const body = [html("p", {}, `${both} will never be paired again.`)];
    if (!(await ask({ title: "Different people?", body, action: "They are different", run }, left))) return;
    confirmDone(session, `Marked ${both} as different people.`);
    list.remove(node);
  }

  showIntro();
  restart();
  return { node: html("section", { class: "reviews card stack", "aria-label": "Pairs" }, intro, list.node) };
}

const likeness = (score) =>
  score > 9
    ? "Strangers are this alike less than once in a billion"
    : `Strangers are this alike once in ${number((10 ** score).toPrecision(1))}`;
