// Values as people read them.

const UNITS = [
  ["day", 86400],
  ["hour", 3600],
  ["minute", 60],
  ["second", 1],
];

/** "finger_vein" is "Finger vein", and "left-index" is "Left index". */
export const label = (name) => name.charAt(0).toUpperCase() + name.slice(1).replace(/[_-]/g, " ");

export const enumName = (value) => label(value.replace(/^[A-Z]+_/, "").toLowerCase());

export const slotName = ({ trait, position }) =>
  `${label(trait)}${position ? `, ${label(position).toLowerCase()}` : ""}`;

export const number = (value) => Number(value).toLocaleString("en");

export const counted = (count, noun) => `${number(count)} ${noun}${Number(count) === 1 ? "" : "s"}`;

export const percent = (share) => `${Math.round(share * 100)}%`;

export const mebibytes = (bytes) => `${number(Math.ceil((bytes / 2 ** 20) * 10) / 10)} MiB`;

export const day = (time) => new Date(time).toLocaleDateString([], { dateStyle: "medium" });

export const clock = (time) => new Date(time).toLocaleTimeString();

export const moment = (time) => `${day(time)}, ${clock(time)}`;

export function ago(seconds) {
  const [unit, length] = UNITS.find(([, each]) => seconds >= each) ?? UNITS.at(-1);
  return `${counted(Math.floor(Math.max(seconds, 0) / length), unit)} ago`;
}

export const dotted = (...parts) => parts.filter(Boolean).join(" · ");
