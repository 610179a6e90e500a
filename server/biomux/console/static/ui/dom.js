// Builds elements. Strings always become text, never markup.

const isGiven = (value) => value !== false && value !== null && value !== undefined;

/** Children that are false, null or empty are left out. */
export function fill(node, ...children) {
  node.replaceChildren(...children.filter((child) => isGiven(child) && child !== ""));
  return node;
}

/** An attribute whose value is a function is a listener. */
export function withAttributes(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (isGiven(value)) node.setAttribute(name, value === true ? "" : value);
  }
  return node;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(withAttributes(document.createElement(tag), attributes), ...children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(withAttributes(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes), ...children);

/** Leaves the same text alone, or a screen reader would say it again. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** Isolated, so that right-to-left text can't reorder what is around it. */
export const userText = (text) => html("bdi", {}, text);

export const muted = (...children) => html("p", { class: "muted" }, ...children);

export const chip = (text, tone = "") => html("span", { class: `chip ${tone}` }, text);

export const row = (...children) => html("div", { class: "row" }, ...children);

export const card = (title, ...children) =>
  html("section", { class: "card stack" }, html("h2", {}, title), ...children);

export const brand = () =>
  html("p", { class: "brand" }, html("img", { src: "icon.svg", alt: "", width: 28, height: 28 }), "Biomux");

export const button = (label, click, attributes = {}) =>
  html("button", { type: "button", click, ...attributes }, label);

export const linkButton = (label, href) => html("a", { class: "button", href }, label);

export const input = (attributes = {}) => html("input", { autocomplete: "off", ...attributes });

export const checkbox = (checked = false) => html("input", { type: "checkbox", checked });

/** Each option is a value and its label. */
export const options = (pairs) => pairs.map(([value, label]) => html("option", { value }, label));

export function form(onSubmit, attributes, ...children) {
  const submit = (event) => {
    event.preventDefault();
    onSubmit();
  };
  return html("form", { submit, ...attributes }, ...children);
}

let lastId = 0;
export const newId = () => `element-${++lastId}`;

function helpFor(control, help) {
  if (!help) return null;
  const node = html("small", { id: newId(), class: "muted" }, help);
  control.setAttribute("aria-describedby", node.id);
  return node;
}

export function field(label, control, help) {
  control.id = newId();
  return html("div", { class: "field" }, html("label", { for: control.id }, label), control, helpFor(control, help));
}

export const tick = (label, box, help) =>
  html("div", { class: "tick" }, html("label", {}, box, label), helpFor(box, help));

export const group = (legend, ...children) => html("fieldset", {}, html("legend", {}, legend), ...children);

export function table(heads, rows) {
  const line = (tag, cells) => html("tr", {}, ...cells.map((cell) => html(tag, {}, cell)));
  return html("table", {}, line("th", heads), ...rows.map((cells) => line("td", cells)));
}
