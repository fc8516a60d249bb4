/** @import { Job } from "../data/documents.js" */
/** @import { Run } from "./run.js" */
import { isolationOf, ownClaims } from "./run.js";

/**
 * A test for text that holds every word of the query, in any case.
 * @param {string} query
 * @returns {(fields: () => string[]) => boolean}
 */
export function wordsMatcher(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  return (fields) => {
    if (words.length === 0) return true;
    const text = fields().join("\n").toLowerCase();
    return words.every((word) => text.includes(word));
  };
}

/**
 * A test for any of some states and marks. With none, everything passes.
 * @param {string} only Separated by commas
 * @returns {(subject: {state: string, flaky?: boolean, leaked: boolean}) => boolean}
 */
export function tagMatcher(only) {
  const wanted = new Set(only.split(","));
  return ({ state, flaky = false, leaked }) =>
    only === "" || wanted.has(state) || (flaky && wanted.has("flaky")) || (leaked && wanted.has("leaked"));
}

/**
 * A test for what belongs to the shard or rerun with this label. With none, everything passes.
 * @param {Run} run
 * @param {string} label
 * @returns {(parts: number[]) => boolean}
 */
export function partMatcher(run, label) {
  const wanted = run.queue.parts.findIndex((part) => part.label === label);
  return (parts) => wanted < 0 || parts.includes(wanted);
}

/** @param {Run} run @param {{search: string, only: string, part: string}} filter @returns {(job: Job) => boolean} */
export function jobMatcher(run, { search, only, part }) {
  const inPart = partMatcher(run, part);
  const hasWords = wordsMatcher(search);
  const hasTag = tagMatcher(only);
  return (job) =>
    inPart(job.parts) &&
    hasTag(job) &&
    hasWords(() => [
      job.id,
      job.name,
      job.reason,
      job.waitReason,
      isolationOf(job),
      ...ownClaims(job).map((claim) => claim.name),
    ]);
}
