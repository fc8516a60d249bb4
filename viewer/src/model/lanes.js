// Lays a run out as the rows of the timeline. Within a row, bars are in order of their start.
/** @import { Job, Wait } from "../data/documents.js" */
/** @import { Interval, Run, Work } from "./run.js" */
import { addTo, groupBy, sum } from "./collections.js";
import { criticalSteps } from "./critical-path.js";
import { TOUCH_MS, foreignHolds } from "./overlap.js";
import { isAutomatic, isGate } from "./run.js";

/**
 * @typedef {Work & {kind: "work", job: Job}
 *   | Interval & {kind: "kept", job: Job}
 *   | Interval & {kind: "wait", job: Job, wait: Wait}
 *   | Interval & {kind: "foreign", job?: undefined, wait: Wait}} Bar
 */
/**
 * @typedef {{lane: string, label: string, bars: Bar[], heading?: boolean, crowded?: boolean}} Row In a crowded row,
 * bars may overlap
 */

const MAX_HOLD_ROWS = 8;
const MAX_WAIT_ROWS = 4;

/**
 * Puts each bar in the first row that is free. Those that fit in none share one more.
 * @param {Bar[]} bars
 * @param {number} maxRows
 */
function pack(bars, maxRows) {
  /** @type {Bar[][]} */
  const rows = [];
  /** @type {number[]} */
  const ends = [];
  for (const bar of [...bars].sort((a, b) => a.start - b.start)) {
    const free = ends.findIndex((end) => end <= bar.start + TOUCH_MS);
    const index = Math.min(free < 0 ? ends.length : free, maxRows);
    if (index < maxRows) ends[index] = bar.end;
    (rows[index] ??= []).push(bar);
  }
  return rows;
}

/** @param {string} lane @param {string} label @param {Bar[]} bars @param {number} maxRows @returns {Row[]} */
function rowsOf(lane, label, bars, maxRows) {
  return pack(bars, maxRows).map((row, index) => ({
    lane,
    label: index === 0 ? label : "",
    bars: row,
    crowded: index === maxRows,
  }));
}

/** @param {string} lane @param {Row[]} rows @returns {Row[]} */
function headed(lane, rows) {
  return rows.length === 0 ? [] : [{ lane, label: lane, bars: [], heading: true }, ...rows];
}

/** @param {Run} run @param {Job} job @returns {Bar[]} */
function workBars(run, job) {
  return run.workOf(job).map((work) => ({ ...work, kind: "work", job }));
}

/** @param {Job} job @returns {(Bar & {kind: "wait"})[]} */
function waitBars(job) {
  return job.waits.flatMap((wait) =>
    wait.startedAt === null ? [] : { kind: "wait", start: wait.startedAt, end: wait.startedAt + wait.ms, job, wait },
  );
}

/** @param {Run} run @param {Job} job @returns {Bar[]} */
function holdBars(run, job) {
  const bars = workBars(run, job);
  if (job.endedAt !== null && job.releasedAt !== null)
    bars.push({ kind: "kept", start: job.endedAt, end: job.releasedAt, job });
  return bars;
}

/** @param {Run} run */
function criticalRows(run) {
  const bars = criticalSteps(run).flatMap(({ job, turn }) =>
    [...waitBars(job), ...workBars(run, job)]
      .map((bar) => ({ ...bar, start: Math.max(bar.start, turn.start), end: Math.min(bar.end, turn.end) }))
      .filter((bar) => bar.end > bar.start),
  );
  return headed("Critical path", rowsOf("Critical path", "", bars, MAX_HOLD_ROWS));
}

/**
 * CTest does not say which slot ran a job, so each attempt is drawn in the first one free.
 * @param {Run} run
 * @param {Bar[]} waits
 */
function slotRows(run, waits) {
  const work = groupBy(
    run.queue.jobs.flatMap((job) => workBars(run, job)),
    (bar) => bar.job?.kind === "service",
  );
  const lane = "Slots";
  return headed(lane, [
    ...pack(work.get(false) ?? [], Infinity).map((bars, index) => ({ lane, label: `slot ${index + 1}`, bars })),
    ...rowsOf(lane, "services", work.get(true) ?? [], Infinity),
    ...rowsOf(lane, "waiting", waits, MAX_WAIT_ROWS),
  ]);
}

/**
 * The resources that someone asked for or waited on, the costliest first.
 * @param {Run} run
 * @param {Map<string, Bar[]>} waits
 */
function resourceRows(run, waits) {
  /** @type {Map<string, Bar[]>} */
  const holds = new Map();
  for (const job of run.queue.jobs) {
    for (const claim of job.resources) {
      // A job holds both gates in one mode, so the host's lane tells it all.
      const telling = !isAutomatic(claim) && claim.name !== "workspace:gate";
      if (!telling && !waits.has(claim.name)) continue;
      for (const bar of isGate(claim) ? gateBars(run, job) : holdBars(run, job)) addTo(holds, claim.name, bar);
    }
  }
  const foreign = groupBy(foreignHolds(run), (hold) => hold.wait.resource);
  return [...new Set([...holds.keys(), ...waits.keys()])]
    .map((lane) => ({ lane, cost: sum(waits.get(lane) ?? [], (bar) => bar.end - bar.start) }))
    .sort((a, b) => b.cost - a.cost || (a.lane < b.lane ? -1 : 1))
    .flatMap(({ lane }) =>
      headed(lane, [
        ...rowsOf(
          lane,
          "other runs",
          (foreign.get(lane) ?? []).map((hold) => ({ ...hold, kind: "foreign" })),
          MAX_HOLD_ROWS,
        ),
        ...rowsOf(lane, "this run", holds.get(lane) ?? [], MAX_HOLD_ROWS),
        ...rowsOf(lane, "waiting", waits.get(lane) ?? [], MAX_WAIT_ROWS),
      ]),
    );
}

/**
 * Gates are never kept for dependents, and the evidence does not say when a service gave its gates up.
 * @param {Run} run
 * @param {Job} job
 */
function gateBars(run, job) {
  return job.kind === "service" ? [] : workBars(run, job);
}

/** @param {Run} run @returns {Row[]} */
export function timelineRows(run) {
  const waits = groupBy(run.queue.jobs.flatMap(waitBars), (bar) => (bar.wait.kind === "slot" ? "" : bar.wait.resource));
  const forSlots = waits.get("") ?? [];
  waits.delete("");
  return [...criticalRows(run), ...slotRows(run, forSlots), ...resourceRows(run, waits)];
}
