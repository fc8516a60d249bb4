// The run's events, with a gap wherever some were left out.
/** @import { Job, Queue, Transition } from "../data/documents.js" */

/** @typedef {{omitted: number, start: number, end: number}} Gap */

const MOST_EVENTS = 10000;

/** @param {Queue} queue @returns {(Transition | Gap)[]} */
export function transitionsWithGaps({ events, omittedEvents, startedAt, generatedAt }) {
  /** @type {(Transition | Gap)[]} */
  const entries = [];
  let unplaced = omittedEvents;
  events.forEach((event, index) => {
    const previous = events[index - 1];
    const omitted = Math.min(unplaced, event.sequence - (previous?.sequence ?? 0) - 1);
    if (omitted > 0) {
      entries.push({ omitted, start: previous?.at ?? startedAt, end: event.at });
      unplaced -= omitted;
    }
    entries.push(event);
  });
  if (unplaced > 0) entries.push({ omitted: unplaced, start: events.at(-1)?.at ?? startedAt, end: generatedAt });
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
  const own = queue.events.filter((event) => event.job === job.id);
  // Abridging leaves out all of a job's events or none.
  if (queue.abridged && own.length > 0 && queue.events.length < MOST_EVENTS) return own;
  return transitionsWithGaps(queue).filter((entry) =>
    "omitted" in entry ? first <= entry.end && last >= entry.start : entry.job === job.id,
  );
}
