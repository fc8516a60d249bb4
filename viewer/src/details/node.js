/** @import { CatalogEdge, CatalogNode } from "../data/documents.js" */
/** @import { Run } from "../model/run.js" */
import { ON_DISK } from "../data/address.js";
import { groupBy } from "../model/collections.js";
import { isWorkspacePath, sourceUrl } from "../model/source-url.js";
import { kindOf, nameOf } from "../tabs/catalog.js";
import { h } from "../ui/dom.js";
import { link } from "../ui/route.js";
import { facts, jobLink, section, shortList, stateBadge } from "../ui/widgets.js";

/** Each kind of edge, read from its start and from its end. */
const RELATIONS = new Map([
  ["owns", { to: "Owns", from: "Owned by" }],
  ["contains", { to: "Contains", from: "Part of" }],
  ["depends-on", { to: "Depends on", from: "Needed by" }],
  ["uses", { to: "Uses", from: "Used by" }],
  ["runs", { to: "Runs", from: "Run by" }],
  ["links", { to: "Links", from: "Linked by" }],
  ["defined-in", { to: "Defined in", from: "Defines" }],
]);

/** @param {Run} run @param {CatalogNode} node */
function sourcePath(run, node) {
  const path = node.path || node.id.slice("source:".length);
  if (!isWorkspacePath(path)) return [h("code", path), h("span.soft", " is not a path inside the checkout")];
  // The checkout is the queue's, which no import can change. Only a page on disk may link to a file on disk.
  const href = ON_DISK && sourceUrl(run.queue.scope.workspace, path);
  return href ? h("a", { href, target: "_blank", rel: "noreferrer" }, path) : h("code", path);
}

/** @param {Run} run @param {CatalogNode} node @param {"from" | "to"} far The end of each edge that is not this node */
function relations(run, node, far) {
  const edges = (far === "to" ? run.edgesFrom() : run.edgesTo()).get(node.id) ?? [];
  const entry = (/** @type {CatalogEdge} */ edge) => {
    const other = run.nodes().get(edge[far]);
    const place = [edge.line > 0 && `line ${edge.line}`, edge.revision && `at ${edge.revision.slice(0, 12)}`]
      .filter(Boolean)
      .join(" ");
    return [
      h("span.grow", other ? link({ node: other.id }, nameOf(other)) : edge[far], h("span.soft", ` ${place}`)),
      other && h("span.faint", kindOf(other)),
    ];
  };
  return [...groupBy(edges, (edge) => edge.kind)].map(([kind, alike]) =>
    section(RELATIONS.get(kind)?.[far] ?? `${kind} (${far})`, shortList(`${kind} ${far} ${node.id}`, alike, entry)),
  );
}

/** @param {Run} run @param {CatalogNode} node */
export function nodeDetails(run, node) {
  const job = run.jobs.get(node.id);
  return [
    h("h2", nameOf(node)),
    h("p.lead.soft", kindOf(node)),
    node.description && h("p.reason", node.description),
    facts([
      ["ID", node.id],
      ["Owner", node.owner],
      ["Version", node.version],
      ["Type", node.type],
      ["File", kindOf(node) === "source" && sourcePath(run, node)],
      ["In this run", job && [jobLink(run, job), " ", stateBadge(job.state)]],
    ]),
    ...relations(run, node, "to"),
    ...relations(run, node, "from"),
  ];
}
