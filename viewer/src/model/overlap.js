/** @import { Job, Wait } from "../data/documents.js" */
/** @import { Interval, Run, Work } from "./run.js" */
import { groupBy, sum } from "./collections.js";
import { obstacleKey } from "./findings.js";
import { workOf } from "./run.js";

/** @typedef {Interval & {wait: Wait, part: number}} ForeignHold */

/** Times are rounded to the microsecond, so intervals that share less than this only touch. */
export const TOUCH_MS = 0.005;

/** @param {Interval[]} these @param {Interval[]} those */
export function sharedMs(these, those) {
  const shared = sum(these, (a) => sum(those, (b) => Math.max(0, Math.min(a.end, b.end) - Math.max(a.start, b.start))));
  return shared > TOUCH_MS ? shared : 0;
}

/** What other runs and shards held. A hold is known only while a job waited on it. @param {Run} run */
export function foreignHolds(run) {
  const isForeign = (/** @type {Wait} */ { holder, part }) =>
    holder !== null && holder.runId !== (run.queue.parts[part] ?? run.queue).runId;
  const waits = run.queue.jobs.flatMap((job) => job.waits.filter((wait) => isForeign(wait) && wait.kind !== "queued"));
  /** @type {ForeignHold[]} */
  const holds = [];
  for (const alike of groupBy(waits, obstacleKey).values()) {
    /** @type {ForeignHold | undefined} */
    let hold;
    for (const wait of alike.sort((a, b) => (a.startedAt ?? 0) - (b.startedAt ?? 0))) {
      if (wait.startedAt === null) continue;
      const end = wait.startedAt + wait.ms;
      if (hold && wait.startedAt <= hold.end + TOUCH_MS) hold.end = Math.max(hold.end, end);
      else holds.push((hold = { start: wait.startedAt, end, wait, part: wait.part }));
    }
  }
  return holds;
}

/**
 * How long some work shared with other stretches. Only those of its own shard or rerun count.
 * @param {Work[]} work
 * @param {(Interval & {part: number})[]} others
 */
export function timeBeside(work, others) {
  return sum(work, (own) =>
    sharedMs(
      [own],
      others.filter(({ part }) => part === own.part),
    ),
  );
}

/**
 * All that is known to have run or been held while `job` ran, the longest overlap first.
 * @param {Run} run
 * @param {Job} job
 */
export function overlapping(run, job) {
  const work = workOf(job);
  /** @template {{ms: number}} Entry @param {Entry[]} entries */
  const ranked = (entries) => entries.filter(({ ms }) => ms > 0).sort((a, b) => b.ms - a.ms);
  return {
    jobs: ranked(
      run.queue.jobs.map((other) => ({ job: other, ms: other === job ? 0 : timeBeside(work, workOf(other)) })),
    ),
    holds: ranked(foreignHolds(run).map((hold) => ({ wait: hold.wait, ms: timeBeside(work, [hold]) }))),
  };
}
