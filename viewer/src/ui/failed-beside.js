// What ran beside a failure, as the run recorded it.
/** @import { FailureBeside, Job, Neighbour } from "../data/documents.js" */
/** @import { Run } from "../model/run.js" */
/** @import { State } from "../model/states.js" */
import { h } from "./dom.js";
import { capitalized, count } from "./format.js";
import { holder, section, shortList } from "./widgets.js";

const NAMED = 3;

const KEPT = new Map([
  ["service", "the service "],
  ["hold", "the hold of "],
  ["leftovers", "the leftovers of "],
]);

/** @param {Run} run @param {Neighbour} neighbour */
function neighbourName(run, neighbour) {
  return [KEPT.get(neighbour.kind), ...holder(run, { holder: neighbour })];
}

/** "Passed alone; failed beside" @param {FailureBeside} failure */
function opening({ state, alone }) {
  const words = (/** @type {State} */ ending) => ending.replace("-", " ");
  const since = alone ? `${words(alone)} alone${alone === "passed" ? "" : " too"}; ` : "";
  return capitalized(`${since}${words(state)} beside`);
}

/** One sentence that names the first few. @param {Run} run @param {Job} job */
export function besideSentence(run, { failedBeside }) {
  if (!failedBeside) return undefined;
  const { jobs, omitted } = failedBeside.beside;
  const named = jobs.slice(0, NAMED);
  const more = jobs.length - named.length + omitted;
  return h(
    "p",
    `${opening(failedBeside)} `,
    named.flatMap((each, index) => [index > 0 && ", ", ...neighbourName(run, each)]),
    more > 0 && ` and ${count(more)} more`,
    ".",
  );
}

/** The command to try, if any of these jobs failed beside others. @param {Job[]} jobs */
export function learnHint(jobs) {
  const failures = jobs.flatMap((job) => job.failedBeside ?? []);
  const failure =
    failures.find((each) => !each.isLearned) ?? failures.find((each) => (each.alone ?? "passed") === "passed");
  const advice = failure?.isLearned
    ? "Learning saw no conflict. If the test passes alone, suspect timing, load or what learning cannot see. " +
      "To check its file, try "
    : "To find what the tests share, try ";
  return failure?.learnCommand && h("p.footnote", advice, h("code", failure.learnCommand));
}

/** @param {Run} run @param {Job} job */
export function besideSection(run, job) {
  const failure = job.failedBeside;
  if (!failure) return undefined;
  const { jobs, omitted } = failure.beside;
  return section(
    "Beside its failure",
    h("p", `${opening(failure)} these, in attempt ${failure.attempt}:`),
    shortList(`beside ${job.id}`, jobs, (each) => h("span.grow", neighbourName(run, each))),
    omitted > 0 && h("p.gap", `${count(omitted)} more omitted`),
    learnHint([job]),
  );
}
