// Draws one row of the timeline. Bars too thin to tell apart become one block, so the cost follows the pixels.
/** @import { Job } from "../data/documents.js" */
/** @import { Bar, Row } from "../model/lanes.js" */
/** @import { Interval, Run } from "../model/run.js" */
/** @import { Child } from "../ui/dom.js" */
/** @import { TimeWindow } from "./time-window.js" */
import { STATES, isFailure } from "../model/states.js";
import { h, styled } from "../ui/dom.js";
import { capitalized, duration, plural } from "../ui/format.js";
import { nameLabel } from "../ui/name-label.js";
import { navigate } from "../ui/route.js";
import { obstacle } from "../ui/widgets.js";

const THIN_PIXELS = 5;
const GLYPH_PIXELS = 17;
const LABEL_PIXELS = 44;
// However short they are, a failure and the chosen job can be seen and hit.
const FAILURE_PIXELS = 20;
const SELECTED_PIXELS = 8;
const FLAG_PIXELS = 160;

/**
 * @typedef {object} Scene
 * @property {Run} run
 * @property {TimeWindow} view
 * @property {Job | undefined} selected
 * @property {(bar: Bar) => boolean} isDimmed
 * @property {(interval: Interval) => void} frame
 */
/** @typedef {Interval & {bars: Bar[]}} Block */

/** @param {Bar} bar */
export function isFailed(bar) {
  return bar.kind === "work" && isFailure(bar.state);
}

/** @param {Run} run @param {Bar} bar */
function isCritical(run, bar) {
  return bar.kind === "work" && run.criticalPaths[bar.part]?.has(bar.job);
}

/** @param {Run} run @param {Bar} bar @returns {{label: Child, title: string}} */
function describe(run, bar) {
  const time = duration(bar.kind === "wait" ? bar.wait.ms : bar.end - bar.start);
  const named = (/** @type {string} */ name) => nameLabel(name, run.nameSplitter, false);
  if (bar.kind === "kept")
    return { label: named(`kept by ${bar.job.name}`), title: `${bar.job.name} had ended, and kept this for ${time}` };
  if (bar.kind === "work") {
    const name = bar.job.attempts > 1 ? `${bar.job.name}, attempt ${bar.attempt}` : bar.job.name;
    const where = run.isMerged ? ` in ${run.queue.parts[bar.part]?.label}` : "";
    const critical = isCritical(run, bar) ? ", on the critical path" : "";
    return { label: named(name), title: `${name}: ${bar.state}${where}, ${time}${critical}` };
  }
  const cause = h("span", obstacle(run, bar.wait)).textContent;
  if (bar.kind === "wait") return { label: named(bar.job.name), title: `${bar.job.name} waited ${time} for ${cause}` };
  const { holder } = bar.wait;
  const place = run.partOfHolder(bar.wait)?.label ?? holder?.workspace;
  return { label: h("span.clip", `${holder?.job} in ${place}`), title: `${cause}, for at least ${time}` };
}

