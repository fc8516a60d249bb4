import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { Readable, pipeline } from "node:stream";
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
import { Checkout, contention, finishedRun } from "./support/product.js";

const OVERSIZED = 256 * 1024 * 1024 + 1;
const nested = (levels) => JSON.parse("[".repeat(levels) + "]".repeat(levels));
const view = (page) => page.locator("header, main").allInnerTexts();

/** Files that neither Refresh nor Import may take, each with what the refusal says. */
function unusable(good, otherRun) {
  return [
    [JSON.stringify(good).slice(0, -20), "not valid JSON"],
    ["null", "it must be an object"],
    [{ ...good, schema: "interlock.run.v1" }, "schema must be one of"],
    [{ ...good, extra: nested(64) }, "limit of 64 levels"],
    [OVERSIZED, "limit of 256 MiB"],
    [otherRun, "from a different run"],
  ];
}

function unusableQueues(queue, otherRun) {
  const [job] = queue.jobs;
  return [
    ...unusable(queue, otherRun),
    [{ ...queue, jobs: [job, { ...job, state: "fine" }] }, "jobs[1].state must be one of"],
    [{ ...queue, jobs: [{ ...job, endedAt: "yesterday" }] }, "jobs[0].endedAt must be an ISO 8601 time"],
    ...["../a.log", "logs/../a.log", "//host/logs/a.log", "javascript:logs/a"].map((log, index) => [
      { ...queue, jobs: [{ ...job, history: [...Array(index).fill(job.history[0]), { ...job.history[0], log }] }] },
      `history[${index}].log must be a file in logs/`,
    ]),
    [{ ...queue, jobs: [job, job] }, "twice"],
    [{ ...queue, jobs: Array(100_001).fill(0) }, "limit of 100,000"],
    [{ ...queue, events: Array(10_001).fill(0) }, "limit of 10,000"],
    [{ ...queue, status: "running" }, "older than the snapshot shown"],
  ];
}

async function assertRefused(page, cases, offer) {
  const before = await view(page);
  for (const [content, message] of cases) {
    await offer(content);
    await notice(page, message);
    assert.deepEqual(await view(page), before, message);
  }
}

test("over HTTP the page follows a live run, and adds no spans", async (t) => {
  const { evidence, theirs, finish } = await contention();
  const page = await openServed(t, evidence);
  await page.getByText("Following live").waitFor();
  await region(page, "Right now").getByText("bench").waitFor();
  await row(page, "kernels").click();
  await page.getByRole("searchbox").fill("kern");

  theirs.go();
  await row(page, "kernels").filter({ hasText: "running" }).waitFor();
  await finish();
  await notice(page, "The run has ended");
  await says(page.locator("h1"), "Passed in");
  assert.ok(await page.getByRole("searchbox").evaluate((input) => input === document.activeElement));
  await says(details(page), /kernels ✓passed.*Attempt 1 ✓passed/);

  await openTab(page, "Invocations");
  assert.equal(await rows(page).count(), 0);
  await press(page, "reload the page");
  await row(page, "kernels").waitFor();
});

test("a page tells of a newer run in its build tree, and keeps its own until asked", async (t) => {
  const checkout = await Checkout.of("noisy");
  const earlier = await checkout.run(["--id", "flaky"]).ended;
  const page = await openServed(t, checkout);
  await says(region(page, "Scope"), earlier.queue.runId);
  await page.getByText("Watching for a new run").waitFor();
  const newer = checkout.run(["--id", "live"]);
  await notice(page, "A newer run has started");
  await row(page, "flaky").click();
  await region(page, "Output").getByText("first try").waitFor();

  await press(page, "Show the latest run");
  await page.getByRole("heading", { name: "Running for" }).waitFor();
  await says(region(page, "Scope"), newer.evidence.queue.runId);
  assert.equal(await page.getByText("A newer run").count(), 0);
  checkout.go();
  await newer.ended;
});

test("a live page says when its server has gone, and keeps what it had", async (t) => {
  const { evidence, finish } = await contention();
  const page = await openServed(t, evidence);
  await row(page, "kernels").filter({ hasText: "bench" }).waitFor();
  await page.server.stop();
  await notice(page, "could not be read");
  await says(row(page, "kernels"), "waiting");
  await says(page.locator("h1"), "Unfinished after");
  await finish();
});

