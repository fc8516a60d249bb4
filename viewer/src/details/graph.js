// Prerequisites as a graph: one job a line in running order, with an arrow for each edge. Any job can be followed.
/** @import { Job } from "../data/documents.js" */
/** @import { Run } from "../model/run.js" */
import { neighbourhood } from "../model/neighbours.js";
import { h, svg } from "../ui/dom.js";
import { plural } from "../ui/format.js";
import { nameLabel } from "../ui/name-label.js";
import { jobLink, section, stateBadge } from "../ui/widgets.js";

const LINE_HEIGHT = 30;

/**
 * An edge leaves below the middle of one line and arrives above that of another.
 * @param {{from: number, to: number, mustPass: boolean}} edge
 * @param {number} width
 */
function arrow({ from, to, mustPass }, width) {
  const start = (from + 0.5) * LINE_HEIGHT + 4;
  const end = (to + 0.5) * LINE_HEIGHT - 4;
  const bend = width - reachOf(to - from);
  return svg(
    "g",
    { class: mustPass ? "edge" : "edge order" },
    svg("path", { d: `M${width} ${start} C${bend} ${start} ${bend} ${end} ${width - 6} ${end}` }),
    svg("path", { class: "tip", d: `M${width} ${end} l-6 -3 v6 z` }),
  );
}

/** @param {number} lines */
function reachOf(lines) {
  return 26 * Math.abs(lines) ** 0.6;
}

/** @param {Run} run @param {Job} job */
export function prerequisiteGraph(run, job) {
  const { jobs, edges, hiddenBefore, hiddenAfter } = neighbourhood(run, job);
  if (edges.length === 0) return undefined;
  const width = Math.ceil(0.8 * Math.max(...edges.map(({ from, to }) => reachOf(to - from)))) + 2;
  const lines = jobs.map((each) =>
    h(
      "li",
      { "aria-current": each === job || undefined },
      h("span.grow.clip", each === job ? nameLabel(each.name, run.nameSplitter) : jobLink(run, each)),
      stateBadge(each.state),
    ),
  );
  const hidden = [
    hiddenBefore > 0 && `${plural(hiddenBefore, "more job")} before`,
    hiddenAfter > 0 && `${plural(hiddenAfter, "more job")} after`,
  ];
  return section(
    "Prerequisite graph",
    h(
      "div.graph",
      svg(
        "svg",
        { width, height: jobs.length * LINE_HEIGHT, "aria-hidden": true },
        edges.map((edge) => arrow(edge, width)),
      ),
      h("ol", lines),
    ),
    edges.some(({ mustPass }) => !mustPass) &&
      h("p.faint", "A dashed arrow only orders two jobs: the first need not pass."),
    hidden.some(Boolean) &&
      h("p.faint", `Not drawn: ${hidden.filter(Boolean).join(" and ")}. Follow a job to see further.`),
  );
}
