import assert from "node:assert/strict";
import { test } from "node:test";
import { open, region, says } from "./support/browser.js";
import { finishedRun } from "./support/product.js";

test("learned claims and order are marked, and so is a test that is unlearned", async (t) => {
  const evidence = await finishedRun("learned", [], ["-j4"]);
  const page = await open(t, `${evidence.url}#job=test:unpack`);
  await says(region(page, "Claims"), "path:${build}/<img src=x>.tar");
  await says(region(page, "Claims"), "learned");
  await says(region(page, "Runs after"), "learned");
  assert.equal(await page.locator("img").count(), 0);
  await says(region(await open(t, `${evidence.url}#job=test:newcomer`), "Claims"), "It is unlearned");
});
