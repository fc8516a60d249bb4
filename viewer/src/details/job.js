/** @import { Attempt, Claim, Job, Transition } from "../data/documents.js" */
/** @import { Run } from "../model/run.js" */
/** @import { Gap } from "../model/transitions.js" */
/** @import { Child } from "../ui/dom.js" */
import { waitsByObstacle } from "../model/findings.js";
import { overlapping } from "../model/overlap.js";
import { isAutomatic, ownClaims, spanKey, waitedMs } from "../model/run.js";
import { transitionsOf } from "../model/transitions.js";
import { endingOf } from "../tabs/invocations.js";
import { h } from "../ui/dom.js";
import { besideSection } from "../ui/failed-beside.js";
import { claimText, duration, offset, plural, sentence } from "../ui/format.js";
import { isolationMark, isolationSection } from "../ui/isolation.js";
import { outputLink, silenceNote, tellingAttempt } from "../ui/output.js";
import { attemptName, partsText } from "../ui/parts.js";
import { link } from "../ui/route.js";
import {
  attemptBadge,
  facts,
  holder,
  jobLink,
  marks,
  obstacle,
  section,
  shortList,
  stateBadge,
  stateGlyph,
} from "../ui/widgets.js";
import { prerequisiteGraph } from "./graph.js";
import { outputSection } from "./output-section.js";

const WHY_ALONE = new Map([
  ["declared", "Declared jobs run alone on the machine."],
  ["run-serial", "RUN_SERIAL makes it run alone on the machine."],
  ["outputs", "OUTPUTS makes it run alone on the machine."],
]);

/**
 * A section for a list, or nothing if it is empty.
 * @template Item
 * @param {Job} job
 * @param {string} title
 * @param {Item[]} items
 * @param {(item: Item) => Child} render
 */
function listing(job, title, items, render) {
  return items.length > 0 && section(title, shortList(`${title} ${job.id}`, items, render));
}

/** @param {Run} run @param {Job} job */
function attempts(run, job) {
  return listing(job, "Attempts", job.history, (/** @type {Attempt} */ attempt) => {
    const name = attemptName(run, attempt);
    const span = run.spanOf(attempt);
    const about = span
      ? [link({ span: spanKey(span) }, name), " ", h("span.soft.unbroken", endingOf(span)), " ", ...marks(span)]
      : [name];
    return [
      h("span.grow", about),
      attemptBadge(attempt),
      outputLink(run, attempt) ?? silenceNote(attempt),
      h("span.figure", duration(attempt.ms)),
    ];
  });
}

/** @param {Run} run @param {Job} job */
function claims(run, job) {
  const entry = (/** @type {Claim} */ claim) => {
    const items = job.granted.find(({ resource }) => resource === claim.name)?.items ?? [];
    const granted = !isAutomatic(claim) && items.length > 0 && h("span.soft", ` got ${items.join(", ")}`);
    return [h("span.grow", h("code", claimText(claim)), granted), h("span", claim.mode), h("span.faint", claim.origin)];
  };
  const ownFirst = [...new Set([...ownClaims(job), ...job.resources])];
  const whyAlone = WHY_ALONE.get(job.runsAlone);
  const isUnlearned = job.resources.some(({ origin, mode }) => origin === "project-gate" && mode !== "shared");
  const abridged = run.queue.abridged && job.waits.every(({ kind }) => kind === "slot");
  const cure = job.runsAlone === "declared" && !job.failedBeside && " PARALLEL_SAFE lifts this.";
  return (
    (ownFirst.length > 0 || abridged) &&
    section(
      "Claims",
      whyAlone && h("p", whyAlone, cure),
      isUnlearned && h("p", "It is unlearned, so it runs alone in the project, at its serial place."),
      shortList(`claims ${job.id}`, ownFirst, entry),
      abridged && h("p.footnote", "The run is large, so this job's automatic claims are only in tool-plan.json."),
    )
  );
}

