import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { chromium } from "playwright-core";
import { newFolder } from "./product.js";

let launched;

export function programOnPath(name) {
  const candidates = process.env.PATH.split(path.delimiter).map((folder) => path.join(folder, name));
  const found = candidates.find((file) => fs.existsSync(file));
  assert.ok(found, `the browser tests need ${name} on PATH`);
  return found;
}

/** The one browser that all tests share. It looks up no names, so it makes no connections of its own. */
export function browser() {
  const args = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  return (launched ??= chromium.launch({ executablePath: programOnPath("chromium"), args }));
}

export async function closeBrowser() {
  await (await launched)?.close();
}

/** Opens a report. The test fails if the page throws, breaks its policy, opens a dialog or asks elsewhere for anything. */
export async function open(t, url, options = {}) {
  const page = await (await browser()).newPage({ viewport: { width: 1400, height: 900 }, ...options });
  page.faults = [];
  page.on("pageerror", (error) => page.faults.push(error.stack));
  page.on("dialog", (dialog) => page.faults.push("dialog") && dialog.dismiss());
  page.on("console", (message) => /Content.Security.Policy/.test(message.text()) && page.faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(new URL(".", url).href) || page.faults.push(request.url()));
  t.after(async () => {
    await page.close();
    assert.deepEqual(page.faults, []);
  });
  await page.goto(url);
  await page.locator("h1").waitFor();
  return page;
}

/** Opens a report through `interlock view`. */
export async function openServed(t, evidence) {
  const server = await evidence.serve();
  const page = await open(t, server.url);
  t.after(server.stop);
  return Object.assign(page, { server });
}

export const region = (page, name) => page.getByRole("region", { name, exact: true });
export const details = (page) => page.getByRole("complementary");
export const rows = (page) => page.locator(".virtual > .row:visible");
export const row = (page, name) => rows(page).filter({ has: page.locator(".name").getByText(name, { exact: true }) });
export const names = (page) => rows(page).locator(".name .clip").allTextContents();
export const bars = (page, lane) => page.getByRole("group", { name: lane }).getByRole("img");
export const openTab = (page, name) => page.getByRole("tab", { name }).click();
export const press = (page, name) => page.getByRole("button", { name, exact: typeof name === "string" }).click();
export const notice = (page, text) => page.getByRole("status").filter({ hasText: text }).waitFor();

export const output = (page) => page.getByRole("dialog", { name: "Output" });
export const lanes = (page) => page.locator(".lane.heading").allTextContents();
export const titles = (locator) => locator.evaluateAll((all) => all.map((bar) => bar.title));

/** Whether a click on the middle of an element would reach it: it is on screen, and nothing covers it. */
export function inSight(locator) {
  return locator.evaluate((element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  });
}

export const hasFocus = (locator) => locator.evaluate((element) => element === document.activeElement);

/** Asserts on what an element says, with each run of white space as one space. */
export async function says(locator, expected) {
  const text = (await locator.innerText()).replace(/\s+/g, " ");
  if (expected instanceof RegExp) assert.match(text, expected);
  else assert.ok(text.includes(expected), `${JSON.stringify(text)} lacks ${JSON.stringify(expected)}`);
}

/** Writes text or a document. A number makes a sparse file of that size. */
export function write(content, file = path.join(newFolder("file"), "chosen.json")) {
  fs.writeFileSync(file, typeof content === "string" ? content : JSON.stringify(content));
  if (typeof content === "number") fs.truncateSync(file, content);
  return file;
}

/** Presses a button and answers its file picker. */
export async function choose(page, button, file) {
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), press(page, button)]);
  await chooser.setFiles(file);
}
