/** @import { CatalogNode } from "../data/documents.js" */
/** @import { Run } from "../model/run.js" */
/** @import { Tab } from "../ui/tab-strip.js" */
/** @import { Column } from "../ui/table.js" */
import { groupBy } from "../model/collections.js";
import { wordsMatcher } from "../model/search.js";
import { h, refill } from "../ui/dom.js";
import { Filters } from "../ui/filters.js";
import { nameLabel } from "../ui/name-label.js";
import { Table } from "../ui/table.js";

const KINDS = ["program", "suite", "tool", "service", "test", "target", "source"];

/** @param {CatalogNode} node */
export function kindOf({ id }) {
  return KINDS.find((kind) => id.startsWith(`${kind}:`)) ?? "other";
}

/** @param {CatalogNode} node */
export function nameOf({ id, name }) {
  return name || id.slice(id.indexOf(":") + 1);
}

/** @param {Run} run @param {CatalogNode} node */
function relationsText(run, node) {
  const byKind = groupBy(run.edgesFrom().get(node.id) ?? [], (edge) => edge.kind);
  const target = (/** @type {string} */ id) => run.nodes().get(id)?.name || id;
  const placeLast = (/** @type {string} */ kind) => Number(kind === "defined-in");
  return [...byKind]
    .sort(([a], [b]) => placeLast(a) - placeLast(b))
    .map(([kind, edges]) => `${kind} ${target(edges[0].to)}${edges.length > 1 ? ` +${edges.length - 1}` : ""}`)
    .join(" · ");
}

/** @param {() => Run} run @returns {Column<CatalogNode>[]} */
function columns(run) {
  return [
    { title: "Kind", role: "brief", cell: (node) => h("span.soft", kindOf(node)), key: kindOf },
    { title: "Name", role: "name", cell: (node) => nameLabel(nameOf(node), run().nodeNameSplitter), key: nameOf },
    {
      title: "Owner",
      role: "narrow",
      needs: "wide",
      cell: (node) => h("span.clip", node.owner),
      key: (node) => node.owner,
    },
    {
      title: "About",
      role: "extra",
      cell: (node) => h("span.clip", [node.version, node.description || node.type].filter(Boolean).join(" · ")),
    },
    { title: "Relations", role: "text", cell: (node) => h("span.clip", relationsText(run(), node)) },
  ];
}

/** @returns {Tab} */
export function catalogTab() {
  /** @type {Run} */
  let shown;
  const intro = h("p.intro");
  const filters = new Filters("Search names and owners", "kind");
  const table = new Table(
    "Catalog",
    columns(() => shown),
    (node) => node.id,
    (node) => ({ node: node.id }),
  );
  return {
    name: "Catalog",
    content: [intro, filters.element, table.element],
    keys: { j: () => table.step(1), k: () => table.step(-1) },
    show(run, route) {
      shown = run;
      const source = run.importedFrom && h("strong", `Imported from ${run.importedFrom}.`);
      refill(intro, "What was declared. Being in the catalog makes nothing runnable and proves no run. ", source);
      const byKind = groupBy(run.nodes().values(), kindOf);
      const kinds = [...KINDS, "other"];
      filters.show(
        route,
        kinds.map((kind) => ({ tag: kind, label: kind, size: byKind.get(kind)?.length ?? 0 })),
      );
      const hasWords = wordsMatcher(route.search);
      const nodes = kinds
        .filter((kind) => route.kind === "" || route.kind.split(",").includes(kind))
        .flatMap((kind) => byKind.get(kind) ?? [])
        .filter((node) => hasWords(() => [node.id, node.name, node.owner, node.description]));
      table.show(
        nodes,
        run.nodes().get(route.node),
        byKind.size > 0 ? "Nothing matches." : "This trace has no catalog.",
      );
    },
  };
}