/** @param {Run} run @param {Job} job */
function overlaps(run, job) {
  if (job.startedAt === null) return undefined;
  const { jobs, holds } = overlapping(run, job);
  const names = new Set(ownClaims(job).map((claim) => claim.name));
  const jobEntry = (/** @type {{job: Job, ms: number}} */ { job: other, ms }) => {
    const common = ownClaims(other).filter((claim) => names.has(claim.name));
    const note = common.length > 0 && h("span.soft", ` also on ${common.map((claim) => claim.name).join(", ")}`);
    return [stateGlyph(other.state), h("span.grow", jobLink(run, other), note), h("span.figure", duration(ms))];
  };
  return section(
    "What overlapped this job",
    jobs.length > 0
      ? shortList(`overlaps ${job.id}`, jobs, jobEntry)
      : h("p.soft", `No other job of ${run.hasShards ? "its shard" : "this run"}.`),
    shortList(`holds ${job.id}`, holds, ({ wait, ms }) => [
      h("span.grow", holder(run, wait), " held ", h("code", wait.resource)),
      h("span.figure", duration(ms)),
    ]),
  );
}

/** @param {Run} run @param {Transition | Gap} entry */
function transitionEntry(run, entry) {
  if ("omitted" in entry) return h("span.grow.gap", "Events were omitted here");
  return [
    h("span.figure.first.soft", offset(entry.at - run.queue.startedAt)),
    h("span.grow", stateBadge(entry.state), h("span.soft", ` ${entry.reason.replace(/^waiting /, "")}`)),
    run.isMerged && h("span.faint", partsText(run, [entry.part])),
  ];
}

/** @param {Run} run @param {Job} job */
export function jobDetails(run, job) {
  const cause = run.jobs.get(job.rootCause);
  const telling = tellingAttempt(job);
  const hosts = new Set(job.parts.map((part) => run.queue.parts[part]?.host));
  const learnedAfter = new Set(job.learnedAfter);
  const relative = (/** @type {string} */ id) => {
    const other = run.jobs.get(id);
    return other
      ? [stateGlyph(other.state), h("span.grow", jobLink(run, other))]
      : [h("span.grow", id), h("span.faint", "not in this run")];
  };
  return [
    h("h2", job.name),
    h(
      "p.lead",
      stateBadge(job.state),
      marks(job),
      isolationMark(job),
      run.criticalPaths.some((path) => path.has(job)) && h("span.soft", "on the critical path"),
    ),
    job.reason && h("p.reason", sentence(job.reason)),
    facts([
      ["ID", run.nodes().has(job.id) ? link({ tab: "catalog", node: job.id }, job.id) : job.id],
      ["Root cause", cause && [jobLink(run, cause), " ", stateBadge(cause.state)]],
      [
        run.hasShards ? "Shard" : "Run",
        run.isMerged && `${partsText(run, job.parts).replace(/^shards? /, "")} on ${[...hosts].join(", ")}`,
      ],
      ["Waited", job.queuedAt !== null && duration(waitedMs(job))],
      [
        "Ran",
        job.startedAt !== null && [
          `${duration(job.runMs)}, from `,
          link({ tab: "timeline", job: job.id }, offset(job.startedAt - run.queue.startedAt)),
        ],
      ],
      [
        "Claims kept",
        job.releasedAt !== null && job.endedAt !== null && `${duration(job.releasedAt - job.endedAt)} after it ended`,
      ],
    ]),
    outputSection(run, telling, telling && job.history.length > 1 ? attemptName(run, telling) : ""),
    besideSection(run, job),
    listing(job, "Waits", waitsByObstacle(job), (wait) => [
      h("span.grow", "For ", obstacle(run, wait), wait.kind === "held-back" && h("span.soft", ". CTest held it back")),
      h("span.figure", duration(wait.ms)),
    ]),
    job.omittedWaits > 0 && h("p.gap", `${plural(job.omittedWaits, "shorter wait")} omitted`),
    attempts(run, job),
    prerequisiteGraph(run, job),
    overlaps(run, job),
    isolationSection(run, job),
    claims(run, job),
    listing(job, "Needs", run.expandSuites(job.dependsOn), relative),
    listing(job, "Runs after", job.after, (id) => [
      ...relative(id),
      learnedAfter.has(id) && h("span.faint", "learned"),
    ]),
    listing(
      job,
      "Comes before",
      run.followersOf([job.id, ...job.suites]).map(({ id }) => id),
      relative,
    ),
    listing(job, "Transitions", transitionsOf(run.queue, job), (entry) => transitionEntry(run, entry)),
  ];
}
