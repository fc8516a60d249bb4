// The headline: how the run ended, in one sentence.
/** @import { Run } from "../model/run.js" */
import { STATES, STATE_NAMES } from "../model/states.js";
import { h, styled } from "./dom.js";
import { count, duration, plural } from "./format.js";

const VERDICTS = { running: "Running for", passed: "Passed in", failed: "Failed after", cancelled: "Cancelled after" };

/** @param {Run} run */
export function pageTitle({ queue }) {
  return `${STATES[queue.status].glyph} ${queue.scope.project} ${queue.status} · Interlock`;
}

/** @param {Run} run */
export function outcome(run) {
  const { status, startedAt, jobs } = run.queue;
  const tally = STATE_NAMES.map((state) => ({ ...STATES[state], size: run.byState.get(state)?.length ?? 0 })).filter(
    ({ size }) => size > 0,
  );
  const flaky = jobs.filter((job) => job.flaky).length;
  const words = tally.map(({ size, words }) => `${count(size)} ${words}`).join(", ");
  return [
    h(`span.seal.${STATES[status].tone}`, { "aria-hidden": true }, STATES[status].glyph),
    h(
      "div",
      h("h1", `${VERDICTS[status]} ${duration(run.end - startedAt)}`),
      h("p", plural(jobs.length, "job"), words && `: ${words}`, flaky > 0 && ` (${count(flaky)} flaky)`),
    ),
    h(
      "div.tally",
      { "aria-hidden": true },
      tally.map(({ tone, size }) => styled(h(`span.${tone}`), { flexGrow: String(size) })),
    ),
  ];
}
