/** @import { Run } from "../model/run.js" */
/** @import { Route } from "./route.js" */
import { h } from "./dom.js";
import { focusOpenTab } from "./focus.js";
import { navigate } from "./route.js";

/**
 * @typedef {object} Tab
 * @property {string} name
 * @property {HTMLElement[]} content
 * @property {(run: Run, route: Route) => void} show
 * @property {Record<string, () => unknown>} keys Its own shortcuts
 */

/** The tabs' buttons and panels. Only the open tab is kept up to date. */
export class TabStrip {
  /** @param {Tab[]} tabs */
  constructor(tabs) {
    this.tabs = tabs;
    this.index = 0;
    this.buttons = tabs.map(({ name }, index) =>
      h(
        "button",
        { role: "tab", id: `tab-${name}`, "aria-controls": `panel-${name}`, onclick: () => this.open(index) },
        name,
      ),
    );
    this.panels = tabs.map(({ name, content }) =>
      h(
        "section.panel",
        { role: "tabpanel", id: `panel-${name}`, "aria-labelledby": `tab-${name}`, tabindex: -1 },
        content,
      ),
    );
    this.element = h("div.tabs", { role: "tablist", onkeydown: (event) => this.#press(event) }, this.buttons);
  }

  /** @param {number} index */
  open(index) {
    navigate({ tab: index === 0 ? "" : this.tabs[index].name.toLowerCase() });
  }

  /** @param {Run} run @param {Route} route */
  show(run, route) {
    const focused = this.panels.find((panel) => panel.contains(document.activeElement));
    this.index = Math.max(
      0,
      this.tabs.findIndex(({ name }) => name.toLowerCase() === route.tab),
    );
    this.buttons.forEach((button, index) => {
      button.setAttribute("aria-selected", String(index === this.index));
      button.tabIndex = index === this.index ? 0 : -1;
      this.panels[index].hidden = index !== this.index;
    });
    this.tabs[this.index].show(run, route);
    if (focused?.hidden) focusOpenTab();
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const distance = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!distance) return;
    event.preventDefault();
    this.open((this.index + distance + this.tabs.length) % this.tabs.length);
    this.buttons[this.index].focus();
  }
}
