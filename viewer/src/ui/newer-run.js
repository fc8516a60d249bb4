// `interlock view` names its build tree's latest run in every reply. The page keeps its own run, and tells of a newer.
import { THROUGH_VIEW } from "../data/address.js";
import { h, refill } from "./dom.js";
import { navigate } from "./route.js";

const ASK_MS = 1000;

function showLatest() {
  navigate({ span: "", log: "", zoom: "" }, "replace");
  location.reload();
}

/** @param {string} runId */
export function watchForNewerRun(runId) {
  const notice = h("div.notice", { role: "status", "data-tone": "warn" });
  const sign = h("span", { hidden: "" }, "Watching for a new run · ");
  const ask = async () => {
    const reply = await fetch("tool-plan.json", { method: "HEAD", cache: "no-store" }).catch(() => undefined);
    const latest = reply?.headers.get("interlock-latest");
    sign.hidden = latest !== runId;
    if (latest === runId) setTimeout(ask, ASK_MS);
    if (!latest || latest === runId) return;
    const button = h("button.plain", { onclick: showLatest }, "Show the latest run");
    refill(notice, h("p", h("strong", "A newer run has started in this build tree. "), button));
  };
  if (THROUGH_VIEW) ask();
  return { notice, sign };
}
