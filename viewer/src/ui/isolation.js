// Which jobs were isolated, and together with which. The words are those of `interlock explain`.
/** @import { Job, Sandbox } from "../data/documents.js" */
/** @import { Run } from "../model/run.js" */
import { isolationOf } from "../model/run.js";
import { h } from "./dom.js";
import { plural } from "./format.js";
import { jobLink, section, shortList, stateGlyph } from "./widgets.js";

const TAKES_TURNS = "It takes turns with the other isolated jobs, since no sandbox could be made.";

/** @param {Sandbox} sandbox */
function sandboxText({ isolate, learned }) {
  const both = isolate.length > 1 ? " and temp folders" : "";
  const kinds = isolate.includes("network") ? `a private network${both}` : "private temp folders";
  return `It was isolated${learned ? " (learned)" : ""}, with ${kinds}`;
}

/** @param {Job} job */
export function isolationMark(job) {
  const words = isolationOf(job);
  if (job.sandbox) return h("span.mark.neutral", { title: sandboxText(job.sandbox) }, words);
  return words !== "" && h("span.mark", { title: TAKES_TURNS }, words);
}

/** @param {Run} run @param {Job} job */
export function isolationSection(run, job) {
  if (!isolationOf(job)) return undefined;
  if (!job.sandbox) return section("Isolation", h("p", TAKES_TURNS, " ", h("code", "interlock doctor"), " says why."));
  const mates = run.matesOf(job);
  const company = mates.length > 0 ? `shared with ${plural(mates.length, "other job")}:` : "of its own.";
  return section(
    "Isolation",
    h("p", `${sandboxText(job.sandbox)} ${company}`),
    mates.length > 0 &&
      shortList(`mates ${job.id}`, mates, (mate) => [stateGlyph(mate.state), h("span.grow", jobLink(run, mate))]),
  );
}
