// Every test file runs in this one process, so that they share a browser and the finished runs.
// TEST_FILES, a regular expression, picks some of them.
import fs from "node:fs";
import { after, describe } from "node:test";
import { closeBrowser } from "./support/browser.js";
import { cleanUp } from "./support/product.js";

after(() => Promise.all([closeBrowser(), cleanUp()]));

const files = fs.readdirSync(new URL(".", import.meta.url)).filter((name) => name.endsWith(".test.js"));
for (const file of files.filter((name) => name.match(process.env.TEST_FILES ?? ""))) {
  describe(file, () => import(`./${file}`));
}
