// A question in front of the page.

import { button, form, html, newId, row } from "./dom.js";
import { notify } from "./notices.js";

/**
 * Pressing `action` calls `run`. If that fails, the dialog stays and says why. If it succeeds, the dialog closes and
 * the promise gives its result, even if the page was left meanwhile. After Cancel, it gives undefined.
 */
export function ask({ title, body, action, run = async () => true, danger = false, cancel = "Cancel" }, signal) {
  const { promise, resolve } = Promise.withResolvers();
  const heading = html("h2", { id: newId() }, title);
  const fault = html("p", { class: "fault", role: "alert" });
  const confirm = html("button", { class: danger ? "danger" : "primary" }, action);
  const refuse = cancel && button(cancel, () => running || dialog.close());
  let running = false;

  function setRunning(now) {
    running = now;
    for (const each of [confirm, refuse]) if (each) each.ariaDisabled = now;
  }

  async function submit() {
    if (running) return;
    setRunning(true);
    fault.textContent = "";
    try {
      const result = await run();
      dialog.close();
      resolve(result);
    } catch (error) {
      if (error.name === "AbortError") return;
      const text = `${error.message}${error.isUnanswered ? " The change may have been made all the same." : ""}`;
      if (dialog.open) fault.textContent = text;
      else notify(text, { tone: "bad" });
      fault.scrollIntoView({ block: "nearest" });
    } finally {
      setRunning(false);
    }
  }

  const close = () => dialog.close();
  const dialog = html(
    "dialog",
    {
      "aria-labelledby": heading.id,
      cancel: (event) => running && event.preventDefault(),
      close() {
        signal.removeEventListener("abort", close);
        dialog.remove();
        if (!running) resolve();
      },
    },
    form(submit, { class: "stack" }, heading, ...body, fault, row(refuse, confirm)),
  );
  signal.throwIfAborted();
  signal.addEventListener("abort", close);
  document.body.appendChild(dialog).showModal();
  return promise;
}
