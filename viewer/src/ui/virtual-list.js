import { h } from "./dom.js";

const SPARE_ROWS = 8;

/** Rows of one height, of which only those near the window exist. It scrolls with whatever contains it. */
export class VirtualList {
  element = h("div.virtual");
  /** @type {Map<number, HTMLElement>} */
  #rows = new Map();
  #length = 0;
  /** @type {(index: number) => HTMLElement} */
  #render = () => h("div");

  /** @param {number} rowHeight */
  constructor(rowHeight) {
    this.rowHeight = rowHeight;
    addEventListener("scroll", () => this.#draw(), { capture: true, passive: true });
    addEventListener("resize", () => this.#draw());
  }

  /** @param {number} length @param {(index: number) => HTMLElement} render */
  show(length, render) {
    this.#length = length;
    this.#render = render;
    this.#rows.clear();
    this.element.replaceChildren();
    this.element.style.height = `${length * this.rowHeight}px`;
    this.#draw();
  }

  /** Whether a row is on screen, clear of what stays at the top. @param {number} index */
  isInSight(index) {
    const top = this.element.getBoundingClientRect().top + index * this.rowHeight;
    const head = this.element.parentElement?.firstElementChild?.getBoundingClientRect().bottom ?? 0;
    return top >= head - 1 && top + this.rowHeight <= innerHeight;
  }

  /**
   * Leaves the rows where they are on screen, though `change` makes what is above them taller.
   * @param {() => void} change
   */
  holdStill(change) {
    const { top } = this.element.getBoundingClientRect();
    change();
    this.element.closest(".panel")?.scrollBy(0, this.element.getBoundingClientRect().top - top);
    this.#draw();
  }

  /** Scrolls a near row just into sight, and a far one to the middle. @param {number} index */
  reveal(index) {
    const marker = this.#place(h("div.marker"), index);
    this.element.append(marker);
    marker.scrollIntoView({ block: this.#rows.has(index) ? "nearest" : "center" });
    marker.remove();
    this.#draw();
  }

  /** @param {HTMLElement} row @param {number} index */
  #place(row, index) {
    row.style.top = `${index * this.rowHeight}px`;
    row.style.height = `${this.rowHeight}px`;
    return row;
  }

  #draw() {
    if (!this.element.offsetParent) return;
    const { top } = this.element.getBoundingClientRect();
    const first = Math.max(0, Math.floor(-top / this.rowHeight) - SPARE_ROWS);
    const end = Math.min(this.#length, first + Math.ceil(innerHeight / this.rowHeight) + 2 * SPARE_ROWS);
    for (const [index, row] of this.#rows) {
      if (index >= first && index < end) continue;
      row.remove();
      this.#rows.delete(index);
    }
    // Backwards, so that each new row goes before its successor and the document stays in reading order.
    for (let index = end - 1; index >= first; index--) {
      if (this.#rows.has(index)) continue;
      const row = this.#place(this.#render(index), index);
      this.element.insertBefore(row, this.#rows.get(index + 1) ?? null);
      this.#rows.set(index, row);
    }
  }
}
