import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import {
  choose,
  details,
  names,
  notice,
  open,
  openServed,
  openTab,
  press,
  region,
  row,
  rows,
  says,
  write,
} from "./support/browser.js";
import { Checkout, crowdedRun, finishedRun } from "./support/product.js";

const ways = { "from disk": (t, evidence) => open(t, evidence.url), "over HTTP": openServed };

for (const [way, openReport] of Object.entries(ways)) {
  test(`the first screen names the root cause and what it blocked, ${way}`, async (t) => {
    const evidence = await finishedRun("failing");
    const page = await openReport(t, evidence);
    await says(page.locator(".outcome"), /Failed after .* 7 jobs: 2 failed, 2 blocked, 3 passed · 1 flaky/);
    const card = region(page, "Why it failed");
    assert.deepEqual(await card.locator("strong").allTextContents(), ["migrate", "lint"]);
    await says(card, /migrate ✕failed Output It exited with code 3/);
    await says(card, /Root cause of 2 blocked jobs: (seed, api|api, seed)/);
    await says(region(page, "Worth a look"), /upload flaky needed 2 attempts/);
    await says(region(page, "Worth a look"), /daemon leaked/);
    assert.ok(!(await page.content()).includes("secret-output"));
  });
}

test("with --fail-fast the real failure comes first, and jobs that never ran are not blamed", async (t) => {
  const page = await open(t, (await (await Checkout.of("stopped")).run(["--fail-fast"]).ended).url);
  const card = region(page, "Why it failed");
  assert.deepEqual(await card.locator("strong").allTextContents(), ["broken"]);
  assert.doesNotMatch(await card.innerText(), /setup|user|Show/);
  assert.equal((await names(page))[0], "broken");
  await card.getByRole("link", { name: "10 jobs" }).click();
  assert.equal(await rows(page).filter({ hasText: "not-run" }).count(), 10);
});

test("invocations use the words of the other tabs, and count a job's whole tree", async (t) => {
  const checkout = await Checkout.of("endings", `-DNODE=${process.execPath}`);
  const { evidence, ended, interrupt } = checkout.run(["--jobs", "4"]);
  await evidence.reached("skips", (job) => job?.state === "skipped");
  await evidence.reached("hangs", (job) => job.state === "timed-out");
  await evidence.reached(
    "hungry",
    ({ history }) => history[0] && fs.statSync(evidence.path(history[0].log), { throwIfNoEntry: false })?.size > 0,
  );
  interrupt();
  await ended;
  const page = await open(t, evidence.url);
  for (const tab of ["Queue", "Invocations"]) {
    await openTab(page, tab);
    for (const [name, state] of Object.entries({ skips: "skipped", hangs: "timed-out", hungry: "cancelled" }))
      assert.equal(await row(page, name).locator(".status .words").textContent(), state);
  }
  const [, , cpu, memory] = await row(page, "hungry").locator(".figure").allTextContents();
  assert.match(cpu, /^([5-9]\d\d ms|[\d.]+ s)$/);
  assert.match(memory, /^[23]\d\d\.\d MiB$/);
  await row(page, "hungry").click();
  await says(details(page), new RegExp(`^✕ hungry ■cancelled .* CPU ${cpu} Peak memory ${memory}`));
});

test("a run that is red only for a flaky job names that job", async (t) => {
  const evidence = await finishedRun("failing");
  const page = await open(t, evidence.url);
  await choose(page, "Refresh…", write({ ...evidence.queue, jobs: [evidence.job("schema"), evidence.job("upload")] }));
  await notice(page, "Refreshed");
  await says(region(page, "Why it failed"), /FAILED upload ✓passed flaky .*only after a failed attempt/);
});

test("a passing run shows its scope, snapshot time, prerequisites and claims", async (t) => {
  const evidence = await finishedRun("passing");
  const { queue } = evidence;
  const page = await open(t, evidence.url);
  await says(page.locator("h1"), "Passed in");
  assert.deepEqual(await page.getByRole("tab").allTextContents(), ["Queue", "Timeline", "Invocations", "Catalog"]);
  assert.equal(await region(page, "Why it failed").count(), 0);
  await says(region(page, "Scope"), `Run ${queue.runId} Checkout ${queue.scope.workspace}`);
  await says(page.locator(".snapshot"), queue.generatedAt.slice(0, 19).replace("T", " "));
  await says(row(page, "checkout"), /passed checkout .*seed runs alone/);
  await says(row(page, "left"), "workspace:cache (shared)");
  await row(page, "checkout").click();
  await says(region(page, "Claims"), /PARALLEL_SAFE lifts this.*host:gate exclusive/);
  await says(region(page, "Transitions"), /running.*passed/);
});

test("search, filters and sorting narrow and order the jobs, and survive a reload", async (t) => {
  const page = await open(t, (await finishedRun("failing")).url);
  await press(page, /^blocked/);
  await press(page, /^flaky/);
  await press(page, "Job");
  assert.deepEqual(await names(page), ["api", "seed", "upload"]);
  await press(page, "Job");
  assert.deepEqual(await names(page), ["upload", "seed", "api"]);
  await page.getByRole("searchbox").fill("UPL");
  await page.reload();
  await rows(page).waitFor();
  assert.deepEqual(await names(page), ["upload"]);
  await page.getByRole("searchbox").fill("no such job");
  await says(page.getByRole("tabpanel"), "No job matches.");
});

