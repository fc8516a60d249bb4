// The run's events, with a gap wherever some were left out.
/** @import { Job, Queue, Transition } from "../data/documents.js" */

/** @typedef {{omitted: number, start: number, end: number}} Gap */

/** @param {Queue} queue @returns {(Transition | Gap)[]} */
export function transitionsWithGaps({ events, omittedEvents, startedAt, generatedAt }) {
  /** @type {(Transition | Gap)[]} */
  const entries = [];
  let unplaced = omittedEvents;
  events.forEach((event, index) => {
    const previous = events[index - 1];
    const omitted = previous ? Math.min(unplaced, event.sequence - previous.sequence - 1) : 0;
    if (omitted > 0) {
      entries.push({ omitted, start: previous.at, end: event.at });
      unplaced -= omitted;
    }
    entries.push(event);
  });
  if (unplaced > 0) entries.push({ omitted: unplaced, start: startedAt, end: generatedAt });
  return entries;
}

/**
 * A job's own events, and each gap that may hide one.
 * @param {Queue} queue
 * @param {Job} job
 */
export function transitionsOf(queue, job) {
  const first = job.queuedAt ?? job.startedAt ?? job.endedAt ?? -Infinity;
  const last = job.endedAt ?? Infinity;
  return transitionsWithGaps(queue).filter((entry) =>
    "omitted" in entry ? first <= entry.end && last >= entry.start : entry.job === job.id,
  );
}
