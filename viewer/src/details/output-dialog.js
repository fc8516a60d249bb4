/** @import { Run } from "../model/run.js" */
/** @import { Route } from "../ui/route.js" */
import { CAN_FETCH, addressOf } from "../data/address.js";
import { h, refill } from "../ui/dom.js";
import { duration } from "../ui/format.js";
import { OutputText } from "../ui/output.js";
import { attemptName } from "../ui/parts.js";
import { navigate } from "../ui/route.js";
import { attemptBadge } from "../ui/widgets.js";

/** One attempt's output at the window's full width, with a switch to the job's other attempts. */
export class OutputDialog {
  #head = h("div.output-head");
  #output = new OutputText(Infinity);
  element = /** @type {HTMLDialogElement} */ (
    h("dialog.wide", { "aria-label": "Output" }, this.#head, this.#output.element)
  );

  constructor() {
    this.element.addEventListener("cancel", (event) => {
      event.preventDefault();
      navigate({ log: "" });
    });
    this.element.addEventListener("close", () => this.element.open || navigate({ log: "" }, "replace"));
  }

  /** @param {Run} run @param {Route} route */
  async show(run, route) {
    // Only a log that the run names is ever asked for, whatever the address says.
    const found = CAN_FETCH && route.log !== "" && run.attemptsByLog().get(route.log);
    if (!found) return this.element.close();
    const { job, attempt: shown } = found;
    const attempts = job.history
      .filter(({ log }) => log)
      .map((attempt) =>
        h(
          "button",
          { "aria-pressed": attempt === shown, onclick: () => navigate({ log: attempt.log }, "replace") },
          `${attemptName(run, attempt)} `,
          attemptBadge(attempt),
        ),
      );
    refill(
      this.#head,
      h("button.close", { "aria-label": "Close output", onclick: () => navigate({ log: "" }) }, "✕"),
      h("h2", job.name),
      h(
        "div.lead",
        attempts.length > 1 ? h("div.switch", attempts) : attemptBadge(shown),
        h("span.soft", duration(shown.ms)),
        h("a", { href: addressOf(shown.log, run.queue.runId) }, shown.log),
      ),
    );
    const opening = !this.element.open;
    if (opening) this.element.showModal();
    await this.#output.show(run, shown);
    if (opening) this.#output.box.focus();
  }
}
