// Times the report in the evidence folder given, or else one of 20,000 jobs: a real run of 200, repeated end to end.
import fs from "node:fs";
import path from "node:path";
import { browser, closeBrowser } from "./support/browser.js";
import { repeated } from "./support/repeated.js";
import { Evidence, cleanUp, finishedRun } from "./support/product.js";

const REAL_JOBS = 200;
const COPIES = 100;
const REPEATS = 5;
const FRAMES = 120;

const quantile = (values, share) => [...values].sort((a, b) => a - b)[Math.floor((values.length - 1) * share)];

function report(what, times) {
  const figures = { median: 0.5, p95: 0.95, worst: 1 };
  const columns = Object.entries(figures).map(
    ([name, share]) => `${name} ${quantile(times, share).toFixed(0).padStart(5)} ms`,
  );
  console.log(what.padEnd(32), columns.join("   "));
}

/** Runs in the page: presses a key or scrolls once a frame, and gives the time between frames. */
async function frameTimes({ frames, keys, scroll }) {
  const nextFrame = () => new Promise((resolve) => requestAnimationFrame(() => resolve(performance.now())));
  const times = [];
  let last = await nextFrame();
  for (let frame = 0; frame < frames; frame++) {
    if (keys) dispatchEvent(new KeyboardEvent("keydown", { key: keys[frame % keys.length] }));
    else document.querySelector(".panel:not([hidden])").scrollBy(0, scroll);
    const now = await nextFrame();
    times.push(now - last);
    last = now;
  }
  return times;
}

/** Runs in the page: the time from the start of navigation until the first rows have been painted. */
function untilPainted() {
  const painted = (resolve) => requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
  if (!document.querySelector(".virtual > .row")) throw new Error("the report shows no jobs");
  return new Promise(painted);
}

async function measure(evidence) {
  const megabytes = (fs.statSync(evidence.path("tools.html")).size / 1e6).toFixed(1);
  console.log(`${evidence.queue.jobs.length} jobs, ${megabytes} MB, Chromium ${(await browser()).version()}`);
  const steps = {
    Open: [],
    "Open, page's CPU time": [],
    "First switch to Timeline": [],
    "First switch to Invocations": [],
  };
  let page;
  for (let repeat = 0; repeat < REPEATS; repeat++) {
    await page?.close();
    page = await (await browser()).newPage({ viewport: { width: 1400, height: 900 } });
    const session = await page.context().newCDPSession(page);
    await session.send("Performance.enable");
    await page.goto(evidence.url);
    steps["Open"].push(await page.evaluate(untilPainted));
    const { metrics } = await session.send("Performance.getMetrics");
    steps["Open, page's CPU time"].push(1000 * metrics.find(({ name }) => name === "ProcessTime").value);
    const [timeline, invocations] = await page.evaluate(frameTimes, { frames: 2, keys: "23" });
    steps["First switch to Timeline"].push(timeline);
    steps["First switch to Invocations"].push(invocations);
  }
  for (const [what, times] of Object.entries(steps)) report(what, times);
  await page.keyboard.press("1");
  report("Frame, scrolling 120 px", await page.evaluate(frameTimes, { frames: FRAMES, scroll: 120 }));
  report("Frame, jumping 4,000 px", await page.evaluate(frameTimes, { frames: FRAMES, scroll: 4000 }));
  report("Frame, choosing the next job", await page.evaluate(frameTimes, { frames: FRAMES / 4, keys: "j" }));
  await page.keyboard.press("2");
  report("Frame, zooming the timeline", await page.evaluate(frameTimes, { frames: FRAMES, keys: "++++++------" }));
}

try {
  const [folder] = process.argv.slice(2);
  const real = () => finishedRun("crowd", [`-DJOBS=${REAL_JOBS - 1}`]);
  await measure(folder ? new Evidence(path.resolve(folder)) : repeated(await real(), COPIES));
} finally {
  await Promise.all([closeBrowser(), cleanUp()]);
}
