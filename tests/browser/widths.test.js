import assert from "node:assert/strict";
import { test } from "node:test";
import { open, openTab, press, rows } from "./support/browser.js";
import { finishedRun } from "./support/product.js";

/** Runs in the page: each element's text, without the letters that something clips. */
function legible(elements) {
  return elements.map((element) => {
    let text = "";
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    for (let node; (node = walker.nextNode());) {
      const clips = [];
      for (let box = node.parentElement; box; box = box.parentElement)
        if (getComputedStyle(box).overflowX !== "visible") clips.push(box.getBoundingClientRect());
      for (let at = 0; at < node.length; at++) {
        const range = new Range();
        range.setStart(node, at);
        range.setEnd(node, at + 1);
        const { left, right } = range.getBoundingClientRect();
        if (clips.every((clip) => left >= clip.left - 1 && right <= clip.right + 1)) text += node.data[at];
      }
    }
    return text;
  });
}

/** Runs in the page: the controls that reach past the window's sides, and whether anything scrolls sideways. */
function overflowing() {
  const boxes = [document.documentElement, ...document.querySelectorAll(".panel, aside, .row")];
  const controls = [...document.querySelectorAll("button, input, select")].filter((control) => {
    const { left, right } = control.getBoundingClientRect();
    return left < 0 || right > innerWidth;
  });
  return [...boxes.filter((box) => box.scrollWidth > box.clientWidth + 1), ...controls].map((each) =>
    each.textContent.slice(0, 40),
  );
}

const SIZES = { "at 1280 px": [1280, false], "at 1024 px with details open": [1024, true], "at 400 px": [400, false] };

for (const [size, [width, withDetails]] of Object.entries(SIZES)) {
  test(`long names can be told apart, numbers are whole and everything fits, ${size}`, async (t) => {
    const page = await open(t, (await finishedRun("verbose")).url, { viewport: { width, height: 1600 } });
    if (withDetails) await rows(page).first().click();
    const check = async (place) => {
      const shown = await rows(page).locator(".name .pieces").evaluateAll(legible);
      assert.equal(
        new Set(shown.map((name) => name.match(/Full|Gone|Zstd|Lz/g)?.join())).size,
        4,
        `${place}: ${shown}`,
      );
      const figures = rows(page).locator(".figure:visible");
      assert.deepEqual(await figures.evaluateAll(legible), await figures.allTextContents(), place);
      assert.deepEqual(await page.evaluate(overflowing), [], place);
    };
    await check("Jobs");
    if (width === 1280) assert.ok((await rows(page).locator(".text").first().boundingBox()).width > 180);
    await press(page, /^Events/);
    await check("Events");
    for (const tab of ["Catalog", "Invocations"]) {
      await openTab(page, tab);
      await check(tab);
    }
    assert.equal(await page.getByRole("columnheader", { name: "Memory" }).isVisible(), width > 400);
    await openTab(page, "Timeline");
    assert.deepEqual(await page.evaluate(overflowing), []);
  });
}
