// Draws one row of the timeline. Bars too thin to tell apart become one block, so the cost follows the pixels.
/** @import { Job } from "../data/documents.js" */
/** @import { Bar, Row } from "../model/lanes.js" */
/** @import { Interval, Run } from "../model/run.js" */
/** @import { TimeWindow } from "./time-window.js" */
import { STATES, isFailure } from "../model/states.js";
import { h, styled } from "../ui/dom.js";
import { duration, plural } from "../ui/format.js";
import { navigate } from "../ui/route.js";
import { obstacle } from "../ui/widgets.js";

const THIN_PIXELS = 5;
const GLYPH_PIXELS = 17;
const LABEL_PIXELS = 44;

/**
 * @typedef {object} Scene
 * @property {Run} run
 * @property {TimeWindow} view
 * @property {Job | undefined} selected
 * @property {(bar: Bar) => boolean} isDimmed
 * @property {(interval: Interval) => void} frame
 */
/** @typedef {Interval & {bars: Bar[]}} Block */

/** @param {Run} run @param {Bar} bar @returns {{label: string, title: string}} */
function describe(run, bar) {
  const time = duration(bar.end - bar.start);
  if (bar.kind === "kept")
    return { label: `kept by ${bar.job.name}`, title: `${bar.job.name} had ended, and kept this for ${time}` };
  if (bar.kind === "work") {
    const name = bar.attempt > 0 ? `${bar.job.name}, attempt ${bar.attempt}` : bar.job.name;
    const critical = run.critical.has(bar.job) ? ", on the critical path" : "";
    return { label: `${STATES[bar.state].glyph} ${name}`, title: `${name}: ${bar.state}, ${time}${critical}` };
  }
  const cause = h("span", obstacle(run, bar.wait)).textContent;
  if (bar.kind === "wait") return { label: bar.job.name, title: `${bar.job.name} waited ${time} for ${cause}` };
  return { label: `${bar.wait.holder?.job} in ${bar.wait.holder?.workspace}`, title: `${cause}, for at least ${time}` };
}

/** @param {Row} row @param {Scene} scene @returns {Block[]} */
function blocksOf(row, { view, selected, isDimmed }) {
  const thinMs = (THIN_PIXELS * view.length) / view.pixels;
  /** @type {Block[]} */
  const blocks = [];
  /** @type {Map<string, Block>} */
  const growing = new Map();
  for (const bar of row.bars) {
    if (bar.start > view.start + view.length) break;
    if (bar.end < view.start) continue;
    const alone = (selected && bar.job === selected) || (!row.crowded && bar.end - bar.start >= thinMs);
    // Only bars that look alike merge, so a failure or a match never hides among the rest.
    const look = `${bar.kind}${bar.kind === "work" && bar.state}${isDimmed(bar)}`;
    const block = alone ? undefined : growing.get(look);
    if (block && bar.start - block.end < (row.crowded ? 0 : thinMs / 2)) {
      block.end = Math.max(block.end, bar.end);
      block.bars.push(bar);
    } else {
      blocks.push({ start: bar.start, end: bar.end, bars: [bar] });
      if (alone) growing.clear();
      else growing.set(look, blocks[blocks.length - 1]);
    }
  }
  return blocks;
}

/** @param {Block} block @param {Scene} scene */
function drawBlock(block, scene) {
  const { run, view, selected } = scene;
  const [bar] = block.bars;
  const merged = block.bars.length > 1;
  const many =
    bar.kind === "work"
      ? `${STATES[bar.state].glyph} ${plural(block.bars.length, "attempt")}`
      : plural(block.bars.length, bar.kind === "wait" ? "wait" : "hold");
  const { label, title } = merged ? { label: many, title: `${many}. Click to zoom in` } : describe(run, bar);
  const onclick = () => {
    const inner = (block.end - block.start) * 0.25;
    if (merged) scene.frame({ start: block.start + inner, end: block.end - inner });
    else if (bar.job) navigate({ job: bar.job.id });
  };
  const { left, width } = view.extentOf(block);
  const glyph = bar.kind === "work" && width >= GLYPH_PIXELS && STATES[bar.state].glyph;
  const text = width >= LABEL_PIXELS ? label : glyph;
  const element = h(
    `div.bar.${bar.kind}`,
    { title, role: "img", "aria-label": title, onclick },
    text && h("span", text),
  );
  const { classList } = element;
  if (bar.kind === "work") classList.add(STATES[bar.state].tone);
  classList.toggle("failure", bar.kind === "work" && isFailure(bar.state));
  classList.toggle("critical", bar.kind === "work" && block.bars.every(({ job }) => job && run.critical.has(job)));
  classList.toggle("selected", selected !== undefined && bar.job === selected);
  classList.toggle("merged", merged);
  classList.toggle("dimmed", scene.isDimmed(bar));
  return styled(element, { left: `${left}px`, width: `${Math.max(2, width - 1)}px` });
}

/** @param {Row} row @param {Scene} scene */
export function drawRow(row, scene) {
  if (row.heading) return h("div.lane.heading", { role: "heading", "aria-level": 2 }, h("span.clip", row.label));
  const track = h(
    "div.track",
    blocksOf(row, scene).map((block) => drawBlock(block, scene)),
  );
  return h(
    "div.lane",
    { role: "group", "aria-label": `${row.lane} ${row.label}`.trim() },
    h("span.label", row.label),
    track,
  );
}
