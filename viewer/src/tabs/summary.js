// The first screen: why the run is red or slow, and what to change.
/** @import { Job } from "../data/documents.js" */
/** @import { Step } from "../model/critical-path.js" */
/** @import { Cause, Holdup } from "../model/findings.js" */
/** @import { Run } from "../model/run.js" */
import { sum } from "../model/collections.js";
import { criticalSteps, longestPart } from "../model/critical-path.js";
import { holdups, rootCauses } from "../model/findings.js";
import { h, styled } from "../ui/dom.js";
import { besideSentence, learnHint } from "../ui/failed-beside.js";
import { count, duration, plural, sentence, timestamp } from "../ui/format.js";
import { outputLink, silenceNote, tellingAttempt } from "../ui/output.js";
import { partsText } from "../ui/parts.js";
import { link } from "../ui/route.js";
import { card, facts, jobLink, marks, obstacle, shortList, stateBadge, stateGlyph } from "../ui/widgets.js";
import { partsCard } from "./parts-card.js";

const FEW = 4;
const NO_WAITS_YET = "No job has waited for another run so far. Waits within this run are added when it ends.";

/** @param {Run} run @param {Cause} cause */
function causeEntry(run, { job, blocked }) {
  const named = blocked.slice(0, FEW).flatMap((each, index) => [index > 0 && ", ", jobLink(run, each)]);
  return h(
    "div",
    h(
      "p.lead",
      h("strong", link({ job: job.id }, job.name)),
      stateBadge(job.state),
      marks(job),
      job.attempts > 1 && h("span.faint", `${job.attempts} attempts`),
      run.isMerged && h("span.soft", partsText(run, job.parts)),
      outputLink(run, tellingAttempt(job)) ?? silenceNote(tellingAttempt(job)),
    ),
    job.reason && h("p", sentence(job.reason)),
    job.flaky && h("p", "It passed only after a failed attempt."),
    besideSentence(run, job),
    blocked.length > 0 &&
      h(
        "p.soft",
        `Root cause of ${plural(blocked.length, "blocked job")}: `,
        named,
        blocked.length > FEW && ` and ${count(blocked.length - FEW)} more`,
      ),
  );
}

/** @param {Run} run */
function failures(run) {
  const causes = rootCauses(run);
  const { status, reason } = run.queue;
  if (causes.length === 0 && !reason) return undefined;
  const title = {
    running: "Failures so far",
    passed: "Failures",
    failed: "Why it failed",
    cancelled: "Why it stopped",
  }[status];
  const notRun = run.byState.get("not-run")?.length ?? 0;
  return card(
    title,
    "bad",
    reason && h("p.run-reason", sentence(reason)),
    shortList("causes", causes, (cause) => causeEntry(run, cause), FEW),
    learnHint(causes.map(({ job }) => job)),
    notRun > 0 &&
      h("p.footnote", "The run ended without starting ", link({ only: "not-run" }, plural(notRun, "job")), "."),
  );
}

/** @param {Run} run */
function activity(run) {
  const active = [...(run.byState.get("running") ?? []), ...(run.byState.get("waiting") ?? [])];
  const entry = (/** @type {Job} */ job) => [
    stateGlyph(job.state),
    h("span.grow", jobLink(run, job), job.state === "waiting" && h("span.soft", ` ${job.waitReason}`)),
    job.state === "running" && outputLink(run, job.history.at(-1)),
    h("span.figure", duration(job.state === "running" ? job.runMs : job.queueMs)),
  ];
  const list = active.length > 0 && shortList("active", active, entry, FEW + 2);
  if (run.status !== "unfinished") return list && card("Right now", "busy", list);
  const doubt = h(
    "p",
    "This snapshot was taken before the run ended. The run may be going on, or may have died: ",
    h("code", "interlock view"),
    " and ",
    h("code", "interlock explain"),
    " can tell.",
  );
  return card("When last seen", "plain", doubt, list);
}

/** @param {Run} run */
function advice({ queue }) {
  return (
    queue.advice.length > 0 &&
    card(
      "What to change",
      "busy",
      shortList("advice", queue.advice, (text) => text, FEW),
    )
  );
}

