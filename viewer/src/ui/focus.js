// Keeps the user's place when a choice moves things about.
import { currentRoute } from "./route.js";

/** Gives the keyboard to the open tab's table, or else to the tab. */
export function focusOpenTab() {
  const panel = /** @type {HTMLElement} */ (document.querySelector(".panel:not([hidden])"));
  const table = /** @type {HTMLElement | null} */ (panel.querySelector(".table:not([hidden]) .grid"));
  (table ?? panel).focus({ preventScroll: true });
}

/** The first click of a double click opens or closes something, so the second would land on something else. */
export function ignoreSecondClicks() {
  const chosen = () => {
    const { job, span, node, log } = currentRoute();
    return JSON.stringify([job, span, node, log]);
  };
  let before = "";
  const guard = (/** @type {MouseEvent} */ event) => {
    if (event.type === "mousedown" && event.detail === 1) before = chosen();
    if (event.detail < 2 || chosen() === before) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener("mousedown", guard, true);
  addEventListener("click", guard, true);
}
