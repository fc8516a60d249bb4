// An attempt's output. The page never holds it: it links to the log, and reads that where the browser lets it.
/** @import { Attempt, Job } from "../data/documents.js" */
/** @import { LogTail } from "../data/log.js" */
/** @import { Run } from "../model/run.js" */
/** @import { Child } from "./dom.js" */
import { CAN_FETCH, addressOf } from "../data/address.js";
import { fetchLogTail } from "../data/log.js";
import { h, refill, visible } from "./dom.js";
import { bytes } from "./format.js";
import { followInPage } from "./route.js";

/**
 * A real link to the log. If the page can read that, a plain click shows it there.
 * @param {Run} run
 * @param {Attempt | undefined} attempt
 * @param {Child} label
 */
export function outputLink(run, attempt, label = "Output") {
  if (!attempt?.log) return undefined;
  const onclick = CAN_FETCH
    ? followInPage({ log: attempt.log })
    : (/** @type {Event} */ event) => event.stopPropagation();
  return h("a.output-link", { href: addressOf(attempt.log, run.queue.runId), onclick }, label);
}

/** In place of the link, where there is room to say why there is none. @param {Attempt | undefined} attempt */
export function silenceNote(attempt) {
  return attempt?.silent && h("span.soft.unbroken", "No output");
}

/** The attempt whose output explains a job: its last failure if it is red or flaky, else its last. @param {Job} job */
export function tellingAttempt({ history, state, flaky }) {
  const logged = history.filter(({ log, silent }) => log || silent);
  const explains = (/** @type {Attempt} */ attempt) =>
    flaky ? attempt.state === "failed" || attempt.state === "timed-out" : attempt.state === state;
  return logged.filter(explains).at(-1) ?? logged.at(-1);
}

/** The end of a log, kept current while its attempt runs. */
export class OutputText {
  #note = h("p.footnote");
  #text = h("pre");
  #log = "";
  #growing = false;
  #reading = 0;
  #busy = false;

  /** @param {number} maxLines */
  constructor(maxLines) {
    this.maxLines = maxLines;
    // The box is a reversed column, which starts at its end and stays there as lines arrive.
    this.box = h("div.output", { tabindex: 0, role: "group", "aria-label": "Text of the log" }, this.#text);
    this.element = h("div.log", this.#note, this.box);
  }

  /** @param {Run} run @param {Attempt} attempt */
  async show(run, attempt) {
    const changed = attempt.log !== this.#log;
    const running = attempt.state === "running";
    if (!changed && (!this.#growing || (running && this.#busy))) return;
    this.#log = attempt.log;
    this.#growing = running;
    if (changed) this.#fill("Reading…", "");
    const address = addressOf(attempt.log, run.queue.runId);
    const whole = (/** @type {string} */ words) => h("a", { href: address }, words);
    const reading = ++this.#reading;
    this.#busy = true;
    /** @type {LogTail | Error} */
    const tail = await fetchLogTail(address, running || attempt.state === "unfinished").catch((error) => error);
    if (reading !== this.#reading) return;
    this.#busy = false;
    if (tail instanceof Error) {
      this.#growing = true; // So that it is tried again
      return this.#fill([whole(attempt.log), ` could not be read: ${tail.message}.`], "");
    }
    const lines = tail.lines.slice(-this.maxLines);
    const cut = tail.omittedBytes > 0 && this.maxLines === Infinity;
    const empty = lines.length === 0 && (running ? "It has printed nothing so far." : "It printed nothing.");
    this.#fill(
      cut ? [`The first ${bytes(tail.omittedBytes)} are not shown. `, whole("Open the whole log")] : empty,
      lines.map((line) => line.split("\t").map(visible).join("\t")).join("\n"),
    );
  }

  /** @param {Child} note @param {string} text */
  #fill(note, text) {
    refill(this.#note, note);
    if (this.#text.textContent !== text) this.#text.textContent = text;
    this.box.hidden = text === "";
  }
}
