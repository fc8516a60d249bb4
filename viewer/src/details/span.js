/** @import { Span } from "../data/documents.js" */
/** @import { Run } from "../model/run.js" */
import { spanKey } from "../model/run.js";
import { endingOf } from "../tabs/invocations.js";
import { h } from "../ui/dom.js";
import { bytes, claimText, count, duration, timestamp } from "../ui/format.js";
import { partsText } from "../ui/parts.js";
import { link } from "../ui/route.js";
import { facts, jobLink, marks, section, shortList, spanBadge } from "../ui/widgets.js";
import { outputSection } from "./output-section.js";

/**
 * A link only if the trace holds exactly that span.
 * @param {Run} run
 * @param {{traceId: string | null, spanId: string}} reference
 */
function spanReference(run, reference) {
  const span = run.spans().get(spanKey(reference));
  return span
    ? link({ span: spanKey(span) }, `${span.name || span.jobId}, attempt ${span.attempt}`)
    : h("code", reference.spanId);
}

/** @param {Run} run @param {Span} span */
export function spanDetails(run, span) {
  const job = run.jobOfSpan(span);
  const { traceId, revision, attributes } = span;
  const { scheduling } = attributes;
  const revisionFacts = facts([
    ["Version", revision.version],
    ["Owner", revision.owner],
    ["Commit", revision.commit && h("code", revision.commit)],
    ["Executable", revision.executableDigest && h("code", revision.executableDigest)],
  ]);
  return [
    h("h2", span.name || span.jobId),
    h("p.lead", spanBadge(span), marks(span), h("span.soft", `attempt ${span.attempt}`)),
    span.state && span.status === "unknown" && h("p.reason", "It was cut short, so its outputs may be half written."),
    facts([
      ["Job", job ? jobLink(run, job) : `${span.jobId} (no attempt in this queue has this span)`],
      ["Ended with", endingOf(span)],
      [run.hasShards ? "Shard" : "Run", job && partsText(run, [span.part]).replace(/^shard /, "")],
      ["Started", timestamp(span.startedAt)],
      ["Ran", duration(span.durationMs)],
      ["CPU", duration(span.cpuMs)],
      ["Peak memory", bytes(span.peakMemoryBytes)],
      ["Arguments", span.argumentCount !== null && `${count(span.argumentCount)} (${bytes(span.argumentBytes ?? 0)})`],
      ["Output", bytes(span.outputBytes)],
      ["Caller", span.caller],
      ["Host", span.host],
      ["Trace", h("code", traceId)],
      ["Span", h("code", span.spanId)],
      ["Parent", span.parentSpanId && spanReference(run, { traceId, spanId: span.parentSpanId })],
    ]),
    outputSection(run, run.attemptOf(span)),
    revisionFacts.childElementCount > 0 && section("Revision that ran", revisionFacts),
    scheduling &&
      section(
        "Scheduling",
        facts([
          ["Run", scheduling.runId],
          ["Waited", duration(scheduling.queueMs)],
          ["Needed", scheduling.dependsOn.join(", ")],
          ["Claims", scheduling.resources.map((claim) => h("p", h("code", claimText(claim)), ` ${claim.mode}`))],
        ]),
      ),
    span.links.length > 0 &&
      section(
        "Linked spans",
        shortList(`links ${spanKey(span)}`, span.links, (each) => spanReference(run, each)),
      ),
  ];
}
