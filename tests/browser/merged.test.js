import assert from "node:assert/strict";
import { test } from "node:test";
import {
  bars,
  details,
  lanes,
  names,
  open,
  openServed,
  openTab,
  output,
  region,
  row,
  rows,
  says,
  titles,
} from "./support/browser.js";
import { Checkout, Evidence, newFolder, skewedClock } from "./support/product.js";

const SHORT = String.raw`(\d+ ms|\d+\.\d s)`;
const shardOf = (evidence, name) => evidence.queue.parts[evidence.job(name).parts[0]];

let started;

/** Two shards that run at once on hosts whose clocks are seven hours apart. */
function shards() {
  const run = async ([host, offset], index) => {
    const { ended } = (await Checkout.of("sharded")).run(
      ["--jobs", "4", "--shard", `${index + 1}/2`],
      skewedClock(offset),
    );
    return (await ended).moveTo(host);
  };
  return (started ??= Promise.all(Object.entries({ east: "+4h", west: "-3h" }).map(run)));
}

test("shards of hosts with skewed clocks each have their jobs, time, lanes, delays and advice", async (t) => {
  const merged = await Evidence.merge(...(await shards()));
  const [east, west] = merged.queue.parts.map(({ startedAt }) => Date.parse(startedAt));
  assert.ok(east - west > 6 * 3_600_000);
  const page = await open(t, merged.url);
  await says(page.locator("h1"), new RegExp(`^Failed after ${SHORT}$`));
  await says(
    region(page, "Shards"),
    new RegExp(`Shard 1/2 3 jobs on east ${SHORT} . Shard 2/2 3 jobs on west ${SHORT}`),
  );
  await says(region(page, "What to change"), /Shard 1\/2: host:device delayed 1 job.*Shard 2\/2: host:device delayed/);
  for (const label of ["shard 1/2", "shard 2/2"])
    await says(region(page, "Longest waits"), new RegExp(`in ${label} waited for host:device, held by . in ${label}`));
  const { label, shard, host } = shardOf(merged, "d");
  await says(region(page, "Why it failed"), `d ✕failed ${label}`);
  await says(row(page, "d"), `d ${shard.index}/2`);
  await says(row(page, "setup"), "setup 1, 2");

  await row(page, "d").click();
  await says(details(page), new RegExp(`Shard ${shard.index}/2 on ${host} .* from \\+\\d\\d?\\.\\d+ s`));
  await says(region(page, "What overlapped this job"), "No other job of its shard.");
  await row(page, "setup").click();
  await says(region(page, "Attempts"), "Attempt 1 in shard 1/2");
  await says(region(page, "Attempts"), "Attempt 1 in shard 2/2");
  assert.doesNotMatch(await page.locator("main").innerText(), /attempt 2|2 attempts|flaky|another run/i);
  await page.keyboard.press("Escape");

  await openTab(page, "Timeline");
  assert.match(
    (await lanes(page)).join(),
    /^Failures,Shard 1\/2 · .* on east,host:device,Shard 2\/2 · .* on west,host:device$/,
  );
  for (const part of merged.queue.parts) {
    const own = merged.queue.jobs.filter(
      (job) => job.name === "setup" || shardOf(merged, job.name).label === part.label,
    );
    const drawn = await titles(bars(page, `${part.label} Slots slot`));
    assert.deepEqual(drawn.map((title) => title.split(":")[0]).sort(), own.map(({ name }) => name).sort());
    assert.equal(await bars(page, `${part.label} host:device waiting`).count(), 1);
  }

  await page.getByRole("combobox", { name: "Shard" }).selectOption("shard 2/2");
  assert.doesNotMatch((await lanes(page)).join(), /east/);
  await openTab(page, "Invocations");
  assert.equal(await rows(page).count(), 3);
  for (const start of await rows(page).locator(".figure:nth-child(4)").allTextContents())
    assert.match(start, /^\+\d\d?\.\d+ s$/);
});

test("a later rerun adds only its own time, and each attempt has its output", async (t) => {
  const checkout = await Checkout.of("sharded");
  checkout.go();
  const rerun = await checkout.run(["--id", "d"], skewedClock("+9h")).ended;
  const page = await openServed(t, await Evidence.merge(...(await shards()), rerun));
  await says(page.locator("h1"), new RegExp(`^Passed in ${SHORT}$`));
  await region(page, "Shards").getByRole("link", { name: "Rerun" }).click();
  assert.deepEqual((await names(page)).sort(), ["d", "setup"]);
  await row(page, "d").click();
  await says(region(page, "Attempts"), /Attempt 1 in shard .\/2.*failed.*Attempt 2 in rerun.*passed/);
  await region(page, "Attempts").getByRole("link", { name: "Output" }).last().click();
  await output(page).getByText("output of d").waitFor();
  await says(output(page), "logs/3/");
});

test("a lost shard makes the report red, and is named", async (t) => {
  const [green] = (await shards()).filter((shard) => shard.queue.status === "passed");
  const lost = `shard ${3 - green.queue.scope.shard.index}/2`;
  const page = await open(t, (await Evidence.merge(green)).url);
  await says(page.locator(".outcome"), new RegExp(`Failed after .* 3 passed · ${lost} lost`));
  await says(region(page, "Why it failed"), new RegExp(lost, "i"));
  await says(region(page, "Shards"), new RegExp(`${lost} was lost`, "i"));
  await openTab(page, "Timeline");
  assert.ok((await lanes(page)).some((lane) => lane.toLowerCase() === `${lost} · lost`));
});

test("a shard that waits for another on its host names that shard, not another run", async (t) => {
  const checkout = await Checkout.of("contended");
  const locks = { INTERLOCK_LOCK_DIR: newFolder("locks") };
  const start = async (shard, isReady) => {
    const run = checkout.run(["--jobs", "2", "--id", "bench", "--id", "kernels", "--shard", shard], locks);
    await run.evidence.reached("", () => run.evidence.queue.jobs.some(isReady));
    return run;
  };
  const holder = await start("1/2", (job) => job.state === "running");
  const waiter = await start("2/2", (job) => job.queueMs > 500); // Shorter waits earn no advice
  checkout.go();
  const page = await open(t, (await Evidence.merge(await holder.ended, await waiter.ended)).url);
  await says(region(page, "Longest waits"), /in shard 2\/2 waited for host:gpu, held by \w+ in shard 1\/2/);
  await says(region(page, "What to change"), /Shard 2\/2: host:gpu .*shard 1\/2/);
  assert.doesNotMatch(await page.locator("main").innerText(), /another run|\(run /);
  await openTab(page, "Timeline");
  assert.match((await titles(bars(page, "shard 2/2 host:gpu shard 1/2")))[0], /held by \w+ in shard 1\/2/);
});
