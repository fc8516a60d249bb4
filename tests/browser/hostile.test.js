import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import {
  bars,
  choose,
  details,
  names,
  notice,
  open,
  openTab,
  region,
  row,
  rows,
  says,
  write,
} from "./support/browser.js";
import { Evidence, finishedRun, until } from "./support/product.js";

const MARKUP = "</script><img src=x onerror=alert(1)>";
const SHOWN = [MARKUP, "<!--<script>", "__INTERLOCK_TRACE__ & #job=x", "red\\x1bc"];

test("names stay text in every tab", async (t) => {
  const page = await open(t, (await finishedRun("hostile")).url);
  await says(region(page, "Why it failed"), MARKUP);
  for (const tab of ["Queue", "Invocations", "Catalog"]) {
    await openTab(page, tab);
    for (const name of SHOWN) {
      await row(page, name).click();
      assert.equal(await details(page).locator("h2").textContent(), name);
    }
  }
  await openTab(page, "Timeline");
  await bars(page, "Slots").and(page.getByTitle(MARKUP)).click();
  await page.reload();
  assert.equal(await details(page).locator("h2").textContent(), MARKUP);
  assert.equal(await page.locator("img").count(), 0);
  assert.equal(await page.locator("script").count(), 3);
});

test("only a path inside the checkout becomes a link", async (t) => {
  const evidence = await finishedRun("hostile");
  const unsafe = [
    "javascript:alert(1)",
    " javascript:alert(1)",
    "../up.c",
    "a/../../up.c",
    "..\\up.c",
    "/etc/hosts",
    "//share/a.c",
    "file:///a.c",
  ];
  const nodes = [...unsafe, "src/%2e%2e/a #1.c"].map((path) => ({
    id: `source:${path}`,
    kind: "source",
    name: path,
    path,
  }));
  const trace = { ...evidence.trace, scope: { workspace: "/elsewhere" }, catalog: { nodes, edges: [] } };
  const page = await open(t, `${evidence.url}#tab=catalog`);
  await choose(page, "Import…", write(trace));
  await notice(page, "Imported");
  assert.equal((await names(page)).length, nodes.length);
  for (const index of unsafe.keys()) {
    await rows(page).nth(index).click();
    await says(details(page), "is not a path inside the checkout");
    assert.equal(await details(page).getByRole("link").count(), 0);
  }
  await rows(page).last().click();
  const href = await details(page).getByRole("link").getAttribute("href");
  assert.equal(href, `file://${evidence.queue.scope.workspace}/src/%252e%252e/a%20%231.c`);
});

test("the policy stops a script that is not the viewer's own", async (t) => {
  const tampered = new Evidence();
  const html = fs.readFileSync((await finishedRun("hostile")).path("tools.html"), "utf8");
  write(html.replace("<body>", "<body><script>window.ran = true</script>"), tampered.path("tools.html"));
  const page = await open(t, tampered.url);
  await until("the violation", () => page.faults.length > 0);
  assert.match(page.faults.pop(), /Content.Security.Policy/);
  assert.equal(await page.evaluate(() => window.ran), undefined);
});
