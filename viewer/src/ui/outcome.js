// The headline: how the run ended, in one sentence.
/** @import { Run } from "../model/run.js" */
import { STATES, STATE_NAMES } from "../model/states.js";
import { h, styled } from "./dom.js";
import { count, duration, plural } from "./format.js";

const VERDICTS = {
  running: "Running for",
  passed: "Passed in",
  failed: "Failed after",
  cancelled: "Cancelled after",
  unfinished: "Unfinished after",
};

/** @param {Run} run */
function seal({ status }) {
  return status === "unfinished" ? { glyph: "?", tone: "warn" } : STATES[status];
}

/** @param {Run} run */
export function pageTitle(run) {
  return `${seal(run).glyph} ${run.queue.scope.project} ${run.status} · Interlock`;
}

/** @param {Run} run */
export function outcome(run) {
  const { jobs, parts } = run.queue;
  const lost = parts.filter((part) => part.lost);
  const { glyph, tone } = seal(run);
  const tally = STATE_NAMES.map((state) => ({ ...STATES[state], size: run.byState.get(state)?.length ?? 0 })).filter(
    ({ size }) => size > 0,
  );
  const flaky = jobs.filter((job) => job.flaky).length;
  // A lost shard's jobs are unknown, so its share of the bar is that of an average shard.
  const lostJobs = Math.max(1, (lost.length * jobs.length) / Math.max(1, parts.length - lost.length));
  const words = tally.map(({ size, words }) => `${count(size)} ${words}`).join(", ");
  return [
    h(`span.seal.${tone}`, { "aria-hidden": true }, glyph),
    h(
      "div",
      h("h1", `${VERDICTS[run.status]} ${duration(run.durationMs)}`),
      h(
        "p",
        run.status === "unfinished" && "Last seen with ",
        plural(jobs.length, "job"),
        words && `: ${words}`,
        flaky > 0 && ` · ${count(flaky)} flaky`,
        lost.length > 0 &&
          h("strong.lost", ` · ${lost.length > 1 ? plural(lost.length, "shard") : lost[0].label} lost`),
      ),
    ),
    h(
      "div.tally",
      { "aria-hidden": true },
      lost.length > 0 && styled(h("span.bad"), { flexGrow: String(lostJobs) }),
      tally.map(({ tone, size }) => styled(h(`span.${tone}`), { flexGrow: String(size) })),
    ),
  ];
}
