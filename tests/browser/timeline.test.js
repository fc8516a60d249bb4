import assert from "node:assert/strict";
import { test } from "node:test";
import { bars, details, inSight, lanes, open, openTab, press, region, row, says, titles } from "./support/browser.js";
import { contention, crowdedRun, finishedRun } from "./support/product.js";
import { repeated } from "./support/repeated.js";

const bar = (page, name) => bars(page, "Slots slot").and(page.getByTitle(new RegExp(`^${name}:`)));

test("a wait on another checkout names the holder, and is drawn apart from work", async (t) => {
  const { evidence, theirs, holder, finish } = await contention();
  await evidence.reached("kernels", (job) => job.queueMs > 500); // Shorter waits earn no advice
  await finish();
  const page = await open(t, evidence.url);
  const cause = `host:gpu, held by bench in ${theirs.source} (run ${holder.evidence.queue.runId})`;
  await says(region(page, "Longest waits"), `kernels waited for ${cause}`);
  await says(region(page, "Critical path"), "kernels");
  await says(region(page, "What to change"), evidence.queue.advice[0]);
  await says(row(page, "kernels"), evidence.job("kernels").waitReason.replace("waiting for", "waited for"));

  await openTab(page, "Timeline");
  assert.deepEqual(await lanes(page), ["Critical path", "Slots", "host:gpu"]);
  assert.ok((await titles(bars(page, "host:gpu other runs")))[0].startsWith(cause));
  assert.match((await titles(bars(page, "host:gpu this run")))[0], /^kernels: passed, .*on the critical path/);
  const wait = await bars(page, "host:gpu waiting").last().boundingBox();
  const work = await bars(page, "host:gpu this run").boundingBox();
  assert.ok(Math.abs(wait.x + wait.width - work.x) <= 2, "the work begins where the wait ends");
});

test("overlapping jobs take different slots, and choosing one lists the other", async (t) => {
  const page = await open(t, `${(await finishedRun("passing")).url}#tab=timeline`);
  assert.notEqual((await bar(page, "left").boundingBox()).y, (await bar(page, "right").boundingBox()).y);
  assert.match((await titles(bars(page, "Slots services")))[0], /^database/);
  await bar(page, "left").click();
  await says(region(page, "What overlapped this job"), "right also on workspace:cache");
  assert.ok(!(await region(page, "What overlapped this job").innerText()).includes("checkout"));
  assert.doesNotMatch(await bar(page, "right").getAttribute("class"), /dimmed/);
  assert.match(await bar(page, "checkout").getAttribute("class"), /dimmed/);
});

test("each attempt has its own bar", async (t) => {
  const page = await open(t, `${(await finishedRun("failing")).url}#tab=timeline&job=suite:upload`);
  await press(page, "Zoom to job");
  await says(bar(page, "upload, attempt 1"), "✕");
  await says(bar(page, "upload, attempt 2"), "✓");
});

test("zooming, dragging and fitting move the bars", async (t) => {
  const page = await open(t, `${(await finishedRun("failing")).url}#tab=timeline&job=suite:upload`);
  const axis = () =>
    page.locator(".axis span").evaluateAll((all) => all.map((tick) => tick.style.left + tick.textContent).join());
  const fitted = await axis();
  await press(page, "Zoom in");
  const zoomed = await axis();
  assert.notEqual(zoomed, fitted);
  const { x, y } = await page.locator(".track").first().boundingBox();
  await page.mouse.move(x + 200, y + 10);
  await page.mouse.down();
  await page.mouse.move(x + 300, y + 10, { steps: 3 });
  await page.mouse.up();
  assert.notEqual(await axis(), zoomed);
  await says(details(page).locator("h2"), "upload");
  await page.keyboard.press("0");
  assert.equal(await axis(), fitted);
});

test("thin bars merge, but never a failure", async (t) => {
  const page = await open(t, `${(await crowdedRun()).url}#tab=timeline`);
  const all = await titles(bars(page, "Slots slot"));
  assert.ok(all.some((title) => title.startsWith("last: failed")));
  assert.ok(all.length < 401);
  const drawn = all.map((title) => Number(/([\d,]+) attempts/.exec(title)?.[1].replace(",", "") ?? 1));
  assert.equal(
    drawn.reduce((a, b) => a + b),
    401,
  );
});

test("a job held back by another of its run shows that delay everywhere", async (t) => {
  const evidence = await finishedRun("sharded", [], ["-j4", "-R", "^[ab]$"]);
  const [first, second] = ["a", "b"].sort((x, y) => evidence.job(x).startedAt.localeCompare(evidence.job(y).startedAt));
  const cause = `host:device, held by ${first} in this run`;
  const page = await open(t, evidence.url);
  await says(region(page, "What to change"), "host:device delayed 1 job");
  await says(region(page, "Longest waits"), `${second} waited for ${cause}`);
  const waited = await row(page, second).locator(".figure").first().textContent();
  assert.match(waited, /^([5-9]\d\d ms|[\d.]+ s)$/);
  await row(page, second).click();
  await says(details(page), `Waited ${waited}`);
  await says(region(page, "Waits"), cause);
  await openTab(page, "Timeline");
  assert.match((await titles(bars(page, "host:device waiting")))[0], new RegExp(`^${second} waited .* for ${cause}`));
});

test("one failure among 3,000 is easy to hit, zooming stays on it, and the link has the zoom", async (t) => {
  const evidence = repeated(await finishedRun("crowd", ["-DJOBS=59"]), 50);
  const page = await open(t, `${evidence.url}#tab=timeline&job=test:case-1-0`);
  await says(page.locator(".outcome"), "3,000 jobs: 1 failed");
  const failure = bars(page, "Failures");
  assert.ok((await failure.boundingBox()).width >= 20);
  assert.equal(await failure.evaluate((element) => getComputedStyle(element).opacity), "1");
  await says(page.locator(".flag"), "last-25");
  await page.keyboard.press("Escape");

  for (let step = 0; step < 6; step++) await page.keyboard.press("+");
  assert.ok(await inSight(failure));
  await page.keyboard.press("0");
  await failure.hover({ position: { x: 2, y: 10 } });
  await page.keyboard.down("Control");
  for (let step = 0; step < 12; step++) await page.mouse.wheel(0, -50);
  await page.keyboard.up("Control");
  await failure.click();
  await says(details(page).locator("h2"), "last-25");

  await press(page, "Fit");
  await page.waitForURL((url) => !url.hash.includes("zoom="));
  await press(page, "Zoom to job");
  await page.waitForURL(/zoom=/);
  const shared = await open(t, page.url());
  const [here, there] = await Promise.all([failure.boundingBox(), bars(shared, "Failures").boundingBox()]);
  assert.ok(here.width > 300 && Math.abs(here.x - there.x) < 2 && Math.abs(here.width - there.width) < 2);
});