test("from disk, Refresh explains itself and takes the chosen queue", async (t) => {
  const { evidence, waiter, finish } = await contention();
  const page = await open(t, evidence.url);
  await says(page.locator("h1"), "Unfinished after");
  await choose(page, "Refresh…", []);
  await notice(page, "cannot read the files beside it");
  await choose(page, "Refresh…", evidence.path("tool-queue.json"));
  await notice(page, "Refreshed");
  await says(row(page, "kernels"), "waiting");

  waiter.interrupt();
  await evidence.reached("kernels", (job) => job.state === "cancelled" && evidence.queue.status !== "running");
  await choose(page, "Refresh…", evidence.path("tool-queue.json"));
  await notice(page, "The run has ended");
  await says(page.locator("h1"), "Cancelled after");
  await says(region(page, "Why it stopped"), "kernels ■cancelled");
  await finish();
});

test("from disk, an unusable queue is refused and the view stays", async (t) => {
  const evidence = await finishedRun("failing");
  const page = await open(t, `${evidence.url}#job=suite:migrate`);
  const cases = unusableQueues(evidence.queue, (await finishedRun("passing")).queue);
  await assertRefused(page, cases, (content) => choose(page, "Refresh…", write(content)));
  await choose(page, "Refresh…", write({ ...evidence.queue, extra: nested(63) }));
  await notice(page, "Refreshed");
});

test("over HTTP, an unusable queue is refused and the view stays", async (t) => {
  const evidence = (await finishedRun("failing")).copy();
  const page = await openServed(t, evidence);
  await assertRefused(page, unusable(evidence.queue, (await finishedRun("passing")).queue), (content) => {
    write(content, evidence.path("tool-queue.json"));
    return press(page, "Refresh");
  });
});

test("a reply that never ends is refused at the limit", async (t) => {
  const evidence = await finishedRun("failing");
  const spaces = Buffer.alloc(1 << 20, " ");
  const server = http.createServer((request, response) => {
    if (request.url === "/") return response.end(fs.readFileSync(evidence.path("tools.html")));
    return pipeline(
      new Readable({
        read() {
          this.push(spaces);
        },
      }),
      response,
      () => {},
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const page = await open(t, `http://127.0.0.1:${server.address().port}/`);
  await assertRefused(page, [[null, "limit of 256 MiB"]], () => press(page, "Refresh"));
});

test("an unusable trace is refused and the view stays", async (t) => {
  const evidence = await finishedRun("failing");
  const { trace } = evidence;
  const page = await open(t, `${evidence.url}#tab=invocations`);
  const cases = [
    ...unusable(trace, (await finishedRun("passing")).trace),
    [{ ...trace, spans: [{ ...trace.spans[0], spanId: "0".repeat(16) }] }, "spans[0].spanId must be 16 hex digits"],
  ];
  await assertRefused(page, cases, (content) => choose(page, "Import…", write(content)));
});

test("another producer's trace leaves the queue alone, and links only on both IDs", async (t) => {
  const evidence = await finishedRun("failing");
  const [first, second] = evidence.job("upload").spanIds;
  const span = { jobId: "suite:upload", status: "unknown" };
  const spans = [
    { ...span, spanId: first },
    { ...span, spanId: second, traceId: evidence.queue.traceId },
    { ...span, spanId: "1".repeat(16), traceId: evidence.queue.traceId },
  ];
  const page = await open(t, evidence.url);
  const before = await view(page);
  await choose(page, "Import…", write({ schema: "interlock.trace.v1", traceId: "f".repeat(32), spans }));
  await notice(page, "Imported 3 spans");
  assert.deepEqual(await view(page), before);
  await row(page, "upload").click();
  assert.deepEqual(await region(page, "Attempts").getByRole("link", { name: "Attempt" }).allTextContents(), [
    "Attempt 2",
  ]);
  await openTab(page, "Invocations");
  assert.deepEqual(await names(page), Array(3).fill("suite:upload"));
  await rows(page).first().click();
  await says(details(page), "no attempt in this queue has this span");
});
