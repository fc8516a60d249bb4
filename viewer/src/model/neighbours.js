// The part of the prerequisite graph that lies around one job.
/** @import { Job } from "../data/documents.js" */
/** @import { Run } from "./run.js" */
import { STATE_NAMES } from "./states.js";

const MAX_EACH_WAY = 10;

/**
 * The nearest jobs in one direction, troubled ones first.
 * @param {Job} start
 * @param {(job: Job) => string[]} linksOf IDs of jobs or adopting suites. Each is followed once
 * @param {(ids: string[]) => Job[]} follow
 */
function nearest(start, linksOf, follow) {
  const reached = new Set([start]);
  const followed = new Set();
  for (const job of reached) {
    const links = linksOf(job).filter((id) => !followed.has(id));
    for (const id of links) followed.add(id);
    const ranked = follow(links).sort((a, b) => STATE_NAMES.indexOf(a.state) - STATE_NAMES.indexOf(b.state));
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
  const earlierIds = (/** @type {Job} */ each) => [...each.dependsOn, ...each.after];
  const ownIds = (/** @type {Job} */ each) => [each.id, ...each.suites];
  const jobsOf = (/** @type {string[]} */ ids) => run.jobsOf(run.expandSuites(ids));
  const leaders = (/** @type {Job} */ each) => jobsOf(earlierIds(each));
  const before = nearest(job, earlierIds, jobsOf);
  const after = nearest(job, ownIds, (ids) => run.followersOf(ids));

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
      .map((leader) => ({
        from: jobs.indexOf(leader),
        to,
        mustPass: ownIds(leader).some((id) => each.dependsOn.includes(id)),
      })),
  );
  return { jobs, edges, hiddenBefore: before.hidden, hiddenAfter: after.hidden };
}
