import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { test } from "node:test";
import { hasFocus, open, openServed, openTab, output, press, region, row, says } from "./support/browser.js";
import { Checkout, contention, finishedRun } from "./support/product.js";

const noisyRun = () => finishedRun("noisy", [], ["-j4", "-E", "live"]);
const failure = (page, name) =>
  region(page, "Why it failed")
    .getByRole("listitem")
    .filter({ hasText: new RegExp(`^${name}`) });
const outputOf = (place) => place.getByRole("link", { name: "Output", exact: true });
const shows = (place, text) => place.locator("pre").filter({ hasText: text }).waitFor();

/** Serves a run below a path, as a CI server does its artifacts. It ignores ranges. */
async function publish(t, evidence, headers = {}) {
  const server = http.createServer(({ url }, response) => {
    const file = evidence.path(url.replace("/artifacts/", ""));
    if (!fs.existsSync(file)) return response.writeHead(404).end();
    const type = file.endsWith(".html") ? "text/html" : "text/plain";
    return response
      .writeHead(200, { "Content-Type": type, "X-Content-Type-Options": "nosniff", ...headers })
      .end(fs.readFileSync(file));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/artifacts/tools.html`;
}

test("from disk, a failure and every attempt link to their logs, and the page holds no output", async (t) => {
  const evidence = (await noisyRun()).copy();
  assert.doesNotMatch(fs.readFileSync(evidence.path("tools.html"), "utf8"), /expected 8|first try/);
  const page = await open(t, `${evidence.url}#job=test:flaky`);
  const links = await outputOf(region(page, "Attempts")).evaluateAll((all) => all.map((a) => a.getAttribute("href")));
  assert.deepEqual(
    links.map((link) => fs.readFileSync(evidence.path(link), "utf8")),
    ["first try\n", "second try\n"],
  );
  await region(page, "Worth a look").getByRole("link", { name: "Output" }).click();
  await page.waitForURL(/\.1\.log$/);
  await says(page.locator("body"), "first try");
  await page.goBack();
  await outputOf(failure(page, "colours")).click();
  await page.getByText("expected 8").waitFor();
});

test("through interlock view, one click shows the output as plain text", async (t) => {
  const page = await openServed(t, await noisyRun());
  await outputOf(failure(page, "colours")).click();
  await shows(output(page), "expected");
  assert.equal(await output(page).locator("pre").textContent(), "expected 8,\tgot <img src=x>\nbell\\x07");
  assert.equal(await page.locator("img").count(), 0);
  await page.keyboard.press("Escape");
  await output(page).waitFor({ state: "hidden" });
  assert.ok(await hasFocus(outputOf(failure(page, "colours"))));

  await says(failure(page, "silent"), "No output");
  await row(page, "silent").click();
  await region(page, "Output").getByText("It printed nothing.").waitFor();
  await row(page, "flaky").click();
  await shows(region(page, "Output"), "first try");
  await page.keyboard.press("o");
  await press(page, /^Attempt 2/);
  await shows(output(page), "second try");
  await page.reload();
  await shows(output(page), "second try");
  await press(page, "Close output");
  await press(page, "Close details");
  await openTab(page, "Invocations");
  await row(page, "flaky").first().getByRole("link").click();
  await shows(output(page), "first try");
});

test("a long log shows its end and links to the whole, whether or not the server takes ranges", async (t) => {
  const evidence = await noisyRun();
  for (const page of [await openServed(t, evidence), await open(t, await publish(t, evidence))]) {
    await outputOf(failure(page, "flood")).click();
    await shows(output(page), "200000");
    const lines = (await output(page).locator("pre").textContent()).split("\n");
    assert.equal(Number(lines[0]), 200_001 - lines.length);
    await says(output(page), "The first 1002.7 KiB are not shown.");
    const whole = output(page).getByRole("link", { name: "Open the whole log" });
    const reply = await fetch(await whole.evaluate((link) => link.href));
    assert.ok((await reply.text()).startsWith("1\n2\n"));
  }
});

test("a CI server that sandboxes the page gets a plain link, and a missing log is named", async (t) => {
  const evidence = (await noisyRun()).copy();
  const sandboxed = await open(t, await publish(t, evidence, { "Content-Security-Policy": "sandbox allow-scripts" }));
  await outputOf(failure(sandboxed, "colours")).click();
  await sandboxed.waitForURL(/\/artifacts\/logs\/.*colours/);

  fs.rmSync(evidence.path("logs"), { recursive: true });
  const page = await open(t, `${await publish(t, evidence)}#log=tool-plan.json`);
  assert.ok(await output(page).isHidden());
  await outputOf(failure(page, "colours")).click();
  await output(page).getByText("could not be read: the server answered 404").waitFor();
});

test("the output of a running job is followed to its end", async (t) => {
  const checkout = await Checkout.of("noisy");
  const { evidence, ended } = checkout.run(["--id", "live"]);
  await evidence.reached("live", (job) => job?.state === "running");
  const page = await openServed(t, evidence);
  await outputOf(region(page, "Right now")).click();
  await shows(output(page), "before");
  checkout.go();
  await shows(output(page), "before after");
  await ended;
});

test("a running job that has no log yet has printed nothing so far", async (t) => {
  const { holder, finish } = await contention();
  const page = await openServed(t, holder.evidence);
  await outputOf(region(page, "Right now")).click();
  await output(page).getByText("It has printed nothing so far.").waitFor();
  await finish();
});
