/** @import { Job } from "../data/documents.js" */
/** @import { Interval, Run } from "./run.js" */
import { sharedMs } from "./overlap.js";

/** @typedef {{job: Job, turn: Interval, runMs: number, waitMs: number}} Step */

/**
 * Divides the run among the jobs of its critical path. A job may have been waiting while the one before it ran, and a
 * service runs on beside the next, so each counts only for its turn: otherwise the parts would exceed the whole.
 * @param {Run} run
 * @returns {Step[]}
 */
export function criticalSteps(run) {
  const path = [...run.critical];
  let start = run.queue.startedAt;
  return path.map((job, index) => {
    const end = Math.min(job.endedAt ?? run.end, path[index + 1]?.startedAt ?? Infinity);
    const turn = { start, end: Math.max(start, end) };
    start = turn.end;
    const work = job.startedAt === null ? [] : [{ start: job.startedAt, end }];
    const waits = job.waits.flatMap(({ startedAt, ms }) =>
      startedAt === null ? [] : { start: startedAt, end: startedAt + ms },
    );
    return { job, turn, runMs: Math.min(job.runMs, sharedMs([turn], work)), waitMs: sharedMs([turn], waits) };
  });
}
