import { h } from "./dom.js";
import { focusOpenTab } from "./focus.js";

const HELP = [
  ["1 2 3 4", "Switch tab"],
  ["/", "Search"],
  ["j k", "Next and previous row or job"],
  ["↑ ↓ Home End", "Move within a table"],
  ["Enter", "Go from a table to the details"],
  ["o", "Open the output of the chosen job"],
  ["Esc", "Close the output or the details, or leave the search"],
  ["+ - 0", "Zoom the timeline in, out and to fit"],
  ["← →", "Move along the timeline"],
  ["z", "Zoom the timeline to the chosen job"],
  ["r", "Refresh"],
  ["?", "Show these keys"],
];

export function helpDialog() {
  const rows = HELP.map(([keys, action]) =>
    h(
      "div",
      h(
        "dt",
        keys.split(" ").map((key) => h("kbd", key)),
      ),
      h("dd", action),
    ),
  );
  const dialog = /** @type {HTMLDialogElement} */ (
    h("dialog", { "aria-label": "Keys" }, h("h2", "Keys"), h("dl.facts", rows))
  );
  dialog.append(h("button", { onclick: () => dialog.close() }, "Close"));
  return dialog;
}

/**
 * Runs shortcuts, except while the user types or a dialog is open.
 * @param {() => Record<string, (() => unknown) | undefined>} shortcuts
 */
export function listenForKeys(shortcuts) {
  addEventListener("keydown", (event) => {
    if (
      event.defaultPrevented ||
      event.ctrlKey ||
      event.metaKey ||
      event.altKey ||
      document.querySelector("dialog[open]")
    )
      return;
    const typing = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
    const action = typing ? ["Escape", "Enter"].includes(event.key) && focusOpenTab : shortcuts()[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  });
}
