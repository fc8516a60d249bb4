import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { details, names, notice, open, openServed, openTab, region, row, says, write } from "./support/browser.js";
import { Evidence, contention, finishedRun } from "./support/product.js";

const old = (name) => new Evidence(fileURLToPath(new URL(`../fixtures/0.1.0/${name}`, import.meta.url)));

/** Opens a report through a plain web server, which knows nothing of runs. */
async function openPublished(t, evidence, headers = () => ({})) {
  const server = http.createServer(({ url }, response) =>
    response
      .writeHead(200, headers())
      .end(fs.readFileSync(evidence.path(url === "/" ? "tools.html" : "tool-queue.json"))),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return open(t, `http://127.0.0.1:${server.address().port}/`);
}

test("a run that nobody records is not shown as running, however it is opened", async (t) => {
  const { evidence, finish } = await contention();
  const dead = evidence.copy();
  await finish();

  const served = await openServed(t, dead);
  await says(served.locator("h1"), "Failed after");
  await says(region(served, "Why it failed"), /its processes died.*kernels ■cancelled/);

  const fromDisk = await open(t, dead.url);
  const published = await openPublished(t, dead);
  await row(published, "kernels").filter({ hasText: "waiting" }).waitFor();
  await published.waitForResponse(/tool-queue/);
  for (const page of [fromDisk, published]) {
    await says(page.locator("h1"), "Unfinished after");
    await says(region(page, "When last seen"), "may have died");
    assert.match(await page.title(), /unfinished/);
  }
});

test("behind a plain web server, a queue that keeps changing shows that the run is alive", async (t) => {
  const { evidence, finish } = await contention();
  const page = await openPublished(t, evidence);
  await page.getByRole("heading", { name: "Running for" }).waitFor();
  await finish();
  await notice(page, "The run has ended");
});

test("behind a plain web server, so does a queue of which only the time changes", async (t) => {
  const { evidence, finish } = await contention();
  const still = evidence.copy();
  await finish();
  let seconds = 0;
  const page = await openPublished(t, still, () => ({ "Last-Modified": new Date(++seconds * 1000).toUTCString() }));
  await page.getByRole("heading", { name: "Running for" }).waitFor();
});

test("a run that interlock view vouches for is running, though its queue stands still", async (t) => {
  const { evidence, finish } = await contention();
  const still = evidence.copy();
  // The link shares the live run's lock on its journal.
  fs.rmSync(still.path("journal.jsonl"));
  fs.linkSync(evidence.path("journal.jsonl"), still.path("journal.jsonl"));
  const page = await openServed(t, still);
  await page.getByRole("heading", { name: "Running for" }).waitFor();
  await finish();
  await notice(page, "The run has ended");
});

test("evidence of 0.1.0 is shown through interlock view", async (t) => {
  const mixed = await openServed(t, old("mixed"));
  await says(region(mixed, "Why it failed"), /fails.*code 3.*hangs/);
  await says(region(mixed, "Longest waits"), /client waited for host:db.*bench/);
  const unfinished = await openServed(t, old("unfinished"));
  await says(unfinished.locator("h1"), "Failed after");
  assert.deepEqual(await names(unfinished), ["running", "later", "done"]);
});

test("verdicts without attempts are shown on every tab", async (t) => {
  const evidence = (await finishedRun("passing")).copy();
  const plan = JSON.parse(fs.readFileSync(evidence.path("tool-plan.json"), "utf8"));
  const at = Date.now() * 1000;
  const events = plan.jobs.map((_, job) => ({ at, event: "settled", job, state: job === 0 ? "failed" : "passed" }));
  events.push({ at, event: "finished", ending: "completed" });
  write(events.map((event) => `${JSON.stringify(event)}\n`).join(""), evidence.path("journal.jsonl"));
  fs.rmSync(evidence.path("run.json"));

  const page = await openServed(t, evidence);
  await says(region(page, "Why it failed"), plan.jobs[0].name);
  await row(page, plan.jobs[0].name).click();
  await says(details(page), "failed");
  assert.equal(await region(page, "Attempts").count(), 0);
  await openTab(page, "Timeline");
  await openTab(page, "Invocations");
  await page.getByText("No attempt was recorded.").waitFor();
});
