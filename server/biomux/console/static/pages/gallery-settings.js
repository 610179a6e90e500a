// The fields for a gallery's rules.

import { checkbox, field, group, html, input, row, tick } from "../ui/dom.js";
import { label } from "../ui/words.js";

const USUAL_REVIEW_RATE = 0.01;

/** `changes` gives the fields that were edited, and no others. An empty number stands for the server's default. */
export function settingsForm(session, gallery = { requiredTraits: [], sensorAttributes: [] }) {
  const readers = {};

  function flag(name, text, help, { on = true, off = false } = {}) {
    const box = checkbox(Boolean(gallery[name]) === Boolean(on));
    readers[name] = () => (box.checked ? on : off);
    return tick(text, box, help);
  }

  function amount(name, text, help, step = "any") {
    const control = input({ type: "number", min: 0, step, value: gallery[name] || "" });
    readers[name] = () => Number(control.value);
    return field(text, control, help);
  }

  /** A shorter life also holds for those who are enrolled, so it needs consent. */
  function expiry() {
    const days = amount(
      "expireDays",
      "Erase subjects after this many days",
      "Since their latest enrollment. Empty for never.",
    );
    const box = checkbox();
    const consent = Object.assign(tick("Erase now those who are past it", box), { hidden: true });
    days.oninput = () => {
      const isShorter = (readers.expireDays() || Infinity) < (gallery.expireDays || Infinity);
      box.required = isShorter && Number(gallery.subjectCount) > 0;
      consent.hidden = !box.required;
    };
    return html("div", { class: "stack" }, days, consent);
  }

  function requiredTraits() {
    const traits = new Set([...session.traits.map(({ name }) => name), ...gallery.requiredTraits]);
    const boxes = [...traits].map((trait) => [trait, checkbox(gallery.requiredTraits.includes(trait))]);
    readers.requiredTraits = () => boxes.filter(([, box]) => box.checked).map(([trait]) => trait);
    return group("Traits that everyone must present", row(...boxes.map(([trait, box]) => tick(label(trait), box))));
  }

  function sensorAttributes() {
    const control = input({ value: gallery.sensorAttributes.join(", ") });
    readers.sensorAttributes = () =>
      control.value
        .split(",")
        .map((name) => name.trim())
        .filter(Boolean);
    return field("Attributes that sensors may see", control, "With commas between them, such as: name, department");
  }

  const rarer = html(
    "div",
    { class: "stack" },
    requiredTraits(),
    flag(
      "allowVoiceAlone",
      "A voice alone is enough",
      "Even for someone who has other traits. A recording would pass.",
    ),
    amount("slowAfterFailures", "Failures before a wait", "Of verifications in a row", 1),
    amount("firstWaitSeconds", "Seconds of the first wait"),
    amount("lockAfterFailures", "Failures before a lock", "", 1),
  );
  const nodes = [
    flag(
      "skipLiveness",
      "Check that faces are live",
      "Without it, a photo passes. Turn it off only to search with photos.",
      { on: false, off: true },
    ),
    flag("reviewRate", "Queue lookalikes for review", "Each enrollment is then a search too.", {
      on: USUAL_REVIEW_RATE,
      off: 0,
    }),
    expiry(),
    sensorAttributes(),
    html("details", {}, html("summary", {}, "More rules"), rarer),
  ];
  const values = () => Object.entries(readers).map(([name, read]) => [name, read()]);
  const atFirst = new Set(values().map((entry) => JSON.stringify(entry)));
  return { nodes, changes: () => Object.fromEntries(values().filter((entry) => !atFirst.has(JSON.stringify(entry)))) };
}
