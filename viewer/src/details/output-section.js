/** @import { Attempt } from "../data/documents.js" */
/** @import { Run } from "../model/run.js" */
import { CAN_FETCH } from "../data/address.js";
import { h } from "../ui/dom.js";
import { OutputText, outputLink } from "../ui/output.js";
import { section } from "../ui/widgets.js";

const LAST_LINES = 12;

// There is one, so that a live run's refreshes do not blank it.
const lastLines = new OutputText(LAST_LINES);

/**
 * The last lines of an attempt's output, or from disk a link to it.
 * @param {Run} run
 * @param {Attempt | undefined} attempt
 * @param {string} which Names the attempt, if the job has several
 */
export function outputSection(run, attempt, which = "") {
  if (attempt?.silent) return section("Output", h("p.lead", "It printed nothing.", which && h("span.soft", which)));
  if (!attempt?.log) return undefined;
  if (CAN_FETCH) lastLines.show(run, attempt);
  return section(
    "Output",
    CAN_FETCH && lastLines.element,
    h("p.lead", outputLink(run, attempt, CAN_FETCH ? "Show all output" : attempt.log), which && h("span.soft", which)),
  );
}
