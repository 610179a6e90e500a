// One sign-in after another. Nothing on the screen outlives its session.

import { Problem } from "./api/errors.js";
import { showFrame } from "./frame.js";
import { signIn } from "./pages/sign-in.js";
import { clearNotices, notify } from "./ui/notices.js";

// An action that fails, and has no place of its own to say so, ends here.
addEventListener("unhandledrejection", (event) => {
  const isDropped = event.reason?.name === "AbortError";
  if (!isDropped) notify(event.reason.message, { tone: "bad" });
  if (isDropped || event.reason instanceof Problem) event.preventDefault();
});
// A file that missed a tray would otherwise replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
history.scrollRestoration = "manual";

const screen = document.querySelector("#screen");
let farewell = "";
for (;;) {
  const session = await signIn(screen, farewell);
  showFrame(screen, session);
  await new Promise((resolve) => session.ended.addEventListener("abort", resolve));
  farewell = session.farewell;
  clearNotices({ lastingToo: true });
  history.replaceState(null, "", location.pathname);
}
