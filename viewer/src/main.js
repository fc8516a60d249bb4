import { readQueue, readTrace } from "./data/documents.js";
import { embeddedText } from "./data/embedded.js";
import { OutputDialog } from "./details/output-dialog.js";
import { DetailsPanel } from "./details/panel.js";
import { lazy } from "./model/collections.js";
import { Run } from "./model/run.js";
import { catalogTab } from "./tabs/catalog.js";
import { invocationsTab } from "./tabs/invocations.js";
import { queueTab } from "./tabs/queue.js";
import { TimelineTab } from "./tabs/timeline.js";
import { h, refill, visible } from "./ui/dom.js";
import { focusOpenTab, ignoreSecondClicks } from "./ui/focus.js";
import { timestamp } from "./ui/format.js";
import { helpDialog, listenForKeys } from "./ui/keyboard.js";
import { Loader } from "./ui/loader.js";
import { watchForNewerRun } from "./ui/newer-run.js";
import { outcome, pageTitle } from "./ui/outcome.js";
import { NOTHING, currentRoute, navigate } from "./ui/route.js";
import { TabStrip } from "./ui/tab-strip.js";
import { makeRoomForNames } from "./ui/table.js";
import { themeButton } from "./ui/theme.js";

/** @param {Run} run @param {boolean} following */
function snapshotNote({ queue, status }, following) {
  const doubt = following ? "No sign of life" : "Not following";
  const note = status === "running" ? "Following live" : status === "unfinished" && doubt;
  return [
    note && h(status === "running" ? "strong.busy" : "strong", `${note} · `),
    `Snapshot of ${timestamp(queue.generatedAt)}`,
  ];
}

/** @param {Run} first */
function start(first) {
  const loader = new Loader(first, show);
  const strip = new TabStrip([queueTab(first), new TimelineTab(first), invocationsTab(first), catalogTab()]);
  const details = new DetailsPanel();
  const output = new OutputDialog();
  const newer = watchForNewerRun(first.queue.runId);
  const help = helpDialog();
  const headline = h("div.outcome");
  const snapshot = h("p.snapshot");
  const helpButton = h("button", { "aria-label": "Keys", title: "Keys", onclick: () => help.showModal() }, "?");
  const brand = h("p.brand", h("strong", first.queue.scope.project), h("span.faint", " · Interlock"));

  function show() {
    const { run, following } = loader;
    const route = currentRoute();
    document.title = visible(pageTitle(run));
    refill(headline, outcome(run));
    refill(snapshot, run.queue.status !== "running" && newer.sign, snapshotNote(run, following));
    makeRoomForNames(run.longestName);
    details.show(run, route);
    strip.show(run, route);
    output.show(run, route);
  }

  document.body.append(
    h("header", headline, h("div.actions", brand, loader.controls, themeButton(), helpButton), strip.element, snapshot),
    newer.notice,
    loader.notice,
    h("main", strip.panels, details.element),
    output.element,
    help,
  );
  ignoreSecondClicks();
  addEventListener("hashchange", show);
  listenForKeys(() => ({
    ...Object.fromEntries(strip.tabs.map((_, index) => [index + 1, () => strip.open(index)])),
    "/": () => strip.panels[strip.index].querySelector("input")?.focus(),
    "?": () => help.showModal(),
    Escape: () => navigate(NOTHING),
    o: () => details.openOutput(),
    r: () => loader.refresh(),
    ...strip.tabs[strip.index].keys,
  }));
  loader.follow();
  show();
  if (output.element.open) return;
  if (details.element.hidden) strip.panels[strip.index].focus({ preventScroll: true });
  else focusOpenTab();
}

// The trace is read only when first needed, so a fault in it can surface at any time.
addEventListener("error", ({ message }) => {
  document.querySelector(".fault")?.remove();
  document.body.prepend(
    h("p.notice.fault", { role: "alert", "data-tone": "bad" }, `This report cannot be shown in full. ${message}`),
  );
});
Promise.all(["queue-data", "trace-data"].map(embeddedText))
  .then(([queueText, traceText]) => {
    const trace = lazy(() => readTrace(JSON.parse(traceText)));
    start(new Run(readQueue(JSON.parse(queueText)), trace));
  })
  .catch(reportError);
