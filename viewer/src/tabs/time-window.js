/** @import { Interval } from "../model/run.js" */
import { duration } from "../ui/format.js";

const SHORTEST_MS = 1;
const TICK_PIXELS = 110;
const LONG_STEPS_S = [15, 30, 60, 120, 300, 600, 900, 1800, 3600];

/** The stretch of the run that is on screen. Until it is zoomed, it grows with a live run. */
export class TimeWindow {
  /** @type {Interval} */
  whole = { start: 0, end: SHORTEST_MS };
  /** @type {Interval | undefined} */
  #zoomed;
  pixels = 1;

  get start() {
    return (this.#zoomed ?? this.whole).start;
  }

  get length() {
    return Math.max(SHORTEST_MS, (this.#zoomed ?? this.whole).end - this.start);
  }

  /** The zoom as an address holds it: "1200-1350.5", in milliseconds of the run. Empty if all is in sight. */
  get text() {
    const since = (/** @type {number} */ time) => Number((time - this.whole.start).toFixed(3));
    return this.#zoomed ? `${since(this.#zoomed.start)}-${since(this.#zoomed.end)}` : "";
  }

  set text(text) {
    const [, from, to] = /^(\d+(?:\.\d+)?)-(\d+(?:\.\d+)?)$/.exec(text)?.map(Number) ?? [];
    if (to > from) this.#move(this.whole.start + from, to - from);
    else this.#zoomed = undefined;
  }

  /** The middle pixel of the part of an interval that is in sight, if any is. @param {Interval} interval */
  middleOf({ start, end }) {
    const [left, right] = [Math.max(0, this.pixelOf(start)), Math.min(this.pixels, this.pixelOf(end))];
    return left <= right ? (left + right) / 2 : undefined;
  }

  /** @param {number} time */
  pixelOf(time) {
    return ((time - this.start) / this.length) * this.pixels;
  }

  /** The left edge and width of the part of an interval that is in sight. @param {Interval} interval */
  extentOf({ start, end }) {
    const left = Math.max(-2, this.pixelOf(start));
    return { left, width: Math.min(this.pixels + 2, this.pixelOf(end)) - left };
  }

  /** @param {number} wantedStart @param {number} wantedLength */
  #move(wantedStart, wantedLength) {
    const length = Math.max(SHORTEST_MS, wantedLength);
    const start = Math.max(this.whole.start, Math.min(this.whole.end - length, wantedStart));
    this.#zoomed = length < this.whole.end - this.whole.start ? { start, end: start + length } : undefined;
  }

  /** @param {number} factor @param {number} pixel Stays where it is */
  zoom(factor, pixel = this.pixels / 2) {
    const length = Math.max(SHORTEST_MS, this.length / factor);
    this.#move(this.start + (this.length - length) * (pixel / this.pixels), length);
  }

  /** @param {number} pixels */
  pan(pixels) {
    this.#move(this.start + (pixels / this.pixels) * this.length, this.length);
  }

  /** Shows an interval with a margin. @param {Interval} interval */
  frame({ start, end }) {
    this.#move(start - (end - start) * 0.15, (end - start) * 1.3);
  }

  /** Brings an interval into sight at the present scale. @param {Interval} interval */
  reveal({ start, end }) {
    if (end < this.start || start > this.start + this.length) this.#move(start - this.length / 4, this.length);
  }

  /** Round times since the run began. */
  ticks() {
    const rough = (this.length * TICK_PIXELS) / this.pixels;
    const decade = 10 ** Math.floor(Math.log10(rough));
    const steps =
      rough <= 10_000 ? [1, 2, 5, 10].map((digit) => digit * decade) : LONG_STEPS_S.map((seconds) => seconds * 1000);
    const step = steps.find((each) => each >= rough) ?? Math.ceil(rough / 3_600_000) * 3_600_000;
    const digits = Math.max(0, 3 - Math.floor(Math.log10(step)));
    const first = Math.ceil((this.start - this.whole.start) / step);
    return Array.from({ length: Math.floor(this.length / step) + 1 }, (_, index) => (first + index) * step)
      .map((ms) => ({
        pixel: this.pixelOf(this.whole.start + ms),
        label: step >= 60_000 && ms > 0 ? duration(ms).replace(/ 0 (s|min)$/, "") : `${(ms / 1000).toFixed(digits)} s`,
      }))
      .filter(({ pixel }) => pixel < this.pixels - TICK_PIXELS / 2);
  }
}
