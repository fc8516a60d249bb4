import { h } from "./dom.js";

/** The page follows the system's light or dark setting until this button is pressed. */
export function themeButton() {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const button = h("button", { "aria-label": "Dark theme", title: "Switch between light and dark" }, "◐");
  const setDark = (/** @type {boolean} */ dark) => {
    dataset.theme = dark ? "dark" : "light";
    button.setAttribute("aria-pressed", String(dark));
  };
  setDark(system.matches);
  system.addEventListener("change", () => setDark(system.matches));
  button.addEventListener("click", () => setDark(dataset.theme !== "dark"));
  return button;
}
