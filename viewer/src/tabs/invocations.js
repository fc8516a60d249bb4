/** @import { Span } from "../data/documents.js" */
/** @import { Run } from "../model/run.js" */
/** @import { Tab } from "../ui/tab-strip.js" */
/** @import { Column } from "../ui/table.js" */
import { spanKey } from "../model/run.js";
import { tagMatcher, wordsMatcher } from "../model/search.js";
import { stateOfSpan } from "../model/states.js";
import { h, refill } from "../ui/dom.js";
import { Filters, stateChoices } from "../ui/filters.js";
import { bytes, count, duration, offset, plural } from "../ui/format.js";
import { Table } from "../ui/table.js";
import { marks, stateBadge } from "../ui/widgets.js";

/** @param {Span} span */
export function endingOf({ signal, exitCode }) {
  if (signal !== null) return `signal ${signal}`;
  return exitCode === null ? "" : `exit ${exitCode}`;
}

/** @param {Span} span */
function nameCell(span) {
  const name = span.name || span.jobId;
  return [
    h("span.clip", { title: name }, name),
    span.attempt > 1 && h("span.faint", `attempt ${span.attempt}`),
    ...marks(span),
  ];
}

/** @param {() => Run} run @returns {Column<Span>[]} */
function columns(run) {
  const started = (/** @type {Span} */ { startedAt }) =>
    startedAt !== null && offset(startedAt - run().queue.startedAt);
  return [
    {
      title: "Status",
      role: "narrow",
      cell: (span) => stateBadge(stateOfSpan(span), span.status),
      key: (span) => span.status,
    },
    { title: "Job", role: "name", cell: nameCell, key: (span) => span.name || span.jobId },
    { title: "Started", role: "figure", cell: started, key: (span) => span.startedAt ?? 0 },
    { title: "Ran", role: "figure", cell: (span) => duration(span.durationMs), key: (span) => span.durationMs ?? 0 },
    { title: "CPU", role: "figure", cell: (span) => duration(span.cpuMs), key: (span) => span.cpuMs ?? 0 },
    {
      title: "Memory",
      role: "figure",
      cell: (span) => bytes(span.peakMemoryBytes),
      key: (span) => span.peakMemoryBytes ?? 0,
    },
    { title: "Output", role: "figure", cell: (span) => bytes(span.outputBytes), key: (span) => span.outputBytes ?? 0 },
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
      "What was observed: one span for each attempt that started. ",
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

/** @returns {Tab} */
export function invocationsTab() {
  /** @type {Run} */
  let shown;
  const intro = h("div.intro");
  const filters = new Filters("Search jobs and span IDs", "only");
  const table = new Table(
    "Spans",
    columns(() => shown),
    (span) => ({ span: spanKey(span) }),
  );
  return {
    name: "Invocations",
    content: [intro, filters.element, table.element],
    keys: { j: () => table.step(1), k: () => table.step(-1) },
    show(run, route) {
      if (run.trace !== shown?.trace) refill(intro, preface(run));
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
      const spans = entries.filter(
        (entry) => hasTag(entry) && hasWords(() => [entry.span.jobId, entry.span.name, entry.span.spanId]),
      );
      const none =
        "This page holds no spans. They are written when the run ends: reload then, or import its tool-trace.json.";
      const started = run.queue.status === "running" || run.queue.jobs.some((job) => job.startedAt !== null);
      table.show(
        spans.map(({ span }) => span).sort((a, b) => (a.startedAt ?? 0) - (b.startedAt ?? 0)),
        run.spans().get(route.span),
        entries.length > 0 ? "No span matches." : started ? none : "No attempt was recorded.",
      );
    },
  };
}
