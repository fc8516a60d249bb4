/** @import { Job } from "../data/documents.js" */
/** @import { Interval, Run } from "./run.js" */
import { sharedMs } from "./overlap.js";
import { stretchOf, workOf } from "./run.js";

/** @typedef {{job: Job, turn: Interval, runMs: number, waitMs: number}} Step */

/**
 * Divides one part of the run among the jobs of its critical path. A job may have been waiting while the one before it
 * ran, and a service runs on beside the next, so each counts only for its turn: otherwise they would exceed the whole.
 * @param {Run} run
 * @param {number} part
 * @returns {Step[]}
 */
export function criticalSteps(run, part) {
  const path = [...run.criticalPaths[part]].map((job) => ({
    job,
    work: workOf(job).filter((work) => work.part === part),
    waits: job.waits.filter((wait) => wait.part === part).flatMap(stretchOf),
  }));
  let start = run.queue.startedAt + (run.queue.parts[part]?.offsetMs ?? 0);
  return path.map(({ job, work, waits }, index) => {
    const ownEnd = (work.at(-1) ?? waits.at(-1))?.end ?? start;
    // If the next job ran again after this one, it is that attempt which lies on the path.
    const next = path[index + 1]?.work ?? [];
    const end = next.some((each) => each.start >= ownEnd) ? ownEnd : Math.min(ownEnd, next[0]?.start ?? Infinity);
    const turn = { start, end: Math.max(start, end) };
    start = turn.end;
    return { job, turn, runMs: sharedMs([turn], work), waitMs: sharedMs([turn], waits) };
  });
}

/** @param {Run} run */
export function longestPart({ queue }) {
  const lengths = queue.parts.map(({ durationMs }) => durationMs);
  return Math.max(0, lengths.indexOf(Math.max(...lengths)));
}
