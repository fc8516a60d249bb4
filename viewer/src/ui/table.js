/** @import { Child } from "./dom.js" */
/** @import { Route } from "./route.js" */
import { h, refill } from "./dom.js";
import { currentRoute, navigate } from "./route.js";
import { VirtualList } from "./virtual-list.js";

const ROW_HEIGHT = 32;
const PAGE_ROWS = 15;

/**
 * @template Item
 * @typedef {object} Column
 * @property {string} title
 * @property {"status" | "narrow" | "brief" | "name" | "text" | "extra" | "figure" | "action"} role How it is sized. An
 *   `extra` goes first when space is short, and figures sort downwards
 * @property {"wide" | "medium"} [needs] The least space in which it is shown
 * @property {(item: Item) => Child} cell
 * @property {(item: Item) => string | number} [key] What it sorts by
 */

const collator = new Intl.Collator("en", { numeric: true });

/** Widens every table's name column. Long names also take the place of the lesser columns. @param {number} letters */
export function makeRoomForNames(letters) {
  document.body.style.setProperty("--name-letters", String(letters));
  document.body.classList.toggle("long-names", letters > 48);
}

/** @param {Pick<Column<unknown>, "role" | "needs">} column */
function cellOf({ role, needs }) {
  return `div.${role}${needs ? `.needs-${needs}` : ""}`;
}

/**
 * A sortable table of any length, which is one stop for the keyboard. Its cursor is an item and not a position, so it
 * follows that item through searching, sorting and refreshing, and stays when the details close.
 * @template Item
 */
export class Table {
  #list = new VirtualList(ROW_HEIGHT);
  #head = h("div.row.head", { role: "row", "aria-rowindex": 1 });
  #empty = h("p.empty");
  /** @type {Item[]} */
  #given = [];
  /** @type {Item[]} */
  #items = [];
  /** @type {string | undefined} */
  #cursorKey;
  #cursor = -1;
  #isChosen = false;
  #shownRoute = "";
  /** @type {{column: Column<Item>, direction: number} | undefined} */
  #order;

  /**
   * @param {string} name @param {Column<Item>[]} columns
   * @param {(item: Item) => string} keyOf What identifies an item from one snapshot to the next
   * @param {(item: Item) => Partial<Route> | undefined} routeOf Where choosing a row leads
   * @param {(item: Item) => Child} banner Content for a row that spans all columns
   */
  constructor(name, columns, keyOf, routeOf, banner = () => undefined) {
    this.name = name;
    this.columns = columns;
    this.keyOf = keyOf;
    this.routeOf = routeOf;
    this.banner = banner;
    const onkeydown = (/** @type {KeyboardEvent} */ event) => this.#press(event);
    this.grid = h(
      "div.grid",
      { role: "grid", "aria-label": name, tabindex: 0, onkeydown },
      this.#head,
      this.#list.element,
    );
    this.element = h("div.table", this.grid, this.#empty);
  }

  /** @param {Item[]} items @param {Item | undefined} selected @param {string} whenEmpty */
  show(items, selected, whenEmpty) {
    this.#given = items;
    this.#isChosen = selected !== undefined;
    if (selected) this.#cursorKey = this.keyOf(selected);
    refill(this.#empty, items.length === 0 && whenEmpty);
    this.#draw();
    // Only what the user did scrolls the table. A refresh does not.
    const route = JSON.stringify({ ...currentRoute(), log: "" });
    if (route !== this.#shownRoute && this.#cursor >= 0) this.#list.reveal(this.#cursor);
    this.#shownRoute = route;
  }

  /** Chooses the row so many after the cursor. @param {number} distance */
  step(distance) {
    const index = Math.max(0, Math.min(this.#items.length - 1, this.#cursor + distance));
    if (index >= this.#items.length) return;
    this.#choose(index, "replace");
    this.#list.reveal(index);
    if (!document.activeElement?.closest("#details")) this.grid.focus({ preventScroll: true });
  }

  /** @param {number} index @param {"push" | "replace"} entry */
  #choose(index, entry) {
    this.#cursorKey = this.keyOf(this.#items[index]);
    this.#list.holdStill(() => navigate(this.routeOf(this.#items[index]) ?? {}, entry));
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    /** @type {Record<string, number>} */
    const distances = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: PAGE_ROWS,
      PageUp: -PAGE_ROWS,
      End: Infinity,
      Home: -Infinity,
      Enter: 0,
    };
    if (event.target !== this.grid || !(event.key in distances)) return;
    event.preventDefault();
    this.step(distances[event.key]);
    if (event.key === "Enter") document.getElementById("details")?.focus();
  }

  #sorted() {
    const key = this.#order?.column.key;
    if (!key) return this.#given;
    const direction = this.#order?.direction ?? 1;
    return this.#given
      .map((item) => ({ item, value: key(item) }))
      .sort(
        ({ value: a }, { value: b }) =>
          direction * (typeof a === "string" ? collator.compare(a, String(b)) : a - Number(b)),
      )
      .map(({ item }) => item);
  }

  #draw() {
    this.#items = this.#sorted();
    this.#cursor =
      this.#cursorKey === undefined ? -1 : this.#items.findIndex((item) => this.keyOf(item) === this.#cursorKey);
    this.grid.setAttribute("aria-rowcount", String(this.#items.length + 1));
    this.grid.setAttribute("aria-activedescendant", this.#cursor < 0 ? "" : `${this.name}-${this.#cursor}`);
    refill(
      this.#head,
      this.columns.map((column) => this.#header(column)),
    );
    this.#list.show(this.#items.length, (index) => this.#row(index));
  }

  /** @param {Column<Item>} column */
  #header(column) {
    const direction = this.#order?.column === column ? this.#order.direction : 0;
    const onclick = () => {
      const first = column.role === "figure" ? -1 : 1;
      this.#order = direction === -first ? undefined : { column, direction: direction ? -first : first };
      this.#draw();
    };
    const arrow = h("span", { "aria-hidden": true }, [" ↓", "", " ↑"][direction + 1]);
    return h(
      cellOf(column),
      { role: "columnheader", "aria-sort": ["descending", undefined, "ascending"][direction + 1] },
      column.key ? h("button.plain", { onclick }, h("span.words", column.title), arrow) : h("span.words", column.title),
    );
  }

  /** @param {number} index */
  #row(index) {
    const item = this.#items[index];
    const banner = this.banner(item);
    const cells = banner
      ? h("div.banner", { role: "gridcell" }, banner)
      : this.columns.map((column) => h(cellOf(column), { role: "gridcell" }, column.cell(item)));
    const attributes = {
      role: "row",
      id: `${this.name}-${index}`,
      "aria-rowindex": index + 2,
      "aria-selected": index === this.#cursor && this.#isChosen,
      onclick: () => this.#choose(index, "push"),
    };
    const row = h(index === this.#cursor ? "div.row.cursor" : "div.row", attributes, cells);
    for (const link of row.querySelectorAll("a")) link.tabIndex = -1;
    return row;
  }
}
