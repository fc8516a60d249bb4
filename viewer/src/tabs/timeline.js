/** @import { Job } from "../data/documents.js" */
/** @import { Bar, Row } from "../model/lanes.js" */
/** @import { Interval, Run } from "../model/run.js" */
/** @import { Route } from "../ui/route.js" */
import { timelineRows } from "../model/lanes.js";
import { timeBeside } from "../model/overlap.js";
import { hull, stretchOf, waitsOf, workOf } from "../model/run.js";
import { jobMatcher, partMatcher } from "../model/search.js";
import { h, refill, styled } from "../ui/dom.js";
import { Filters, stateChoices } from "../ui/filters.js";
import { navigate, remember } from "../ui/route.js";
import { VirtualList } from "../ui/virtual-list.js";
import { TimeWindow } from "./time-window.js";
import { listenForGestures } from "./timeline-gestures.js";
import { drawRow, isFailed } from "./timeline-row.js";

const ROW_HEIGHT = 26;
// Browsers limit how often the address may change, so it gets the zoom once that has come to rest.
const REST_MS = 100;
const HINT =
  "Choose a job to see what overlapped it. Drag to move, and zoom with Ctrl and the wheel. " +
  "Other runs' holds are known only while a job of this run waited on them.";

/** @param {Run} run */
function legend(run) {
  const keys = [
    ["work.good", "Work"],
    ["wait", "Wait"],
    ["foreign", run.hasShards ? "Another shard's or run's hold" : "Another run's hold"],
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
 * @param {Job | undefined} job
 * @returns {Interval | undefined}
 */
function lifeOf(job) {
  const stretches = job ? [...waitsOf(job).flatMap(stretchOf), ...workOf(job)] : [];
  return stretches.length === 0 ? undefined : hull(stretches);
}

export class TimelineTab {
  name = "Timeline";
  #view = new TimeWindow();
  #list = new VirtualList(ROW_HEIGHT);
  #axis = h("div.axis");
  #backdrop = h("div.backdrop");
  #empty = h("p.empty");
  /** @type {{run: Run, rows: Row[], matching: Set<Job>, part: string, selected: Job | undefined} | undefined} */
  #shown;
  /** The job chosen last, from which the keys go on after the details have closed. */
  #cursor = "";
  #zoomInAddress = "";
  #restTimer = 0;

  keys = {
    "+": () => this.#zoomBy(2),
    "=": () => this.#zoomBy(2),
    "-": () => this.#zoomBy(0.5),
    0: () => this.#frame(this.#view.whole),
    z: () => this.#frame(lifeOf(this.#shown?.selected)),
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

  /** @param {Run} first */
  constructor(first) {
    this.#filters.offerParts(first);
    const chart = h("div.chart", h("div.ruler", this.#axis), this.#backdrop, this.#list.element, this.#empty);
    this.content = [
      this.#filters.element,
      h("div.chart-tools", legend(first), this.#zoom),
      chart,
      h("p.footnote", HINT),
    ];
    listenForGestures(
      chart,
      this.#axis,
      this.#view,
      () => this.#moved(),
      () => this.#landmarks(),
    );
    new ResizeObserver(() => {
      if (this.#axis.clientWidth !== this.#view.pixels) requestAnimationFrame(() => this.#draw());
    }).observe(this.#axis);
  }

  /** @param {Run} run @param {Route} route */
  show(run, route) {
    const selected = run.jobs.get(route.job);
    const newlySelected = selected?.id !== this.#shown?.selected?.id && selected;
    const inPart = partMatcher(run, route.part);
    const rows =
      run === this.#shown?.run && route.part === this.#shown.part
        ? this.#shown.rows
        : timelineRows(run).filter(({ part }) => part === undefined || inPart([part]));
    const matching = new Set(run.queue.jobs.filter(jobMatcher(run, route)));
    this.#shown = { run, rows, selected, matching, part: route.part };
    this.#cursor = selected?.id ?? this.#cursor;
    this.#view.whole = { start: run.queue.startedAt, end: run.end };
    const zoomIsGiven = route.zoom !== this.#zoomInAddress;
    if (zoomIsGiven) this.#view.text = this.#zoomInAddress = route.zoom;
    this.#filters.show(route, stateChoices(run.queue.jobs));
    this.#toJob.toggleAttribute("disabled", !lifeOf(selected));
    refill(this.#empty, rows.length === 0 && "No job has started or waited.");
    this.#draw();
    if (newlySelected) this.#reveal(newlySelected, rows, !zoomIsGiven);
  }

  /** @param {Job} job @param {Row[]} rows @param {boolean} mayPan */
  #reveal(job, rows, mayPan) {
    const life = lifeOf(job);
    if (life && mayPan) this.#change(() => this.#view.reveal(life));
    const own = rows.flatMap((row, index) => (row.bars.some((bar) => bar.job === job) ? index : []));
    if (own.length > 0 && !own.some((index) => this.#list.isInSight(index))) this.#list.reveal(own[0]);
  }

  /** The pixels of what a zoom should stay on: the chosen job, then the failures, as far as they are in sight. */
  #landmarks() {
    const { selected, rows = [] } = this.#shown ?? {};
    const failures = rows.flatMap((row) => (row.flagged ? row.bars : []));
    return [...(selected ? workOf(selected) : []), ...failures].flatMap((each) => this.#view.middleOf(each) ?? []);
  }

  /** @param {number} factor */
  #zoomBy(factor) {
    this.#change(() => this.#view.zoom(factor, this.#landmarks()[0]));
  }

  #moved() {
    this.#draw();
    clearTimeout(this.#restTimer);
    this.#restTimer = setTimeout(() => remember({ zoom: (this.#zoomInAddress = this.#view.text) }), REST_MS);
  }

  /** @param {() => void} move */
  #change(move) {
    const before = this.#view.text;
    move();
    if (this.#view.text !== before) this.#moved();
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
    const next = jobs[jobs.findIndex((job) => job.id === this.#cursor) + distance];
    if (next) navigate({ job: next.id }, "replace");
  }

  #draw() {
    if (!this.#shown || this.#axis.clientWidth === 0) return;
    const { run, rows, matching, part, selected } = this.#shown;
    const view = this.#view;
    view.pixels = this.#axis.clientWidth;
    const work = selected ? workOf(selected) : [];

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

    const inPart = partMatcher(run, part);
    const isDimmed = (/** @type {Bar} */ bar) => {
      if (!bar.job || bar.job === selected) return false;
      if (!matching.has(bar.job) || !inPart([bar.part])) return true;
      // A failure is never played down just because another job is chosen.
      if (work.length === 0 || isFailed(bar)) return false;
      return timeBeside(work, [bar]) === 0;
    };
    const scene = { run, view, selected, isDimmed, frame: (/** @type {Interval} */ interval) => this.#frame(interval) };
    this.#list.show(rows.length, (index) => drawRow(rows[index], scene));
  }
}
