/** @import { Attempt, Claim, Job, Queue, Span, Trace, Wait } from "../data/documents.js" */
/** @import { State } from "./states.js" */
import { onAxis } from "../data/one-axis.js";
import { addTo, groupBy, lazy, sum } from "./collections.js";
import { nameSplitter } from "./names.js";
import { stateOfAttempt } from "./states.js";

/** @typedef {{start: number, end: number}} Interval */
/** @typedef {Interval & {state: State, attempt: number, part: number}} Work */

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

/** Its waits for leases, and the times that CTest held it back behind a job of its own run. @param {Job} job */
export function waitsOf({ waits, heldBack }) {
  return heldBack.length === 0 ? waits : [...heldBack, ...waits];
}

/** Several resources may have held a job back at once, and that time counts once. @param {Job} job */
export function waitedMs({ queueMs, heldBack }) {
  if (heldBack.length === 0) return queueMs;
  const { start, end } = hull(heldBack.flatMap(stretchOf));
  return (
    queueMs +
    Math.min(
      end - start,
      sum(heldBack, ({ ms }) => ms),
    )
  );
}

/** From the first start to the last end. @param {Interval[]} intervals @returns {Interval} */
export function hull(intervals) {
  return { start: Math.min(...intervals.map(({ start }) => start)), end: Math.max(...intervals.map(({ end }) => end)) };
}

/** @param {Wait} wait @returns {Interval[]} */
export function stretchOf({ startedAt, endedAt, ms }) {
  return startedAt === null ? [] : [{ start: startedAt, end: endedAt ?? startedAt + ms }];
}

/** One stretch for each attempt whose program started. @param {Job} job @returns {Work[]} */
export function workOf(job) {
  return job.history
    .filter(({ state }) => state !== "errored")
    .map((each) => {
      const { startedAt, ms, attempt, part } = each;
      return { start: startedAt, end: startedAt + ms, state: stateOfAttempt(each), attempt, part };
    });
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
    this.durationMs = queue.durationMs ?? (queue.endedAt ?? queue.generatedAt) - queue.startedAt;
    this.end = queue.startedAt + this.durationMs;
    this.isMerged = queue.parts.length > 0;
    this.hasShards = queue.parts.some(({ shard }) => shard);
    this.jobs = new Map(queue.jobs.map((job) => [job.id, job]));
    this.byState = groupBy(queue.jobs, (job) => job.state);
    /** One for each part. A run that was not merged counts as part 0. */
    this.criticalPaths = (this.isMerged ? queue.parts : [queue]).map((part) => new Set(this.jobsOf(part.criticalPath)));
    this.longestName = queue.jobs.reduce((longest, { name }) => Math.max(longest, name.length), 0);
    this.nameSplitter = lazy(() => nameSplitter(queue.jobs.map(({ name }) => name)));
    this.attemptsByLog = lazy(
      () => new Map(queue.jobs.flatMap((job) => job.history.map((attempt) => [attempt.log, { job, attempt }]))),
    );
    this.jobsByName = lazy(() => groupBy(queue.jobs, (job) => job.name));
    this.jobsBySandbox = lazy(() => groupBy(queue.jobs, (job) => job.sandbox?.id));
    this.spans = lazy(() => new Map(trace().spans.map((span) => [spanKey(span), span])));
    this.nodes = lazy(() => new Map(trace().catalog.nodes.map((node) => [node.id, node])));
    this.nodeNameSplitter = lazy(() => nameSplitter(trace().catalog.nodes.map(({ name }) => name)));
    this.edgesFrom = lazy(() => groupBy(trace().catalog.edges, (edge) => edge.from));
    this.edgesTo = lazy(() => groupBy(trace().catalog.edges, (edge) => edge.to));
    this.members = lazy(() => {
      /** @type {Map<string, Job[]>} */
      const members = new Map();
      for (const job of queue.jobs) for (const id of job.suites) addTo(members, id, job);
      return members;
    });
    /** By the ID of a job or of an adopting suite. */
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

  /** The IDs, with each adopting suite's replaced by those of its jobs. @param {string[]} ids */
  expandSuites(ids) {
    return [
      ...new Set(
        ids.flatMap(
          (id) =>
            this.members()
              .get(id)
              ?.map((member) => member.id) ?? id,
        ),
      ),
    ];
  }

  /** The jobs that come after any of these jobs or adopting suites. @param {string[]} ids */
  followersOf(ids) {
    return [...new Set(ids.flatMap((id) => this.followers().get(id) ?? []))];
  }

  /** The other jobs in a job's sandbox. @param {Job} job */
  matesOf(job) {
    const together = job.sandbox && this.jobsBySandbox().get(job.sandbox.id);
    return together?.filter((other) => other !== job) ?? [];
  }

  /**
   * The attempt's span, if the trace has one with exactly this run's trace ID and that span ID.
   * @param {Attempt} attempt
   */
  spanOf({ spanId }) {
    return this.spans().get(spanKey({ traceId: this.queue.traceId, spanId }));
  }

  /** @param {Span} span */
  attemptOf(span) {
    return this.jobs.get(span.jobId)?.history.find((attempt) => this.spanOf(attempt) === span);
  }

  /** @param {Span} span */
  jobOfSpan(span) {
    return this.attemptOf(span) && this.jobs.get(span.jobId);
  }

  /** How long after the run's start a span began. @param {Span} span */
  offsetOf({ part, startedAt }) {
    return startedAt === null ? null : onAxis(this.queue, part, startedAt) - this.queue.startedAt;
  }

  /** The shard or rerun that a holder belongs to. @param {Pick<Wait, "holder">} wait */
  partOfHolder({ holder }) {
    return this.queue.parts.find(({ runId }) => runId === holder?.runId);
  }

  /** @param {Pick<Wait, "holder">} wait */
  isOnOtherRun(wait) {
    return wait.holder !== null && wait.holder.runId !== this.queue.runId && !this.partOfHolder(wait);
  }

  /** The job in the way, if it belongs to this run and its name leaves no doubt. @param {Pick<Wait, "holder">} wait */
  holderOf(wait) {
    const named = wait.holder && !this.isOnOtherRun(wait) ? this.jobsByName().get(wait.holder.job) : undefined;
    return named?.length === 1 ? named[0] : undefined;
  }
}
