// Merged runs have the clocks of several hosts, and idle time between them. The page uses one clock for them all.
/** @import { Job, Queue } from "./documents.js" */

/**
 * Where a time by the clock of one part lies on the page's.
 * @param {Queue} queue
 * @param {number} part
 * @param {number} time
 */
export function onAxis({ parts, startedAt }, part, time) {
  const own = parts[part];
  return own?.startedAt ? startedAt + own.offsetMs + (time - own.startedAt) : time;
}

/** @param {Queue} queue @param {Job} job */
function moveJob(queue, job) {
  const moved = (/** @type {number} */ part, /** @type {number | null} */ time) => time && onAxis(queue, part, time);
  for (const attempt of job.history) attempt.startedAt = onAxis(queue, attempt.part, attempt.startedAt);
  for (const wait of [...job.waits, ...job.heldBack]) {
    wait.startedAt = moved(wait.part, wait.startedAt);
    wait.endedAt = moved(wait.part, wait.endedAt);
  }
  if (job.parts.length === 1) {
    for (const key of /** @type {const} */ (["queuedAt", "startedAt", "endedAt", "releasedAt"]))
      job[key] = moved(job.parts[0], job[key]);
    return;
  }
  // These do not say whose clock they are by, but the attempts do.
  const attempted = job.history.length > 0;
  job.startedAt &&= Math.min(...job.history.map(({ startedAt }) => startedAt));
  job.endedAt = attempted ? Math.max(...job.history.map(({ startedAt, ms }) => startedAt + ms)) : null;
  job.queuedAt &&= job.waits[0]?.startedAt ?? job.startedAt;
  job.releasedAt = null;
}

/** Moves the times of a merged queue's jobs and events. Its parts keep their own. @param {Queue} queue */
export function moveToOneAxis(queue) {
  if (queue.parts.length === 0) return;
  for (const job of queue.jobs) moveJob(queue, job);
  for (const event of queue.events) event.at = onAxis(queue, event.part, event.at);
  // A gap is found by the file's own order.
  if (queue.omittedEvents === 0) queue.events.sort((a, b) => a.at - b.at);
}
