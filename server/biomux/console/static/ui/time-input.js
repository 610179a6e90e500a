// A field for a time in the browser's zone, to and from the API's times.

import { input } from "./dom.js";

export function timeInput(time) {
  const date = time && new Date(time);
  const value = date && new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
  return input({ type: "datetime-local", min: "1971-01-01T00:00", max: "9998-12-31T23:59", value });
}

export const timeOf = (field) => (field.value ? new Date(field.value).toISOString() : null);