/** @param {Row} row @param {Scene} scene @returns {Block[]} */
function blocksOf(row, { view, selected, isDimmed }) {
  const msPerPixel = view.length / view.pixels;
  /** @type {Block[]} */
  const blocks = [];
  /** @type {Map<string, Block>} */
  const growing = new Map();
  for (const bar of row.bars) {
    if (bar.start > view.start + view.length) break;
    if (bar.end < view.start) continue;
    const thinMs = (isFailed(bar) ? FAILURE_PIXELS : THIN_PIXELS) * msPerPixel;
    const alone = (selected && bar.job === selected) || (!row.crowded && bar.end - bar.start >= thinMs);
    // Only bars that look alike merge, so a failure or a match never hides among the rest.
    const look = `${bar.kind}${bar.kind === "work" && bar.state}${isDimmed(bar)}`;
    const block = alone ? undefined : growing.get(look);
    if (block && bar.start - block.end < (isFailed(bar) ? thinMs : row.crowded ? 0 : thinMs / 2)) {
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

/**
 * Where a block is drawn. One that is widened stays centred on its time, and on the chart.
 * @param {Block} block
 * @param {Scene} scene
 */
function placeOf(block, { view, selected }) {
  const [bar] = block.bars;
  const { left, width } = view.extentOf(block);
  const least = isFailed(bar) ? FAILURE_PIXELS : selected && bar.job === selected ? SELECTED_PIXELS : 0;
  if (least === 0 || width > least) return { left, width: Math.max(2, width - 1) };
  return { left: Math.max(0, Math.min(view.pixels - least, left + (width - least) / 2)), width: least };
}

/** @param {Block} block @param {Scene} scene */
function captionOf(block, scene) {
  const [bar] = block.bars;
  if (block.bars.length === 1) {
    const onclick = () => bar.job && navigate({ job: bar.job.id });
    return { ...describe(scene.run, bar), onclick };
  }
  const many = plural(block.bars.length, { work: "attempt", wait: "wait", kept: "hold", foreign: "hold" }[bar.kind]);
  const inner = isFailed(bar) ? 0 : (block.end - block.start) * 0.25;
  const onclick = () => scene.frame({ start: block.start + inner, end: block.end - inner });
  return { label: h("span.clip", many), title: `${many}. Click to zoom in`, onclick };
}

/** @param {Block} block @param {Scene} scene @param {boolean} labelled */
function drawBlock(block, scene, labelled) {
  const { run, selected } = scene;
  const [bar] = block.bars;
  const { label, title, onclick } = captionOf(block, scene);
  const { left, width } = placeOf(block, scene);
  const element = h(
    `div.bar.${bar.kind}`,
    { title, role: "img", "aria-label": title, onclick },
    bar.kind === "work" && width >= GLYPH_PIXELS && h("span.sign", STATES[bar.state].glyph),
    labelled && width >= LABEL_PIXELS && label,
  );
  const { classList } = element;
  if (bar.kind === "work") classList.add(STATES[bar.state].tone);
  classList.toggle("failure", isFailed(bar));
  classList.toggle(
    "critical",
    block.bars.every((each) => isCritical(run, each)),
  );
  classList.toggle("selected", selected !== undefined && bar.job === selected);
  classList.toggle("merged", block.bars.length > 1);
  classList.toggle("dimmed", scene.isDimmed(bar));
  return styled(element, { left: `${left}px`, width: `${width}px` });
}

/**
 * A short bar's name goes in the space to its right, or for a row's first bar on the side that has more.
 * @param {Block[]} blocks
 * @param {Scene} scene
 */
function drawFlagged(blocks, scene) {
  const places = blocks.map((block) => placeOf(block, scene));
  return blocks.flatMap((block, index) => {
    const { left, width } = places[index];
    const after = (places[index + 1]?.left ?? scene.view.pixels) - left - width;
    const before = index === 0 && after < 2 * FLAG_PIXELS && left > after;
    const room = before ? left : after;
    if (width >= FLAG_PIXELS || room < Math.max(width, LABEL_PIXELS)) return drawBlock(block, scene, true);
    const { label, title, onclick } = captionOf(block, scene);
    const side = before ? { right: `${scene.view.pixels - left}px` } : { left: `${left + width}px` };
    const flag = h("div.flag", { title, "aria-hidden": true, onclick }, label);
    return [drawBlock(block, scene, false), styled(flag, { ...side, maxWidth: `${room}px` })];
  });
}

/** @param {Row} row @param {Run} run */
function drawHeading(row, run) {
  const part = row.opensPart && run.queue.parts[row.part ?? 0];
  const about = part && (part.lost ? "lost" : `${duration(part.durationMs)} on ${part.host}`);
  return h(
    part ? "div.lane.heading.part" : "div.lane.heading",
    { role: "heading", "aria-level": 2 },
    h("span.clip", part ? capitalized(row.label) : row.label, about && h("span.soft", ` · ${about}`)),
  );
}

/** @param {Row} row @param {Scene} scene */
export function drawRow(row, scene) {
  if (row.heading) return drawHeading(row, scene.run);
  const blocks = blocksOf(row, scene);
  const track = h(
    "div.track",
    row.flagged ? drawFlagged(blocks, scene) : blocks.map((block) => drawBlock(block, scene, true)),
  );
  return h(
    "div.lane",
    { role: "group", "aria-label": `${row.lane} ${row.label}`.trim() },
    h("span.label.clip", row.label),
    track,
  );
}
