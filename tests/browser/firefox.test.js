// The main path once more, in Firefox. Playwright needs a patched build of that, and Puppeteer drives an ordinary one.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import puppeteer from "puppeteer-core";
import { programOnPath } from "./support/browser.js";
import { crowdedRun, finishedRun, newFolder } from "./support/product.js";

let launched;

/** It looks up no names, so it makes no connections of its own. */
function firefox() {
  return (launched ??= puppeteer.launch({
    browser: "firefox",
    executablePath: programOnPath("firefox-esr"),
    defaultViewport: { width: 1280, height: 800 },
    timeout: 120_000,
    env: { ...process.env, HOME: newFolder("home"), MOZ_REMOTE_SETTINGS_DEVTOOLS: "1" },
    extraPrefsFirefox: {
      "network.dns.disabled": true,
      "network.trr.mode": 5,
      "network.captive-portal-service.enabled": false,
      "network.connectivity-service.enabled": false,
      "services.settings.server": "data:,#remote-settings-dummy/v1",
      "dom.push.connection.enabled": false,
      "security.fileuri.strict_origin_policy": true,
    },
  }));
}

after(async () => (await launched)?.close());

async function open(t, url) {
  const page = await (await firefox()).newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  t.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  return page;
}

/** Waits until something that the selector matches is shown and has this text. */
function shows(page, selector, text) {
  const holds = (wanted, words) =>
    [...document.querySelectorAll(wanted)].some((each) => each.checkVisibility() && each.textContent.includes(words));
  return page.waitForFunction(holds, {}, selector, text);
}

test("from a red run to its output, its timeline and its spans, through interlock view", async (t) => {
  const server = await (await finishedRun("failing")).serve();
  const page = await open(t, server.url);
  t.after(server.stop);
  await shows(page, "[aria-label='Why it failed']", "It exited with code 3");
  await page.click("[aria-label='Why it failed'] .output-link");
  await shows(page, "dialog pre", "secret-output");
  await page.keyboard.press("Escape");
  await page.waitForSelector("dialog[open]", { hidden: true });

  await page.keyboard.press("j");
  await shows(page, "aside h2", "migrate");
  await shows(page, "aside pre", "secret-output");
  await page.keyboard.type("2z");
  await page.waitForFunction(() => location.hash.includes("zoom="));
  await shows(page, "[aria-label=Failures] .selected", "migrate");
  await page.keyboard.type("3/upl");
  const names = await page.$$eval("#panel-Invocations .virtual .name .clip", (all) =>
    all.map((each) => each.textContent),
  );
  assert.deepEqual(names, ["upload", "upload"]);
});

test("from disk, a link opens a job, which links to its log", async (t) => {
  const page = await open(t, `${(await finishedRun("failing")).url}#job=suite:migrate`);
  await shows(page, "aside h2", "migrate");
  await Promise.all([page.waitForNavigation(), page.click("aside .output-link")]);
  await shows(page, "body", "secret-output");
});

test("from disk, a large run's packed queue and trace are read", async (t) => {
  const page = await open(t, `${(await crowdedRun()).url}#tab=invocations`);
  await shows(page, ".outcome", "10,501 jobs");
  await shows(page, "#panel-Invocations .virtual .name", "case-");
});
