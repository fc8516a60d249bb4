// Every test file runs in this one process, so that they share a browser and the finished runs.
import fs from "node:fs";
import { after, describe } from "node:test";
import { closeBrowser } from "./support/browser.js";
import { cleanUp } from "./support/product.js";

after(() => Promise.all([closeBrowser(), cleanUp()]));

for (const file of fs.readdirSync(new URL(".", import.meta.url)).filter((name) => name.endsWith(".test.js"))) {
  describe(file, () => import(`./${file}`));
}
