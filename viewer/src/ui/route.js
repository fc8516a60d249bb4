// What is being looked at lives in the address's fragment, so that any view can be linked to.
/** @import { Child } from "./dom.js" */
import { h } from "./dom.js";

const BLANK = {
  tab: "",
  list: "",
  job: "",
  span: "",
  node: "",
  log: "",
  search: "",
  only: "",
  kind: "",
  part: "",
  zoom: "",
};

/** @typedef {typeof BLANK} Route */

/** The change that closes the details. */
export const NOTHING = { job: "", span: "", node: "" };

/** @returns {Route} */
export function currentRoute() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  return /** @type {Route} */ (Object.fromEntries(Object.keys(BLANK).map((key) => [key, parameters.get(key) ?? ""])));
}

/** @param {Partial<Route>} route */
function fragmentOf(route) {
  return `#${new URLSearchParams(Object.entries(route).filter(([, value]) => value))}`;
}

/** @param {Partial<Route>} change @param {"push" | "replace"} entry Typing and stepping replace the history entry */
export function navigate(change, entry = "push") {
  const selects = Object.keys(NOTHING).some((key) => key in change);
  const fragment = fragmentOf({ ...currentRoute(), ...(selects ? NOTHING : {}), ...change });
  if (entry === "push" && fragment !== location.hash) history.pushState(null, "", fragment);
  else history.replaceState(null, "", fragment);
  dispatchEvent(new Event("hashchange"));
}

/** Puts what is already on screen in the address. @param {Partial<Route>} change */
export function remember(change) {
  history.replaceState(null, "", fragmentOf({ ...currentRoute(), ...change }));
}

/**
 * A link's listener: a plain click changes the view, and any other is left to the browser.
 * @param {Partial<Route>} change
 */
export function followInPage(change) {
  return (/** @type {MouseEvent} */ event) => {
    event.stopPropagation();
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    navigate(change);
  };
}

/**
 * A real link, which can be copied or opened elsewhere. A plain click keeps the tab and filters.
 * @param {Partial<Route>} change
 * @param {Child[]} children
 */
export function link(change, ...children) {
  return h("a", { href: fragmentOf(change), onclick: followInPage(change) }, ...children);
}