/** @param {Run} run */
function longestWaits(run) {
  const entry = (/** @type {Holdup} */ { wait, job, ms, others }) => [
    h("strong.figure.first", duration(ms)),
    h(
      "span.grow",
      jobLink(run, job),
      run.isMerged && ` in ${partsText(run, [wait.part])}`,
      " waited for ",
      obstacle(run, wait),
      others > 0 && h("span.soft", `. So did ${plural(others, "other job")}.`),
    ),
  ];
  const found = holdups(run);
  return card(
    "Longest waits",
    "plain",
    found.length > 0
      ? shortList("waits", found, entry, FEW)
      : h("p.soft", run.queue.status === "running" ? NO_WAITS_YET : "No job waited for a resource."),
  );
}

/** @param {Run} run */
function criticalPath(run) {
  const part = longestPart(run);
  const steps = criticalSteps(run, part);
  if (steps.length === 0) return undefined;
  const cost = (/** @type {Step} */ step) => step.runMs + step.waitMs;
  const costliest = [...steps].sort((a, b) => cost(b) - cost(a));
  const share = (/** @type {number} */ ms) => ({ width: `${(100 * ms) / (cost(costliest[0]) || 1)}%` });
  const entry = (/** @type {Step} */ step) => [
    h("span.grow.clip", jobLink(run, step.job)),
    h(
      "span.meter",
      { role: "img", "aria-label": `waited ${duration(step.waitMs)}, ran ${duration(step.runMs)}` },
      styled(h("span.wait"), share(step.waitMs)),
      styled(h("span.work"), share(step.runMs)),
    ),
    h("span.figure", duration(cost(step))),
  ];
  const totals = h(
    "p.soft.legend",
    run.isMerged && h("span", `In ${partsText(run, [part])}, which took longest:`),
    h("span", h("span.swatch.work"), `${duration(sum(steps, (step) => step.runMs))} running`),
    h("span", h("span.swatch.wait"), `${duration(sum(steps, (step) => step.waitMs))} waiting`),
    link({ tab: "timeline" }, `${plural(steps.length, "job")} on the timeline`),
  );
  return card(
    "Critical path",
    "plain",
    totals,
    shortList("critical", steps.length > FEW ? costliest : steps, entry, FEW),
  );
}

/** @param {Run} run */
function suspects(run) {
  const jobs = run.queue.jobs.filter((job) => job.flaky || job.leaked);
  const entry = (/** @type {Job} */ job) => {
    const notes = [job.flaky && `needed ${job.attempts} attempts`, job.leaked && "left processes behind"];
    const lead = h(
      "p.lead",
      jobLink(run, job),
      marks(job),
      h("span.soft", notes.filter(Boolean).join(" and ")),
      job.flaky && outputLink(run, tellingAttempt(job), "Output of the failure"),
    );
    return h("div", lead, job.flaky && besideSentence(run, job));
  };
  return (
    jobs.length > 0 &&
    card("Worth a look", "plain", shortList("suspects", jobs, entry, FEW), learnHint(jobs.filter((job) => job.flaky)))
  );
}

/** @param {Run} run */
function scopeFacts({ queue }) {
  const { scope } = queue;
  return facts([
    ["Run", queue.runId],
    ["Checkout", scope.workspace],
    ["Build", scope.buildDir],
    ["Configuration", scope.configuration],
    ["Commit", scope.commit.slice(0, 12)],
    ["Host", scope.host],
    ["Caller", scope.caller],
    ["Slots", scope.slots > 0 && count(scope.slots)],
    ["Shard", scope.shard && `${scope.shard.index} of ${scope.shard.count}`],
    ["Started", timestamp(queue.startedAt)],
  ]);
}

/** @param {Run} run */
export function summary(run) {
  // The top left goes to what matters most: the failures, or else the advice.
  const [first, second] = [failures(run), activity(run), advice(run)].filter(Boolean);
  return [
    h(
      "div.cards",
      h("div.stack", first, partsCard(run), longestWaits(run)),
      h("div.stack", second, criticalPath(run), suspects(run)),
    ),
    h("section.scope", { "aria-label": "Scope" }, scopeFacts(run)),
  ];
}
