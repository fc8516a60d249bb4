/** @import { Run } from "../model/run.js" */
/** @import { Route } from "../ui/route.js" */
import { h, refill } from "../ui/dom.js";
import { focusOpenTab } from "../ui/focus.js";
import { NOTHING, navigate } from "../ui/route.js";
import { jobDetails } from "./job.js";
import { nodeDetails } from "./node.js";
import { spanDetails } from "./span.js";

/** @param {Run} run @param {Route} route */
function contentOf(run, route) {
  const job = run.jobs.get(route.job);
  if (job) return jobDetails(run, job);
  const span = run.spans().get(route.span);
  if (span) return spanDetails(run, span);
  const node = run.nodes().get(route.node);
  if (node) return nodeDetails(run, node);
  return [h("h2", "Not in this report"), h("p", h("code", route.job || route.span || route.node))];
}

/** The chosen job, span or catalog node, beside whichever tab is open. */
export class DetailsPanel {
  element = h("aside", { id: "details", "aria-label": "Details", tabindex: -1 });
  #subject = "";
  /** @type {Run | undefined} */
  #run;
  /** What had the focus when the details were opened from outside. @type {Element | null} */
  #opener = null;

  /** @param {Run} run @param {Route} route */
  show(run, route) {
    const subject = route.job || route.span || route.node ? `${route.job} ${route.span} ${route.node}` : "";
    const changed = subject !== this.#subject;
    const hadFocus = this.element.contains(document.activeElement);
    this.element.hidden = !subject;
    if (subject && (changed || run !== this.#run)) {
      const close = h("button.close", { "aria-label": "Close details", onclick: () => navigate(NOTHING) }, "✕");
      refill(this.element, close, contentOf(run, route));
    }
    if (changed) this.element.scrollTop = 0;
    if (changed && !hadFocus) this.#opener = document.activeElement;
    if (changed && hadFocus && subject) this.element.focus({ preventScroll: true });
    if (changed && hadFocus && !subject) this.#giveBackFocus();
    this.#subject = subject;
    this.#run = run;
  }

  openOutput() {
    if (!this.element.hidden) /** @type {HTMLElement | null} */ (this.element.querySelector(".output-link"))?.click();
  }

  #giveBackFocus() {
    focusOpenTab();
    if (this.#opener instanceof HTMLAnchorElement) this.#opener.focus({ preventScroll: true });
  }
}
