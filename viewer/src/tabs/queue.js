/** @import { Job, Transition } from "../data/documents.js" */
/** @import { Run } from "../model/run.js" */
/** @import { Gap } from "../model/transitions.js" */
/** @import { Tab } from "../ui/tab-strip.js" */
/** @import { Column } from "../ui/table.js" */
import { waitsByObstacle } from "../model/findings.js";
import { ownClaims, waitedMs, waitsOf } from "../model/run.js";
import { jobMatcher, partMatcher } from "../model/search.js";
import { STATE_NAMES } from "../model/states.js";
import { transitionsWithGaps } from "../model/transitions.js";
import { h, refill } from "../ui/dom.js";
import { Filters, stateChoices } from "../ui/filters.js";
import { claimText, count, duration, offset, plural } from "../ui/format.js";
import { isolationMark } from "../ui/isolation.js";
import { nameLabel } from "../ui/name-label.js";
import { outputLink, tellingAttempt } from "../ui/output.js";
import { partColumn } from "../ui/parts.js";
import { navigate } from "../ui/route.js";
import { Table } from "../ui/table.js";
import { marks, obstacle, stateBadge } from "../ui/widgets.js";
import { summary } from "./summary.js";

/** @param {string} text */
function clipped(text) {
  return h("span.clip", { title: text }, text);
}

/** @param {Job} job */
function claimsText(job) {
  const claims = ownClaims(job).map((claim) => `${claimText(claim)} (${claim.mode})`);
  return [...(job.runsAlone ? ["runs alone"] : []), ...claims].join(", ");
}

/** @param {Run} run @param {Job} job */
function whyText(run, job) {
  const [longest] = waitsByObstacle(job);
  // The run's own words know neither of shards nor of jobs that CTest held back.
  const retold = longest && (run.isMerged || longest.kind === "held-back");
  const told = job.state === "waiting" ? job.waitReason : job.waitReason.replace(/^waiting/, "waited");
  return job.reason || (retold ? `waited for ${h("span", obstacle(run, longest)).textContent}` : told);
}

/** @param {() => Run} run @returns {Column<Job>[]} */
function jobColumns(run) {
  const needs = (/** @type {Job} */ job) => job.dependsOn.slice(0, 20).map((id) => run().jobs.get(id)?.name ?? id);
  return [
    {
      title: "State",
      role: "status",
      cell: (job) => stateBadge(job.state),
      key: (job) => STATE_NAMES.indexOf(job.state),
    },
    {
      title: "Job",
      role: "name",
      cell: (job) => [nameLabel(job.name, run().nameSplitter), ...marks(job), isolationMark(job)],
      key: (job) => job.name,
    },
    ...partColumn(run, (/** @type {Job} */ job) => job.parts),
    {
      title: "Waited",
      role: "figure",
      needs: "medium",
      cell: (job) => waitsOf(job).length > 0 && duration(waitedMs(job)),
      key: waitedMs,
    },
    {
      title: "Ran",
      role: "figure",
      cell: (job) => job.startedAt !== null && duration(job.runMs),
      key: (job) => job.runMs,
    },
    { title: "Needs", role: "extra", cell: (job) => clipped(needs(job).join(", ")) },
    { title: "Claims", role: "extra", cell: (job) => clipped(claimsText(job)) },
    { title: "Why", role: "text", cell: (job) => clipped(whyText(run(), job)) },
    { title: "Log", role: "action", needs: "medium", cell: (job) => outputLink(run(), tellingAttempt(job)) },
  ];
}

/** @param {() => Run} run @returns {Table<Transition | Gap>} */
function eventTable(run) {
  /** @type {Column<Transition>[]} */
  const columns = [
    { title: "Time", role: "figure", cell: (event) => offset(event.at - run().queue.startedAt) },
    {
      title: "Job",
      role: "name",
      cell: (event) => nameLabel(run().jobs.get(event.job)?.name ?? event.job, run().nameSplitter),
    },
    ...partColumn(run, (/** @type {Transition} */ event) => [event.part]),
    { title: "Became", role: "status", cell: (event) => stateBadge(event.state) },
    { title: "Why", role: "text", cell: (event) => clipped(event.reason) },
  ];
  return new Table(
    "Events",
    /** @type {Column<Transition | Gap>[]} */ (columns),
    (entry) => ("omitted" in entry ? `gap ${entry.start}` : String(entry.sequence)),
    (entry) => ("omitted" in entry ? undefined : { job: entry.job }),
    (entry) => "omitted" in entry && `${plural(entry.omitted, "event")} omitted here. Every job's final state is kept.`,
  );
}

/** @param {Run} run @param {string} open */
function listSwitch({ queue }, open) {
  const omitted = queue.omittedEvents > 0 ? `, ${count(queue.omittedEvents)} omitted` : "";
  const choices = [
    ["", "Jobs", count(queue.jobs.length)],
    ["events", "Events", count(queue.events.length) + omitted],
  ];
  return choices.map(([list, label, size]) =>
    h(
      "button",
      { "aria-pressed": list === open, onclick: () => navigate({ list }) },
      `${label} `,
      h("span.faint", size),
    ),
  );
}

/** What the run blames comes first, in its order, and then the rest by state. @param {Run} run */
function troubledFirst(run) {
  return [
    ...new Set([...run.jobsOf(run.queue.rootCauses), ...STATE_NAMES.flatMap((state) => run.byState.get(state) ?? [])]),
  ];
}

/** @param {Run} first @returns {Tab} */
export function queueTab(first) {
  let shown = first;
  const overview = h("div.overview");
  const lists = h("div.switch");
  const filters = new Filters("Search jobs, claims and reasons", "only", lists);
  filters.offerParts(first);
  const jobs = new Table(
    "Jobs",
    jobColumns(() => shown),
    (job) => job.id,
    (job) => ({ job: job.id }),
  );
  const events = eventTable(() => shown);
  const step = (/** @type {number} */ distance) => (jobs.element.hidden ? events : jobs).step(distance);
  return {
    name: "Queue",
    content: [overview, filters.element, jobs.element, events.element],
    keys: { j: () => step(1), k: () => step(-1) },
    show(run, route) {
      if (run !== shown || !overview.hasChildNodes()) refill(overview, summary(run));
      shown = run;
      filters.show(route, stateChoices(run.queue.jobs));
      const matches = jobMatcher(run, route);
      const showsEvents = route.list === "events";
      refill(lists, listSwitch(run, showsEvents ? "events" : ""));
      jobs.element.hidden = showsEvents;
      events.element.hidden = !showsEvents;
      if (showsEvents) {
        const wanted = new Set(run.queue.jobs.filter(matches).map((job) => job.id));
        const inPart = partMatcher(run, route.part);
        const entries = transitionsWithGaps(run.queue).filter(
          (entry) => "omitted" in entry || (wanted.has(entry.job) && inPart([entry.part])),
        );
        events.show(entries, undefined, "No event matches.");
      } else {
        jobs.show(troubledFirst(run).filter(matches), run.jobs.get(route.job), "No job matches.");
      }
    },
  };
}
