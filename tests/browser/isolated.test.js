import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { details, names, open, press, region, row, says } from "./support/browser.js";
import { Evidence, finishedRun } from "./support/product.js";

const marksOf = (page, name) => row(page, name).locator(".mark").allTextContents();

/** Waits for the details, which follow a click only once the address has changed. */
async function follow(page, target, name) {
  await target.click();
  await details(page).getByRole("heading", { name, exact: true }).waitFor();
  return region(page, "Isolation");
}

/** A report of passed jobs with these fields, for what a real run would not give on every machine. */
async function reportOf(changes) {
  const evidence = await finishedRun("isolated");
  const { state, startedAt, endedAt } = evidence.job("plain");
  const jobs = changes.map((change) => ({ id: `test:${change.name}`, state, startedAt, endedAt, ...change }));
  const queue = JSON.stringify({ ...evidence.queue, jobs, events: [], criticalPath: [] });
  const page = fs.readFileSync(evidence.path("tools.html"), "utf8");
  const report = new Evidence();
  fs.writeFileSync(
    report.path("tools.html"),
    page.replace(/(<script type="application\/json"[^>]*>)[^<]*/, (_, tag) => tag + queue),
  );
  return report;
}

test("isolated jobs are marked, and lead to the others in their sandbox", async (t) => {
  const evidence = await finishedRun("isolated");
  const page = await open(t, evidence.url);
  await row(page, "plain").waitFor();
  assert.deepEqual(await marksOf(page, "plain"), []);
  if (evidence.job("seed").resources.some(({ name }) => name === "host:sandbox")) {
    assert.deepEqual(await marksOf(page, "seed"), ["takes turns"]);
    return t.skip("this machine forbids namespaces");
  }
  for (const name of ["seed", "query", "listen", "unpack"]) assert.deepEqual(await marksOf(page, name), ["isolated"]);

  const choose = (name) => follow(page, row(page, name), name);
  await says(await choose("listen"), "It was isolated, with a private network of its own.");
  await says(await choose("unpack"), "It was isolated, with private temp folders of its own.");
  const isolation = await choose("query");
  await says(isolation, "with a private network and temp folders shared with 1 other job:");
  await follow(page, isolation.getByRole("link"), "seed");
  assert.deepEqual(await isolation.getByRole("link").allTextContents(), ["query"]);
  assert.equal(await (await choose("plain")).count(), 0);
});

test("learned isolation and taking turns are told apart, and can be searched for", async (t) => {
  const report = await reportOf([
    { name: "taught", sandbox: { id: "run/1", isolate: ["network"], learned: true } },
    { name: "denied", resources: [{ name: "host:sandbox", mode: "exclusive", origin: "sandbox" }] },
    { name: "plain" },
  ]);
  await says(region(await open(t, `${report.url}#job=test:taught`), "Isolation"), "It was isolated (learned), with");
  await says(region(await open(t, `${report.url}#job=test:denied`), "Isolation"), "no sandbox could be made");
  for (const [search, name] of [
    ["isolated", "taught"],
    ["takes turns", "denied"],
  ]) {
    const page = await open(t, `${report.url}#search=${encodeURIComponent(search)}`);
    await row(page, name).waitFor();
    assert.deepEqual(await names(page), [name]);
    assert.deepEqual(await marksOf(page, name), [search]);
  }
});

test("a sandbox of 50,000 jobs is listed a few at a time", async (t) => {
  const sandbox = { id: "run/1", isolate: ["temp"] };
  const report = await reportOf(Array.from({ length: 50_000 }, (_, index) => ({ name: `case-${index}`, sandbox })));
  const isolation = region(await open(t, `${report.url}#job=test:case-0`), "Isolation");
  await says(isolation, "shared with 49,999 other jobs");
  assert.equal(await isolation.getByRole("link").count(), 8);
  await press(isolation, /Show 200 more/);
  assert.equal(await isolation.getByRole("link").count(), 208);
});
