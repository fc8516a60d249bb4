import fs from "node:fs";
import { Evidence } from "./product.js";

const MAX_EVENTS = 10_000;

/**
 * A report in which a run of the crowd project happens many times over, each with job names and spans of its own.
 * Only the middle copy keeps its failure.
 */
export function repeated(evidence, copies) {
  const { queue, trace } = evidence;
  const length = Math.ceil(queue.durationMs) + 1;
  const later = (time, copy) => new Date(Date.parse(time) + copy * length).toISOString().slice(0, -1) + time.slice(-4);
  const middle = Math.floor(copies / 2);
  const copyOf = (list, copy) =>
    JSON.parse(JSON.stringify(list), (key, value) => {
      if (typeof value !== "string") return value;
      if (value === "failed" && copy !== middle) return key === "status" ? "succeeded" : "passed";
      if (/^\d{4}-.*Z$/.test(value)) return later(value, copy);
      if (/^[0-9a-f]{16}$/.test(value)) return copy.toString(16).padStart(4, "0") + value.slice(4);
      return value.replace(/(case-\d+|last)$/, `$1-${copy}`);
    });
  const repeat = (list) => Array.from({ length: copies }, (_, copy) => copyOf(list, copy)).flat();

  const events = repeat(queue.events).map((event, index) => ({ ...event, sequence: index + 1 }));
  const omittedEvents = events.splice(MAX_EVENTS / 2, events.length - MAX_EVENTS).length;
  const endedAt = later(queue.endedAt, copies - 1);
  Object.assign(queue, {
    jobs: repeat(queue.jobs),
    criticalPath: repeat(queue.criticalPath),
    events,
    omittedEvents,
    endedAt,
    durationMs: copies * length,
    rootCauses: copyOf(queue.rootCauses, middle),
  });
  trace.spans = repeat(trace.spans);
  trace.catalog = { nodes: repeat(trace.catalog.nodes), edges: repeat(trace.catalog.edges) };

  const texts = [queue, trace].map((document) => JSON.stringify(document).replaceAll("<", "\\u003c"));
  const result = new Evidence();
  fs.writeFileSync(result.path("tool-queue.json"), texts[0]);
  const page = fs.readFileSync(evidence.path("tools.html"), "utf8");
  fs.writeFileSync(
    result.path("tools.html"),
    page.replace(/(<script type="application\/json"[^>]*>)[^<]*/g, (_, tag) => tag + texts.shift()),
  );
  return result;
}
