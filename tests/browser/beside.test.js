import assert from "node:assert/strict";
import { test } from "node:test";
import { choose, notice, open, region, row, says, write } from "./support/browser.js";
import { Checkout, finishedRun, newFolder } from "./support/product.js";

test("a failure names what ran beside it, and a retry that it passed alone", async (t) => {
  const evidence = await finishedRun("colliding", [], ["-j4", "-R", "flaky|broken"]);
  const page = await open(t, evidence.url);
  const command = `interlock learn --test-dir ${evidence.queue.scope.buildDir}`;
  await says(region(page, "Why it failed"), "Failed beside flaky in this run.");
  await says(region(page, "Why it failed"), command);
  await says(region(page, "Worth a look"), "Passed alone; failed beside broken in this run.");
  await row(page, "flaky").click();
  await says(region(page, "Beside its failure"), "in attempt 1: broken in this run");
  await says(region(page, "Beside its failure"), command);
});

test("a test of another checkout is named, as text", async (t) => {
  const [theirs, ours] = await Promise.all([Checkout.of("colliding"), Checkout.of("colliding")]);
  const locks = newFolder("locks");
  const squatter = theirs.ctest(locks, "-j4", "-R", "img");
  await squatter.evidence.reached("<img src=x>", (job) => job?.state === "running");
  const victim = ours.ctest(locks, "-j4", "-R", "victim");
  await victim.ended;
  theirs.go();
  await squatter.ended;
  const page = await open(t, `${victim.evidence.url}#job=test:victim`);
  const name = `<img src=x> in ${theirs.source} (run ${squatter.evidence.queue.runId})`;
  await says(region(page, "Why it failed"), `Failed beside ${name}`);
  await says(region(page, "Beside its failure"), name);
  assert.equal(await page.locator("img").count(), 0);
});

test("what was kept is marked, the rest are counted, and PARALLEL_SAFE is not offered", async (t) => {
  const evidence = await finishedRun("colliding", [], ["-j4", "-R", "flaky|broken"]);
  const broken = evidence.job("broken");
  const beside = { jobs: [{ runId: "other", job: "web", workspace: "/b", kind: "service" }], omitted: 1200 };
  const declared = { ...broken, runsAlone: "declared", failedBeside: { ...broken.failedBeside, beside } };
  const page = await open(t, `${evidence.url}#job=test:broken`);
  await choose(page, "Refresh…", write({ ...evidence.queue, jobs: [declared] }));
  await notice(page, "Refreshed");
  await says(region(page, "Why it failed"), "Failed beside the service web in /b (run other) and 1,200 more.");
  await says(region(page, "Claims"), "Declared jobs run alone");
  assert.ok(!(await page.locator("body").innerText()).includes("PARALLEL_SAFE"));
});

test("a learned test is not sent to be learned again", async (t) => {
  const evidence = await finishedRun("colliding", [], ["-j4", "-R", "flaky|broken"]);
  const broken = evidence.job("broken");
  const failedBeside = { ...broken.failedBeside, isLearned: true, learnCommand: "interlock learn --check" };
  const page = await open(t, `${evidence.url}#job=test:broken`);
  await choose(page, "Refresh…", write({ ...evidence.queue, jobs: [{ ...broken, failedBeside }] }));
  await notice(page, "Refreshed");
  await says(region(page, "Beside its failure"), "learning cannot see. To check its file, try interlock learn --check");
});
