// The part of the prerequisite graph that lies around one job.
/** @import { Job } from "../data/documents.js" */
/** @import { Run } from "./run.js" */
import { STATE_NAMES } from "./states.js";

const MAX_EACH_WAY = 10;

/**
 * The nearest jobs in one direction, troubled ones first.
 * @param {Job} start
 * @param {(job: Job) => Job[]} next
 */
function nearest(start, next) {
  const reached = new Set([start]);
  for (const job of reached) {
    const ranked = [...next(job)].sort((a, b) => STATE_NAMES.indexOf(a.state) - STATE_NAMES.indexOf(b.state));
    for (const other of ranked) reached.add(other);
  }
  const all = [...reached].slice(1);
  return { shown: all.slice(0, MAX_EACH_WAY), hidden: Math.max(0, all.length - MAX_EACH_WAY) };
}

/**
 * Jobs in an order they could run in, and the edges between them as indexes.
 * @param {Run} run
 * @param {Job} job
 */
export function neighbourhood(run, job) {
  const leaders = (/** @type {Job} */ each) => run.jobsOf([...new Set([...each.dependsOn, ...each.after])]);
  const before = nearest(job, leaders);
  const after = nearest(job, (each) => run.followers().get(each.id) ?? []);

  const unplaced = new Set([job, ...before.shown, ...after.shown]);
  /** @type {Job[]} */
  const jobs = [];
  const place = (/** @type {Job} */ each) => {
    if (!unplaced.delete(each)) return;
    leaders(each).forEach(place);
    jobs.push(each);
  };
  [job, ...after.shown].forEach(place);

  const edges = jobs.flatMap((each, to) =>
    leaders(each)
      .filter((leader) => jobs.includes(leader))
      .map((leader) => ({ from: jobs.indexOf(leader), to, mustPass: each.dependsOn.includes(leader.id) })),
  );
  return { jobs, edges, hiddenBefore: before.hidden, hiddenAfter: after.hidden };
}