test("prerequisites can be followed as a graph, and Back returns", async (t) => {
  const page = await open(t, `${(await finishedRun("failing")).url}#job=suite:api`);
  await says(details(page), /Root cause migrate/);
  assert.equal(await region(page, "Attempts").count(), 0);
  const graph = region(page, "Prerequisite graph");
  assert.deepEqual(await graph.locator("li > .clip").allTextContents(), ["schema", "migrate", "seed", "api"]);
  assert.equal(await graph.locator(".edge").count(), 3);
  await graph.getByRole("link", { name: "migrate" }).click();
  await says(graph.locator("[aria-current]"), "migrate");
  await page.goBack();
  await details(page).getByRole("heading", { name: "api" }).waitFor();
});

test("a link to a job that is not in the run says so", async (t) => {
  const page = await open(t, `${(await finishedRun("failing")).url}#job=test:gone&tab=nowhere`);
  await says(details(page), "Not in this report test:gone");
  assert.equal(await rows(page).count(), 7);
});

test("every attempt leads to its span, and jobs that never started have none", async (t) => {
  const evidence = await finishedRun("failing");
  const page = await open(t, `${evidence.url}#job=suite:upload`);
  await says(region(page, "Attempts"), /Attempt 1 exit 1 ✕failed .* Attempt 2 exit 0 ✓passed/);
  await page.getByRole("link", { name: "Attempt 2" }).click();
  await says(details(page), `Span ${evidence.job("upload").spanIds[1]}`);
  await press(page, "Close details");
  await openTab(page, "Invocations");
  assert.deepEqual((await names(page)).sort(), ["daemon", "lint", "migrate", "schema", "upload", "upload"]);
  await says(row(page, "migrate"), /failed migrate .* exit 3/);
});

test("the catalog keeps its relations apart and links a source", async (t) => {
  const evidence = await finishedRun("passing");
  const page = await open(t, `${evidence.url}#tab=catalog`);
  await press(page, /^program/);
  assert.deepEqual(await names(page), ["storefront"]);
  await row(page, "storefront").click();
  await region(page, "Owns").getByRole("link", { name: "checkout" }).click();
  await says(details(page), "Buys one of everything");
  await says(region(page, "Depends on"), "seed");
  await region(page, "Defined in").getByRole("link").click();
  const source = details(page).getByRole("link", { name: "CMakeLists.txt", exact: true });
  assert.equal(await source.getAttribute("href"), `file://${evidence.queue.scope.workspace}/CMakeLists.txt`);
});

test("the keyboard alone reaches tabs, search, rows and details", async (t) => {
  const page = await open(t, (await finishedRun("failing")).url);
  const keys = async (...sequence) => {
    for (const key of sequence) await page.keyboard.press(key);
  };
  const [, second] = await names(page);
  await keys("j", "j");
  await says(details(page).locator("h2"), second);
  await keys("Escape", "/", "u", "p", "l", "Enter");
  assert.deepEqual(await names(page), ["upload"]);
  assert.ok(await details(page).isHidden());
  await page.getByRole("grid").focus();
  await keys("End", "Enter", "Tab", "Enter");
  assert.ok(await details(page).isHidden());
  await keys("3");
  assert.deepEqual(await names(page), ["upload", "upload"]);
  await page.getByRole("tab", { selected: true }).focus();
  await keys("ArrowRight", "?");
  await says(page.getByRole("dialog"), "Switch tab");
  await keys("Escape");
  await says(page.getByRole("tab", { selected: true }), "Catalog");
});

test("the theme follows the system until it is switched", async (t) => {
  const page = await open(t, (await finishedRun("passing")).url, { colorScheme: "dark" });
  const lightness = () => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)));
  assert.ok((await lightness()) < 50);
  await press(page, "Dark theme");
  assert.ok((await lightness()) > 200);
});

test("past 10,000 events the cut shows as a gap, and final states are still right", async (t) => {
  const evidence = await crowdedRun();
  const { queue } = evidence;
  const page = await open(t, evidence.url);
  await says(page.locator(".outcome"), "10,501 jobs: 1 failed, 10,100 not run, 400 passed");
  assert.ok((await rows(page).count()) < 100);
  await page.getByRole("grid").press("End");
  await says(page.locator(".row[aria-selected=true]"), "case-400");

  const listed = new Set(queue.events.map((event) => event.job));
  const missing = queue.jobs.find((job) => job.state === "not-run" && !listed.has(job.id));
  await page.getByRole("searchbox").fill(missing.id);
  await row(page, missing.name).click();
  await says(details(page), `${missing.name} ◌not-run`);
  await says(region(page, "Transitions"), "Events were omitted here");
  await says(region(page, "Claims"), "automatic claims are only in tool-plan.json");
  await press(page, "Events 10,000, 1,303 omitted");
  await says(page.locator(".banner").first(), "1,200 events omitted here");
  await says(page.locator(".banner").last(), "103 events omitted here");
});

test("in an abridged run only a job whose own events were left out shows a gap", async (t) => {
  const evidence = await finishedRun("crowd", ["-DJOBS=2", "-DSPARE_JOBS=1000"], ["--stop-on-failure"]);
  const page = await open(t, evidence.url);
  await page.getByRole("searchbox").fill("case-2");
  await row(page, "case-2").click();
  await says(region(page, "Transitions"), "Events were omitted here");
  await page.getByRole("searchbox").fill("last");
  await row(page, "last").click();
  await says(region(page, "Transitions"), "failed");
  assert.doesNotMatch(await region(page, "Transitions").innerText(), /omitted/);
});
