// Draws the faces that the server found, on an overlay of their picture.

import { svg, withAttributes } from "../ui/dom.js";

export const boxOverlay = () => svg("svg", { class: "boxes", "aria-hidden": "true" });

/** A box is kept from one call to the next, so that it is seen to move. */
export function drawBoxes(overlay, width, height, reports) {
  const boxed = reports.filter((report) => report.box);
  overlay.setAttribute("viewBox", `0 0 ${width} ${height}`);
  while (overlay.children.length > boxed.length) overlay.lastChild.remove();
  boxed.forEach(({ box, hints }, at) => {
    const rect = overlay.children[at] ?? overlay.appendChild(svg("rect"));
    withAttributes(rect, { ...box, class: hints.length ? "warn" : "" });
  });
}
