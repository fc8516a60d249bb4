/** @import { Span } from "../data/documents.js" */
/** @import { Run } from "../model/run.js" */
/** @import { Tab } from "../ui/tab-strip.js" */
/** @import { Column } from "../ui/table.js" */
import { spanKey } from "../model/run.js";
import { partMatcher, tagMatcher, wordsMatcher } from "../model/search.js";
import { STATE_NAMES, stateOfSpan } from "../model/states.js";
import { h, refill } from "../ui/dom.js";
import { Filters, stateChoices } from "../ui/filters.js";
import { bytes, count, duration, offset, plural } from "../ui/format.js";
import { nameLabel } from "../ui/name-label.js";
import { outputLink } from "../ui/output.js";
import { partColumn } from "../ui/parts.js";
import { Table } from "../ui/table.js";
import { marks, spanBadge } from "../ui/widgets.js";

/** @param {Span} span */
export function endingOf({ signal, exitCode }) {
  if (signal !== null) return `signal ${signal}`;
  return exitCode === null ? "" : `exit ${exitCode}`;
}

/** @param {Run} run @param {Span} span */
function nameCell(run, span) {
  return [
    nameLabel(span.name || span.jobId, run.nameSplitter),
    span.attempt > 1 && h("span.faint", `attempt ${span.attempt}`),
    ...marks(span),
  ];
}

/** @param {() => Run} run @returns {Column<Span>[]} */
function columns(run) {
  const started = (/** @type {Span} */ span) => run().offsetOf(span) ?? 0;
  const output = (/** @type {Span} */ span) =>
    outputLink(run(), run().attemptOf(span), span.outputBytes ? bytes(span.outputBytes) : "Log") ??
    bytes(span.outputBytes);
  return [
    { title: "State", role: "status", cell: spanBadge, key: (span) => STATE_NAMES.indexOf(stateOfSpan(span)) },
    { title: "Job", role: "name", cell: (span) => nameCell(run(), span), key: (span) => span.name || span.jobId },
    ...partColumn(run, (/** @type {Span} */ span) => [span.part]),
    {
      title: "Started",
      role: "figure",
      needs: "wide",
      cell: (span) => span.startedAt !== null && offset(started(span)),
      key: started,
    },
    { title: "Ran", role: "figure", cell: (span) => duration(span.durationMs), key: (span) => span.durationMs ?? 0 },
    {
      title: "CPU",
      role: "figure",
      needs: "medium",
      cell: (span) => duration(span.cpuMs),
      key: (span) => span.cpuMs ?? 0,
    },
    {
      title: "Memory",
      role: "figure",
      needs: "medium",
      cell: (span) => bytes(span.peakMemoryBytes),
      key: (span) => span.peakMemoryBytes ?? 0,
    },
    { title: "Output", role: "figure", needs: "wide", cell: output, key: (span) => span.outputBytes ?? 0 },
    { title: "Ended with", role: "extra", cell: endingOf, key: endingOf },
    { title: "Span", role: "extra", cell: (span) => h("code", span.spanId) },
  ];
}

/** @param {Run} run */
function preface(run) {
  const { retention, limitations } = run.trace();
  return [
    h(
      "p",
      "What was observed: one span for each attempt that started, with the CPU time and memory of all its processes. ",
      run.importedFrom && h("strong", `Imported from ${run.importedFrom}. `),
      retention.omittedSpans > 0 && h("strong", `${plural(retention.omittedSpans, "span")} left out. `),
      retention.unfinishedAttempts > 0 &&
        h("strong", `Attempts that started but were never seen to end: ${count(retention.unfinishedAttempts)}.`),
    ),
    limitations.length > 0 &&
      h(
        "details",
        h("summary", "What this trace cannot show"),
        h(
          "ul",
          limitations.map((sentence) => h("li", sentence)),
        ),
      ),
  ];
}

/** @param {Run} first @returns {Tab} */
export function invocationsTab(first) {
  let shown = first;
  const intro = h("div.intro");
  const filters = new Filters("Search jobs and span IDs", "only");
  filters.offerParts(first);
  const table = new Table(
    "Spans",
    columns(() => shown),
    spanKey,
    (span) => ({ span: spanKey(span) }),
  );
  return {
    name: "Invocations",
    content: [intro, filters.element, table.element],
    keys: { j: () => table.step(1), k: () => table.step(-1) },
    show(run, route) {
      if (run.trace !== shown.trace || !intro.hasChildNodes()) refill(intro, preface(run));
      shown = run;
      const entries = run.trace().spans.map((span) => ({
        span,
        state: stateOfSpan(span),
        leaked: span.leaked,
        flaky: run.jobOfSpan(span)?.flaky,
      }));
      filters.show(route, stateChoices(entries));
      const hasWords = wordsMatcher(route.search);
      const hasTag = tagMatcher(route.only);
      const inPart = partMatcher(run, route.part);
      const spans = entries.filter(
        (entry) =>
          inPart([entry.span.part]) &&
          hasTag(entry) &&
          hasWords(() => [entry.span.jobId, entry.span.name, entry.span.spanId]),
      );
      const none =
        "This page holds no spans. They are written when the run ends: reload then, or import its tool-trace.json.";
      const started = run.queue.status === "running" || run.queue.jobs.some((job) => job.startedAt !== null);
      table.show(
        spans.map(({ span }) => span).sort((a, b) => (run.offsetOf(a) ?? 0) - (run.offsetOf(b) ?? 0)),
        run.spans().get(route.span),
        entries.length > 0 ? "No span matches." : started ? none : "No attempt was recorded.",
      );
    },
  };
}
