/** @import { Job } from "../data/documents.js" */
/** @import { Bar, Row } from "../model/lanes.js" */
/** @import { Interval, Run } from "../model/run.js" */
/** @import { Route } from "../ui/route.js" */
import { timelineRows } from "../model/lanes.js";
import { sharedMs } from "../model/overlap.js";
import { jobMatcher } from "../model/search.js";
import { h, refill, styled } from "../ui/dom.js";
import { Filters, stateChoices } from "../ui/filters.js";
import { navigate } from "../ui/route.js";
import { VirtualList } from "../ui/virtual-list.js";
import { TimeWindow } from "./time-window.js";
import { listenForGestures } from "./timeline-gestures.js";
import { drawRow } from "./timeline-row.js";

const ROW_HEIGHT = 26;
const HINT =
  "Choose a job to see what overlapped it. Drag to move, and zoom with Ctrl and the wheel. " +
  "Other runs' holds are known only while a job of this run waited on them.";

function legend() {
  const keys = [
    ["work.good", "Work"],
    ["wait", "Wait"],
    ["foreign", "Another run's hold"],
    ["kept", "Kept for dependents"],
    ["work.good.critical", "Critical path"],
  ];
  return h(
    "p.legend",
    keys.map(([look, meaning]) => h("span", h(`span.swatch.${look}`), meaning)),
  );
}

/**
 * From a job's first wait to its end.
 * @param {Run} run
 * @param {Job | undefined} job
 * @returns {Interval | undefined}
 */
function lifeOf(run, job) {
  const start = job?.queuedAt ?? job?.startedAt ?? null;
  return start === null ? undefined : { start, end: job?.endedAt ?? run.end };
}

export class TimelineTab {
  name = "Timeline";
  #view = new TimeWindow();
  #list = new VirtualList(ROW_HEIGHT);
  #axis = h("div.axis");
  #backdrop = h("div.backdrop");
  #empty = h("p.empty");
  /** @type {{run: Run, rows: Row[], matching: Set<Job>, selected: Job | undefined} | undefined} */
  #shown;

  keys = {
    "+": () => this.#change(() => this.#view.zoom(2)),
    "=": () => this.#change(() => this.#view.zoom(2)),
    "-": () => this.#change(() => this.#view.zoom(0.5)),
    0: () => this.#frame(this.#view.whole),
    z: () => this.#frame(this.#shown && lifeOf(this.#shown.run, this.#shown.selected)),
    ArrowLeft: () => this.#change(() => this.#view.pan(-this.#view.pixels / 5)),
    ArrowRight: () => this.#change(() => this.#view.pan(this.#view.pixels / 5)),
    j: () => this.#step(1),
    k: () => this.#step(-1),
  };

  #toJob = h("button", { onclick: this.keys.z }, "Zoom to job");
  #zoom = h(
    "div.switch",
    h("button", { "aria-label": "Zoom out", onclick: this.keys["-"] }, "−"),
    h("button", { "aria-label": "Zoom in", onclick: this.keys["+"] }, "+"),
    h("button", { onclick: this.keys[0] }, "Fit"),
    this.#toJob,
  );
  #filters = new Filters("Search jobs, claims and reasons", "only");

  constructor() {
    const chart = h("div.chart", h("div.ruler", this.#axis), this.#backdrop, this.#list.element, this.#empty);
    this.content = [this.#filters.element, h("div.chart-tools", legend(), this.#zoom), chart, h("p.footnote", HINT)];
    listenForGestures(chart, this.#axis, this.#view, () => this.#draw());
    new ResizeObserver(() => {
      if (this.#axis.clientWidth !== this.#view.pixels) requestAnimationFrame(() => this.#draw());
    }).observe(this.#axis);
  }

  /** @param {Run} run @param {Route} route */
  show(run, route) {
    const selected = run.jobs.get(route.job);
    const newlySelected = selected?.id !== this.#shown?.selected?.id && lifeOf(run, selected);
    const rows = run === this.#shown?.run ? this.#shown.rows : timelineRows(run);
    this.#shown = { run, rows, selected, matching: new Set(run.queue.jobs.filter(jobMatcher(route))) };
    this.#view.whole = { start: run.queue.startedAt, end: run.end };
    if (newlySelected) this.#view.reveal(newlySelected);
    this.#filters.show(route, stateChoices(run.queue.jobs));
    this.#toJob.toggleAttribute("disabled", !lifeOf(run, selected));
    refill(this.#empty, rows.length === 0 && "No job has started or waited.");
    this.#draw();
  }

  /** @param {() => void} move */
  #change(move) {
    move();
    this.#draw();
  }

  /** @param {Interval | undefined} interval */
  #frame(interval) {
    if (interval) this.#change(() => this.#view.frame(interval));
  }

  /** Chooses the next or previous job in the order they started. @param {number} distance */
  #step(distance) {
    const jobs = [...(this.#shown?.matching ?? [])]
      .filter((job) => job.startedAt !== null)
      .sort((a, b) => Number(a.startedAt) - Number(b.startedAt));
    const next = jobs[jobs.findIndex((job) => job === this.#shown?.selected) + distance];
    if (next) navigate({ job: next.id }, "replace");
  }

  #draw() {
    if (!this.#shown || this.#axis.clientWidth === 0) return;
    const { run, rows, matching, selected } = this.#shown;
    const view = this.#view;
    view.pixels = this.#axis.clientWidth;
    const work = selected ? run.workOf(selected) : [];

    const ticks = view.ticks().map(({ pixel, label }) => ({ label, place: { left: `${pixel}px` } }));
    refill(
      this.#axis,
      ticks.map(({ label, place }) => styled(h("span", label), place)),
    );
    const bands = work.map((each) => view.extentOf(each)).filter(({ width }) => width >= 0);
    refill(
      this.#backdrop,
      ticks.map(({ place }) => styled(h("span.rule"), place)),
      bands.map(({ left, width }) => styled(h("span.band"), { left: `${left}px`, width: `${width}px` })),
    );

    const isDimmed = (/** @type {Bar} */ bar) => {
      if (!bar.job || bar.job === selected) return false;
      return !matching.has(bar.job) || (work.length > 0 && sharedMs(work, [bar]) === 0);
    };
    const scene = { run, view, selected, isDimmed, frame: (/** @type {Interval} */ interval) => this.#frame(interval) };
    this.#list.show(rows.length, (index) => drawRow(rows[index], scene));
  }
}
