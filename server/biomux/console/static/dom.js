// Builds the page's elements. Strings always become text, never markup.

export const $ = (selector) => document.querySelector(selector);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

/** An attribute whose value is a function is a listener. */
export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const traitName = (trait) => trait[0].toUpperCase() + trait.slice(1).replaceAll("_", " ");

export const counted = (count, noun) => `${Number(count).toLocaleString("en")} ${noun}${count == 1 ? "" : "s"}`;

/** Draws the boxes of capture reports on an SVG that lies over their picture. */
export function drawBoxes(overlay, width, height, reports) {
  const boxed = reports.filter((report) => report.box);
  overlay.setAttribute("viewBox", `0 0 ${width} ${height}`);
  while (overlay.children.length > boxed.length) overlay.lastChild.remove();
  boxed.forEach(({ box, hints }, at) => {
    const rect = overlay.children[at] ?? overlay.appendChild(svg("rect"));
    filled(rect, { ...box, class: hints.length ? "warn" : "" }, []);
  });
}
