import assert from "node:assert/strict";
import { test } from "node:test";
import { details, hasFocus, inSight, names, open, press, region, row, rows, says } from "./support/browser.js";
import { finishedRun } from "./support/product.js";

const crowd = () => finishedRun("crowd", ["-DJOBS=59"]);
const viewport = { width: 1100, height: 600 };
const marked = (page) => page.locator(".row.cursor:visible");

async function assertOn(page, name) {
  assert.equal(await marked(page).locator(".name").textContent(), name);
  assert.ok(await inSight(marked(page)), `${name} is out of sight`);
}

test("a job chosen by link is in sight, and stays chosen through searching and closing", async (t) => {
  const page = await open(t, `${(await crowd()).url}#job=test:case-47`, { viewport });
  await assertOn(page, "case-47");
  await page.keyboard.type("/case-4");
  await assertOn(page, "case-47");
  await page.keyboard.type("1");
  assert.equal(await marked(page).count(), 0);
  await page.getByRole("searchbox").fill("");
  await assertOn(page, "case-47");
  assert.ok(await inSight(page.getByRole("searchbox")));

  await press(page, "Close details");
  await assertOn(page, "case-47");
  assert.ok(await hasFocus(page.getByRole("grid")));
  await page.keyboard.type("/case-4\n");
  await assertOn(page, "case-47");
  await page.keyboard.press("ArrowDown");
  await says(details(page).locator("h2"), "case-48");
});

test("the keyboard keeps its place when the details close", async (t) => {
  const page = await open(t, (await crowd()).url, { viewport });
  for (const key of ["j", "End", "ArrowUp", "Enter"]) await page.keyboard.press(key);
  assert.ok(await hasFocus(details(page)));
  await page.keyboard.press("Escape");
  await assertOn(page, "case-58");
  await page.keyboard.press("ArrowUp");
  await assertOn(page, "case-57");

  const link = region(page, "Why it failed").getByRole("link", { name: "last" });
  await link.press("Enter");
  await assertOn(page, "last");
  await press(page, "Close details");
  assert.ok(await hasFocus(link));
});

test("a double click chooses one row, which stays under the pointer", async (t) => {
  const page = await open(t, (await finishedRun("failing")).url, { viewport: { width: 1100, height: 900 } });
  const name = (await names(page))[1];
  for (const x of [200, 900]) {
    await row(page, name).scrollIntoViewIfNeeded();
    const { y } = await rows(page).nth(1).boundingBox();
    await page.mouse.dblclick(x, y + 16);
    await says(details(page).locator("h2"), name);
    assert.ok(Math.abs((await marked(page).boundingBox()).y - y) <= 1);
    assert.ok(await hasFocus(page.getByRole("grid")));
    await page.keyboard.press("Escape");
  }
});
