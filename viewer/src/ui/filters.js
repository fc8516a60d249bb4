/** @import { Job } from "../data/documents.js" */
/** @import { Run } from "../model/run.js" */
/** @import { Child } from "./dom.js" */
/** @import { Route } from "./route.js" */
import { groupBy } from "../model/collections.js";
import { STATE_NAMES } from "../model/states.js";
import { h, refill } from "./dom.js";
import { capitalized, count } from "./format.js";
import { navigate } from "./route.js";
import { stateBadge } from "./widgets.js";

/** @typedef {{tag: string, label: Child, size: number}} Choice */

/** A search box and a row of toggles, which keep their values in the route. */
export class Filters {
  #toggles = h("div.toggles", { role: "group", "aria-label": "Filters" });
  #parts = /** @type {HTMLSelectElement} */ (
    h("select", { hidden: "", onchange: () => navigate({ part: this.#parts.value }, "replace") })
  );

  /** @param {string} placeholder @param {"only" | "kind"} key @param {Child[]} extras */
  constructor(placeholder, key, ...extras) {
    this.key = key;
    const oninput = () => navigate({ search: this.input.value }, "replace");
    /** @type {HTMLInputElement} */
    this.input = /** @type {HTMLInputElement} */ (
      h("input", { type: "search", placeholder, "aria-label": "Search", oninput })
    );
    this.element = h("div.filters", this.input, this.#parts, this.#toggles, ...extras);
    // It stays at the top as its tab scrolls, and a table's head stays below it.
    new ResizeObserver(() => {
      this.element.parentElement?.style.setProperty("--filters-height", `${this.element.offsetHeight}px`);
    }).observe(this.element);
  }

  /** Adds a choice among the shards and reruns, if the run has any. @param {Run} run */
  offerParts({ isMerged, hasShards, queue }) {
    this.#parts.hidden = !isMerged;
    this.#parts.setAttribute("aria-label", hasShards ? "Shard" : "Run");
    refill(
      this.#parts,
      h("option", { value: "" }, hasShards ? "All shards" : "All runs"),
      queue.parts.map(({ label }) => h("option", { value: label }, capitalized(label))),
    );
  }

  /** @param {Route} route @param {Choice[]} choices */
  show(route, choices) {
    if (this.input.value !== route.search) this.input.value = route.search;
    this.#parts.value = route.part;
    const chosen = route[this.key].split(",").filter(Boolean);
    // A chosen tag that nothing has any more still needs its toggle, or it could not be turned off.
    const stale = chosen
      .filter((tag) => !choices.some((choice) => choice.tag === tag))
      .map((tag) => ({ tag, label: tag, size: 0 }));
    const toggles = [...choices, ...stale].map(({ tag, label, size }) => {
      const pressed = chosen.includes(tag);
      const onclick = () =>
        navigate(
          { [this.key]: (pressed ? chosen.filter((other) => other !== tag) : [...chosen, tag]).join(",") },
          "replace",
        );
      return (
        (size > 0 || pressed) &&
        h("button", { "aria-pressed": pressed, onclick }, label, " ", h("span.faint", count(size)))
      );
    });
    refill(this.#toggles, toggles);
  }
}

/** @param {{state: Job["state"], flaky?: boolean, leaked: boolean}[]} subjects @returns {Choice[]} */
export function stateChoices(subjects) {
  const byState = groupBy(subjects, (subject) => subject.state);
  return [
    ...STATE_NAMES.map((state) => ({ tag: state, label: stateBadge(state), size: byState.get(state)?.length ?? 0 })),
    { tag: "flaky", label: "flaky", size: subjects.filter((subject) => subject.flaky).length },
    { tag: "leaked", label: "leaked", size: subjects.filter((subject) => subject.leaked).length },
  ];
}
