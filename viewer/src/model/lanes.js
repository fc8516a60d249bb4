// Lays a run out as the rows of the timeline. Within a row, bars are in order of their start.
/** @import { Job, Wait } from "../data/documents.js" */
/** @import { Interval, Run, Work } from "./run.js" */
import { addTo, groupBy, sum } from "./collections.js";
import { criticalSteps } from "./critical-path.js";
import { TOUCH_MS, foreignHolds } from "./overlap.js";
import { isAutomatic, isGate, stretchOf, waitsOf, workOf } from "./run.js";
import { isFailure } from "./states.js";

/**
 * @typedef {Work & {kind: "work", job: Job}
 *   | Interval & {kind: "kept", job: Job, part: number}
 *   | Interval & {kind: "wait", job: Job, wait: Wait, part: number}
 *   | Interval & {kind: "foreign", job?: undefined, wait: Wait, part: number}} Bar
 */
/**
 * @typedef {object} Row
 * @property {string} lane
 * @property {string} label
 * @property {Bar[]} bars
 * @property {boolean} [heading]
 * @property {boolean} [crowded] Its bars may overlap
 * @property {boolean} [flagged] A bar too short for its name has it alongside
 * @property {number} [part] The shard or rerun that it belongs to
 * @property {boolean} [opensPart] It is the heading of that part
 */
/** @typedef {{run: Run, part: number, jobs: Job[]}} Scope One shard or rerun, or else the whole run */

const MAX_FAILURE_ROWS = 3;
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

/** @param {Scope} scope @param {Job} job @returns {Bar[]} */
function workBars({ part }, job) {
  return workOf(job).flatMap((work) => (work.part === part ? { ...work, kind: "work", job } : []));
}

/** @param {Scope} scope @param {Job} job @param {Wait[]} waits @returns {(Bar & {kind: "wait"})[]} */
function waitBars({ part }, job, waits) {
  return waits
    .filter((wait) => wait.part === part)
    .flatMap((wait) => stretchOf(wait).map((stretch) => ({ ...stretch, kind: "wait", job, wait, part })));
}

/** @param {Scope} scope @param {Job} job @returns {Bar[]} */
function holdBars(scope, job) {
  const bars = workBars(scope, job);
  if (job.endedAt !== null && job.releasedAt !== null)
    bars.push({ kind: "kept", start: job.endedAt, end: job.releasedAt, job, part: scope.part });
  return bars;
}

/** Every failed attempt once more, where it cannot be missed. @param {Run} run */
function failureRows(run) {
  /** @type {Bar[]} */
  const bars = run.queue.jobs.flatMap((job) =>
    workOf(job).flatMap((work) => (isFailure(work.state) ? { ...work, kind: "work", job } : [])),
  );
  return headed(
    "Failures",
    rowsOf("Failures", "", bars, MAX_FAILURE_ROWS).map((row) => ({ ...row, flagged: true })),
  );
}

/** @param {Scope} scope */
function criticalRows(scope) {
  const bars = criticalSteps(scope.run, scope.part).flatMap(({ job, turn }) =>
    [...waitBars(scope, job, job.waits), ...workBars(scope, job)]
      .map((bar) => ({ ...bar, start: Math.max(bar.start, turn.start), end: Math.min(bar.end, turn.end) }))
      .filter((bar) => bar.end > bar.start),
  );
  return rowsOf("Critical path", scope.run.isMerged ? "critical path" : "", bars, MAX_HOLD_ROWS);
}

/**
 * CTest does not say which slot ran a job, so each attempt is drawn in the first one free.
 * @param {Scope} scope
 * @param {Bar[]} waits
 */
