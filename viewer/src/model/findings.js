// What the first screen says: why the run is red, and who kept it waiting.
/** @import { Job, Wait } from "../data/documents.js" */
/** @import { Run } from "./run.js" */
import { groupBy, sum } from "./collections.js";
import { waitsOf } from "./run.js";

/** @typedef {{job: Job, blocked: Job[]}} Cause */
/**
 * @typedef {{wait: Wait, job: Job, ms: number, others: number}} Holdup `job` waited longest, for `ms`; `others` waited
 * too
 */

/** Why a run is red although no job failed: it was cut short, or flaky jobs fail it. @param {Run} run */
function lesserCauses({ queue, byState }) {
  if (queue.status !== "failed" && queue.status !== "cancelled") return [];
  const flaky = queue.reason ? [] : queue.jobs.filter((job) => job.flaky);
  return byState.get("cancelled") ?? flaky;
}

/**
 * The jobs that the run blames, in its order, each with those that it blocked.
 * @param {Run} run
 * @returns {Cause[]}
 */
export function rootCauses(run) {
  const blockedBy = groupBy(run.byState.get("blocked") ?? [], (job) => job.rootCause);
  const causes = run.jobsOf(run.queue.rootCauses);
  return (causes.length > 0 ? causes : lesserCauses(run)).map((job) => ({ job, blocked: blockedBy.get(job.id) ?? [] }));
}

/** @param {Wait} wait */
export function obstacleKey({ resource, kind, holder, part }) {
  return `${part}\0${resource}\0${kind}\0${holder?.runId}\0${holder?.job}`;
}

/**
 * A job's waits, added up for each thing that was in its way, the longest first.
 * @param {Job} job
 * @returns {Wait[]}
 */
export function waitsByObstacle(job) {
  const all = waitsOf(job);
  if (all.length < 2) return all;
  return [...groupBy(all, obstacleKey).values()]
    .map((waits) => ({ ...waits[0], ms: sum(waits, (wait) => wait.ms) }))
    .sort((a, b) => b.ms - a.ms);
}

/**
 * One entry for each resource and holder, the longest first. Waits for a slot have no holder and come last.
 * @param {Run} run
 * @returns {Holdup[]}
 */
export function holdups(run) {
  /** @type {Map<string, Holdup>} */
  const found = new Map();
  for (const job of run.queue.jobs) {
    for (const wait of waitsByObstacle(job)) {
      const key = obstacleKey(wait);
      const known = found.get(key);
      const longest = known && known.ms >= wait.ms ? known : { wait, job, ms: wait.ms };
      found.set(key, { ...longest, others: known ? known.others + 1 : 0 });
    }
  }
  return [...found.values()].sort(
    (a, b) => Number(a.wait.kind === "slot") - Number(b.wait.kind === "slot") || b.ms - a.ms,
  );
}
