// Gets a session: from the key that this tab holds, or from one that is typed.

import { Session } from "../session.js";
import { brand, button, field, fill, form, html, input, muted } from "../ui/dom.js";

/** `message` says why the last session ended. It stays until the next try. */
export async function signIn(screen, message) {
  document.title = "Sign in · Biomux";
  for (;;) {
    const session = new Session(sessionStorage.getItem("key") ?? (await askForKey(screen, message)));
    show(
      screen,
      html("h1", {}, "Connecting…"),
      button("Cancel", () => session.end()),
    );
    try {
      await session.open();
      return session;
    } catch (error) {
      session.end(error.message);
      message = session.farewell;
    }
  }
}

function askForKey(screen, message) {
  const { promise, resolve } = Promise.withResolvers();
  const key = input({ type: "password", placeholder: "bmx_…", required: true });
  const code = (text) => html("code", {}, text);
  show(
    screen,
    html("h1", {}, "Sign in"),
    message && html("p", { class: "fault", role: "alert" }, message),
    form(
      () => resolve(key.value.trim()),
      { class: "stack" },
      field("API key", key),
      html("button", { class: "primary" }, "Sign in"),
    ),
    muted(
      "Ask your administrator for a key. ",
      code("biomux serve"),
      " prints the name of a file that holds the first one.",
    ),
  );
  key.focus();
  return promise;
}

const show = (screen, ...children) => fill(screen, html("main", { class: "sign-in card stack" }, brand(), ...children));