function slotRows(scope, waits) {
  const work = groupBy(
    scope.jobs.flatMap((job) => workBars(scope, job)),
    (bar) => bar.job?.kind === "service",
  );
  const lane = "Slots";
  return [
    ...pack(work.get(false) ?? [], Infinity).map((bars, index) => ({ lane, label: `slot ${index + 1}`, bars })),
    ...rowsOf(lane, "services", work.get(true) ?? [], Infinity),
    ...rowsOf(lane, "waiting", waits, MAX_WAIT_ROWS),
  ];
}

/**
 * The resources that someone asked for or waited on, the costliest first.
 * @param {Scope} scope
 * @param {Map<string, Bar[]>} waits
 */
function resourceRows(scope, waits) {
  const { run, part } = scope;
  /** @type {Map<string, Bar[]>} */
  const holds = new Map();
  for (const job of scope.jobs) {
    for (const claim of job.resources) {
      // A job holds both gates in one mode, so the host's lane tells it all.
      const telling = !isAutomatic(claim) && claim.name !== "workspace:gate";
      if (!telling && !waits.has(claim.name)) continue;
      for (const bar of isGate(claim) ? gateBars(scope, job) : holdBars(scope, job)) addTo(holds, claim.name, bar);
    }
  }
  /** @type {(Bar & {kind: "foreign"})[]} */
  const foreign = foreignHolds(run).flatMap((hold) => (hold.part === part ? { ...hold, kind: "foreign" } : []));
  const foreignByResource = groupBy(foreign, (bar) => bar.wait.resource);
  const foreignRows = (/** @type {string} */ lane) =>
    [...groupBy(foreignByResource.get(lane) ?? [], (bar) => run.partOfHolder(bar.wait)?.label ?? "other runs")].flatMap(
      ([label, bars]) => rowsOf(lane, label, bars, MAX_HOLD_ROWS),
    );
  return [...new Set([...holds.keys(), ...waits.keys()])]
    .map((lane) => ({ lane, cost: sum(waits.get(lane) ?? [], (bar) => bar.end - bar.start) }))
    .sort((a, b) => b.cost - a.cost || (a.lane < b.lane ? -1 : 1))
    .flatMap(({ lane }) =>
      headed(lane, [
        ...foreignRows(lane),
        ...rowsOf(lane, run.queue.parts[part]?.label ?? "this run", holds.get(lane) ?? [], MAX_HOLD_ROWS),
        ...rowsOf(lane, "waiting", waits.get(lane) ?? [], MAX_WAIT_ROWS),
      ]),
    );
}

/**
 * Gates are never kept for dependents, and the evidence does not say when a service gave its gates up.
 * @param {Scope} scope
 * @param {Job} job
 */
function gateBars(scope, job) {
  return job.kind === "service" ? [] : workBars(scope, job);
}

/** @param {Scope} scope @returns {Row[]} */
function scopeRows(scope) {
  const { run, part, jobs } = scope;
  const waits = groupBy(
    jobs.flatMap((job) => waitBars(scope, job, waitsOf(job))),
    (bar) => (bar.wait.kind === "slot" ? "" : bar.wait.resource),
  );
  const [critical, slots] = [criticalRows(scope), slotRows(scope, waits.get("") ?? [])];
  waits.delete("");
  const resources = resourceRows(scope, waits);
  if (!run.isMerged) return [...headed("Critical path", critical), ...headed("Slots", slots), ...resources];
  const { label } = run.queue.parts[part];
  const lanes = [...critical, ...slots, ...resources].map((row) => ({ ...row, part, lane: `${label} ${row.lane}` }));
  return [{ lane: label, label, bars: [], heading: true, part, opensPart: true }, ...lanes];
}

/** @param {Run} run @returns {Row[]} */
export function timelineRows(run) {
  /** @type {Map<number, Job[]>} */
  const jobsByPart = new Map();
  for (const job of run.queue.jobs) for (const part of job.parts) addTo(jobsByPart, part, job);
  return [
    ...failureRows(run),
    ...run.criticalPaths.flatMap((_, part) => scopeRows({ run, part, jobs: jobsByPart.get(part) ?? [] })),
  ];
}
