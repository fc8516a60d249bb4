// Small pieces that every tab shares.
/** @import { Attempt, Job, Span, Wait } from "../data/documents.js" */
/** @import { Run } from "../model/run.js" */
/** @import { State } from "../model/states.js" */
/** @import { Child, Leaf } from "./dom.js" */
import { STATES, stateOfAttempt, stateOfSpan } from "../model/states.js";
import { h } from "./dom.js";
import { count, plural } from "./format.js";
import { nameLabel } from "./name-label.js";
import { link } from "./route.js";

const MORE_AT_ONCE = 200;

/** @param {State} state */
export function stateGlyph(state) {
  return h(`span.glyph.${STATES[state].tone}`, { role: "img", "aria-label": state, title: state }, STATES[state].glyph);
}

/** @param {State} state @param {string} words */
export function stateBadge(state, words = state) {
  const { tone, glyph } = STATES[state];
  return h(`span.state.${tone}`, h("span.glyph", { "aria-hidden": true, title: words }, glyph), h("span.words", words));
}

/** @param {Attempt} attempt */
export function attemptBadge(attempt) {
  return stateBadge(stateOfAttempt(attempt), attempt.state);
}

/** Another producer's span may not know how its attempt ended. @param {Span} span */
export function spanBadge(span) {
  return stateBadge(stateOfSpan(span), !span.state && span.status === "unknown" ? "unknown" : undefined);
}

/** @param {{flaky?: boolean, leaked: boolean}} subject */
export function marks({ flaky, leaked }) {
  return [
    flaky && h("span.mark", { title: "Passed only after a failed attempt" }, "flaky"),
    leaked && h("span.mark", { title: "Left processes behind" }, "leaked"),
  ];
}

/** A link that keeps to one line. @param {Run} run @param {Job} job */
export function jobLink(run, job) {
  const anchor = link({ job: job.id }, nameLabel(job.name, run.nameSplitter));
  anchor.className = "job";
  return anchor;
}

/**
 * What was in the way, to follow "waited … for".
 * @param {Run} run
 * @param {Wait} wait
 * @returns {Leaf[]}
 */
export function obstacle(run, wait) {
  if (wait.kind === "slot") return ["a free slot"];
  const resource = h("code", wait.resource);
  if (!wait.holder) return [resource];
  const verb =
    wait.kind === "queued" ? ", queued behind " : wait.kind === "held" ? ", kept across jobs by " : ", held by ";
  return [resource, verb, ...holder(run, wait), wait.others > 0 && ` and ${plural(wait.others, "job")} before it`];
}

/** @param {Run} run @param {Pick<Wait, "holder">} wait @returns {Leaf[]} */
export function holder(run, wait) {
  const own = run.holderOf(wait);
  const name = own ? jobLink(run, own) : h("strong", wait.holder?.job || "a job");
  if (!wait.holder || !run.isOnOtherRun(wait)) return [name, ` in ${run.partOfHolder(wait)?.label ?? "this run"}`];
  const { runId, workspace } = wait.holder;
  const checkout = workspace === run.queue.scope.workspace ? "this checkout" : h("code", workspace);
  return [name, " in ", checkout, " ", h("span.faint.unbroken", `(run ${runId})`)];
}

/** Names and values, without those that are empty. @param {[string, Child][]} entries */
export function facts(entries) {
  return h(
    "dl.facts",
    entries.map(([name, value]) => !!value && h("div", h("dt", name), h("dd", value))),
  );
}

/** @param {string} title @param {Child[]} children */
export function section(title, ...children) {
  return h("section", { "aria-label": title }, h("h3", title), ...children);
}

/** @param {string} title @param {string} tone @param {Child[]} children */
export function card(title, tone, ...children) {
  return h("section.card", { "aria-label": title, "data-tone": tone }, h("h2", title), ...children);
}

/** How far each long list has been opened, so that a refresh does not close it. @type {Map<string, number>} */
const opened = new Map();

/**
 * The first few items, and a button for more.
 * @template Item
 * @param {string} key
 * @param {Item[]} items
 * @param {(item: Item) => Child} render
 */
export function shortList(key, items, render, few = 8) {
  const list = h("ul.items", { tabindex: -1 });
  const fill = () => {
    const shown = opened.get(key) ?? few;
    const left = items.length - shown;
    const onclick = () => {
      opened.set(key, shown + MORE_AT_ONCE);
      fill();
      list.focus({ preventScroll: true });
    };
    list.replaceChildren(...items.slice(0, shown).map((item) => h("li", render(item))));
    const label = left > MORE_AT_ONCE ? `Show ${MORE_AT_ONCE} more of ${count(left)}` : `Show ${left} more`;
    if (left > 0) list.append(h("li", h("button.plain", { onclick }, label)));
  };
  fill();
  return list;
}
