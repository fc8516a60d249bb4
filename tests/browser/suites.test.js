import assert from "node:assert/strict";
import { test } from "node:test";
import { open, region } from "./support/browser.js";
import { finishedRun } from "./support/product.js";

test("a suite that is needed stands for its tests, in both directions", async (t) => {
  const evidence = await finishedRun("suites");
  const page = await open(t, `${evidence.url}#job=test:upload`);
  const linksIn = (name) => region(page, name).getByRole("link");
  await linksIn("Needs").first().waitFor();
  assert.deepEqual(await linksIn("Needs").allTextContents(), ["parse", "print"]);
  assert.equal(await region(page, "Prerequisite graph").locator(".edge").count(), 2);
  await linksIn("Needs").first().click();
  await linksIn("Comes before").first().waitFor();
  assert.deepEqual(await linksIn("Comes before").allTextContents(), ["upload", "download"]);
});
