// Draws detection error trade-off curves on logarithmic axes.

import { svg } from "../ui/dom.js";

const MARGIN = { left: 58, right: 18, top: 10, bottom: 42 };
const LABEL_PIXELS = 56;
const ZERO_GAP = 0.4; // in decades: a rate of zero has no logarithm, so it gets the edge

/** Places rates between `from` and `to`, down to the smallest that this many trials can show. */
function axis(trials, from, to) {
  const decades = Math.ceil(Math.log10(Math.max(100, ...trials)));
  const span = decades + ZERO_GAP;
  const place = (rate) => to + ((to - from) * Math.max(Math.log10(rate), -span)) / span;
  const ticks = [0, ...Array.from({ length: decades + 1 }, (_, power) => 10 ** -power)];
  return { place, ticks, lowest: 10 ** -decades };
}

const label = (rate) => (rate ? `${Number((rate * 100).toPrecision(1))}%` : "0");

export function drawDet(chart, sets) {
  const width = chart.clientWidth;
  const height = Math.max(250, width * 0.58);
  const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];
  const across = axis(
    sets.map((set) => set.impostorTrials),
    left,
    right,
  );
  const up = axis(
    sets.map((set) => set.genuineTrials),
    bottom,
    top,
  );
  const [x, y] = [across.place, up.place];
  const text = (words, attributes) => svg("text", { "text-anchor": "middle", ...attributes }, words);
  const stride = Math.ceil(LABEL_PIXELS / (x(1) - x(0.1)));
  const hasRoom = (rate) =>
    !rate || (Math.round(Math.log10(rate)) % stride === 0 && x(rate) - left > LABEL_PIXELS * 0.7);
  const lowest = Math.max(across.lowest, up.lowest);
  const curve = ({ det, eer, colour }) => {
    const points = det.map(({ fmr, fnmr }) => `${x(fmr)},${y(fnmr)}`).join(" ");
    const group = svg("g", {}, svg("polyline", { points }), svg("circle", { cx: x(eer), cy: y(eer), r: 4 }));
    group.style.color = colour;
    return group;
  };
  chart.setAttribute("viewBox", `0 0 ${width} ${height}`);
  chart.replaceChildren(
    ...across.ticks.flatMap((rate) => [
      svg("line", { x1: x(rate), x2: x(rate), y1: top, y2: bottom }),
      text(hasRoom(rate) ? label(rate) : "", { x: x(rate), y: bottom + 18 }),
    ]),
    ...up.ticks.flatMap((rate) => [
      svg("line", { x1: left, x2: right, y1: y(rate), y2: y(rate) }),
      text(label(rate), { x: left - 8, y: y(rate) + 4, "text-anchor": "end" }),
    ]),
    svg("line", { class: "equal", x1: x(lowest), y1: y(lowest), x2: right, y2: top }),
    text("Strangers accepted", { x: (left + right) / 2, y: height - 4 }),
    text("Right person refused", { transform: `translate(11 ${(top + bottom) / 2}) rotate(-90)` }),
    ...sets.map(curve),
  );
}
