/** @import { Claim, Job, Queue, Span, Trace, Wait } from "../data/documents.js" */
/** @import { State } from "./states.js" */
import { addTo, groupBy, lazy } from "./collections.js";
import { stateOfSpan } from "./states.js";

/** @typedef {{start: number, end: number}} Interval */
/** @typedef {Interval & {state: State, attempt: number}} Work `attempt` is 0 where it stands for all of them */

const AUTOMATIC_ORIGINS = ["same-test", "same-project", "test-order", "machine-jobs"];

/** @param {{traceId: string | null, spanId: string}} span */
export function spanKey({ traceId, spanId }) {
  return `${traceId}-${spanId}`;
}

/** @param {Claim} claim */
export function isGate({ origin }) {
  return origin === "gate" || origin === "project-gate";
}

/** Whether nearly every job has this claim, without asking. @param {Claim} claim */
export function isAutomatic(claim) {
  return AUTOMATIC_ORIGINS.includes(claim.origin) || (isGate(claim) && claim.mode === "shared");
}

/** The claims that set a job apart. Its gates are better told as "runs alone". @param {Job} job */
export function ownClaims(job) {
  return job.resources.filter((claim) => claim.origin !== "gate" && !isAutomatic(claim));
}

/**
 * What became of a job's isolation, in the words of its mark. Empty if it had none.
 * @param {Job} job
 * @returns {"isolated" | "takes turns" | ""}
 */
export function isolationOf(job) {
  if (job.sandbox) return "isolated";
  return job.resources.some(({ origin }) => origin === "sandbox") ? "takes turns" : "";
}

/** A queue snapshot and a trace, with their indexes. All that the first screen can do without is put off. */
export class Run {
  /**
   * @param {Queue} queue
   * @param {() => Trace} trace
   * @param {string} importedFrom The trace's file, if not the page's own
   * @param {boolean} live Whether the run is known to be alive. A snapshot alone cannot show that
   */
  constructor(queue, trace, importedFrom = "", live = false) {
    this.queue = queue;
    this.trace = trace;
    this.importedFrom = importedFrom;
    this.live = live;
    /** @type {Queue["status"] | "unfinished"} */
    this.status = queue.status === "running" && !live ? "unfinished" : queue.status;
    this.end = queue.endedAt ?? queue.generatedAt;
    this.jobs = new Map(queue.jobs.map((job) => [job.id, job]));
    this.byState = groupBy(queue.jobs, (job) => job.state);
    this.critical = new Set(this.jobsOf(queue.criticalPath));
    this.jobsByName = lazy(() => groupBy(queue.jobs, (job) => job.name));
    this.jobsBySandbox = lazy(() => groupBy(queue.jobs, (job) => job.sandbox?.id));
    this.spans = lazy(() => new Map(trace().spans.map((span) => [spanKey(span), span])));
    this.nodes = lazy(() => new Map(trace().catalog.nodes.map((node) => [node.id, node])));
    this.edgesFrom = lazy(() => groupBy(trace().catalog.edges, (edge) => edge.from));
    this.edgesTo = lazy(() => groupBy(trace().catalog.edges, (edge) => edge.to));
    this.followers = lazy(() => {
      /** @type {Map<string, Job[]>} */
      const followers = new Map();
      for (const job of queue.jobs)
        for (const id of new Set([...job.dependsOn, ...job.after])) addTo(followers, id, job);
      return followers;
    });
  }

  /** @param {string[]} ids */
  jobsOf(ids) {
    return ids.flatMap((id) => this.jobs.get(id) ?? []);
  }

  /** The other jobs in a job's sandbox. @param {Job} job */
  matesOf(job) {
    const together = job.sandbox && this.jobsBySandbox().get(job.sandbox.id);
    return together?.filter((other) => other !== job) ?? [];
  }

  /**
   * One entry an attempt: its span, if the trace has one with exactly this run's trace ID and that span ID.
   * @param {Job} job
   */
  spansOf(job) {
    return job.spanIds.map((spanId) => this.spans().get(spanKey({ traceId: this.queue.traceId, spanId })));
  }

  /** @param {Span} span */
  jobOfSpan(span) {
    const job = this.jobs.get(span.jobId);
    return job && this.spansOf(job).includes(span) ? job : undefined;
  }

  /**
   * When a job ran. Only spans tell several attempts apart.
   * @param {Job} job
   * @returns {Work[]}
   */
  workOf(job) {
    if (job.startedAt === null) return [];
    const unfinished = job.state === "running" || job.endedAt === null;
    const attempts = job.spanIds.length < 2 ? [] : this.spansOf(job).map((span) => span && workOfSpan(span));
    if (!unfinished && attempts.length > 0 && attempts.every((work) => !!work)) return attempts;
    return [
      { start: job.startedAt, end: unfinished ? this.end : (job.endedAt ?? this.end), state: job.state, attempt: 0 },
    ];
  }

  /** @param {Pick<Wait, "holder">} wait */
  isOnOtherRun({ holder }) {
    return holder !== null && holder.runId !== this.queue.runId;
  }

  /** The job in the way, if it belongs to this run and its name leaves no doubt. @param {Pick<Wait, "holder">} wait */
  holderOf(wait) {
    const named = wait.holder && !this.isOnOtherRun(wait) ? this.jobsByName().get(wait.holder.job) : undefined;
    return named?.length === 1 ? named[0] : undefined;
  }
}

/** @param {Span} span @returns {Work | undefined} */
function workOfSpan(span) {
  if (span.startedAt === null || span.endedAt === null) return undefined;
  return { start: span.startedAt, end: span.endedAt, state: stateOfSpan(span), attempt: span.attempt };
}
