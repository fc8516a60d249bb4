// Refresh, Import and following a live run. A file changes the view only after all of it has been checked.
/** @import { Reply } from "../data/json.js" */
/** @import { Child } from "./dom.js" */
import { ON_DISK, addressOf } from "../data/address.js";
import { readQueue, readTrace } from "../data/documents.js";
import { fetchJson, readJsonFile } from "../data/json.js";
import { Refusal } from "../data/shape.js";
import { Run } from "../model/run.js";
import { h, refill } from "./dom.js";
import { plural, timestamp } from "./format.js";

const QUEUE_FILE = "tool-queue.json";
const FOLLOW_MS = 1000;
// Longer than a live run goes without rewriting its queue, or renewing that file's time.
const SILENCE_MS = 15_000;

class OtherRun extends Refusal {
  /** @param {string} theirs @param {string} ours */
  constructor(theirs, ours) {
    super(`it is from a different run (${theirs}, not ${ours})`);
  }
}

/** @param {(file: File) => void} use */
function filePicker(use) {
  const input = /** @type {HTMLInputElement} */ (
    h("input", { type: "file", accept: ".json,application/json", hidden: "" })
  );
  input.addEventListener("change", () => {
    const file = input.files?.[0];
    input.value = ""; // Or choosing the same file again would do nothing
    if (file) use(file);
  });
  return input;
}

/** @param {number} ms */
function pause(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

export class Loader {
  notice = h("div.notice", { role: "status" });
  #queuePicker = filePicker((file) =>
    this.#refresh(file.name, async () => ({ value: await readJsonFile(file), live: false })),
  );
  #tracePicker = filePicker((file) => this.#import(file));
  following = false;
  #fetchedOnce = false;
  #changedAt = -Infinity;
  /** @type {Reply["modified"]} */
  #modified;

  /** @param {Run} run @param {() => void} onChange */
  constructor(run, onChange) {
    this.run = run;
    this.onChange = onChange;
    const refreshHint = ON_DISK ? `Choose the ${QUEUE_FILE} beside this page` : `Read ${QUEUE_FILE} again`;
    this.controls = [
      h("button", { title: refreshHint, onclick: () => this.refresh() }, ON_DISK ? "Refresh…" : "Refresh"),
      h(
        "button",
        { title: "Show the spans and catalog of a tool-trace.json", onclick: () => this.#tracePicker.click() },
        "Import…",
      ),
      this.#queuePicker,
      this.#tracePicker,
    ];
  }

  refresh() {
    if (!ON_DISK) return this.#refresh(QUEUE_FILE, () => this.#fetchQueue());
    this.#say(
      "info",
      `A page opened from disk cannot read the files beside it. Choose its ${QUEUE_FILE}, or use `,
      h("code", "interlock view"),
      " to follow a run live.",
    );
    return this.#queuePicker.click();
  }

  /** Keeps the queue current until the run ends, or until another run takes its address. */
  async follow() {
    this.following = !ON_DISK && this.run.queue.status === "running";
    let failing = false;
    for (let rest = 0; this.following;) {
      await pause(rest);
      const began = performance.now();
      try {
        const reply = await this.#fetchQueue();
        // Redrawing between a press and its release would swallow the click.
        while (document.querySelector("body:active")) await pause(50);
        if (failing) this.#say("info");
        failing = false;
        this.#useQueue(reply);
      } catch (error) {
        failing = true;
        this.#complain(QUEUE_FILE, error);
        if (error instanceof OtherRun) this.following = false;
        this.run = new Run(this.run.queue, this.run.trace, this.run.importedFrom);
        this.onChange();
      }
      // A large run is read less often, so that the page stays usable.
      rest = Math.max(FOLLOW_MS, Math.min(10 * FOLLOW_MS, 3 * (performance.now() - began)));
    }
  }

  #fetchQueue() {
    return fetchJson(addressOf(QUEUE_FILE, this.run.queue.runId));
  }

  /** @param {string} name @param {() => Promise<Reply>} read */
  async #refresh(name, read) {
    try {
      const justEnded = this.#useQueue(await read());
      if (!justEnded) this.#say("info", `Refreshed to the snapshot of ${timestamp(this.run.queue.generatedAt)}.`);
    } catch (error) {
      this.#complain(name, error);
    }
  }

  /**
   * A plain web server cannot vouch for a run, but a queue whose content or time changes from one fetch to the next does.
   * @param {boolean} changed
   */
  #keepsChanging(changed) {
    if (changed && this.#fetchedOnce) this.#changedAt = performance.now();
    this.#fetchedOnce = true;
    return performance.now() - this.#changedAt < SILENCE_MS;
  }

  /** @param {Reply} reply @returns {boolean} Whether this snapshot is the first to show the run's end */
  #useQueue({ value, live, modified }) {
    const queue = readQueue(value);
    const shown = this.run.queue;
    if (queue.runId !== shown.runId) throw new OtherRun(queue.runId, shown.runId);
    if (queue.status === "running" && shown.status !== "running")
      throw new Refusal("it is older than the snapshot shown");
    const justEnded = shown.status === "running" && queue.status !== "running";
    if (justEnded) {
      this.following = false;
      this.#say(
        "info",
        "The run has ended. Refreshing adds no spans: ",
        h("button.plain", { onclick: () => location.reload() }, "reload the page"),
        " to get them.",
      );
    }
    const changed = queue.generatedAt > shown.generatedAt || modified !== this.#modified;
    this.#modified = modified;
    const changing = this.following && this.#keepsChanging(changed);
    this.run = new Run(queue, this.run.trace, this.run.importedFrom, live || changing);
    this.onChange();
    return justEnded;
  }

  /** @param {File} file */
  async #import(file) {
    try {
      const trace = readTrace(await readJsonFile(file));
      const { queue } = this.run;
      if (trace.scope.runId && trace.scope.runId !== queue.runId) throw new OtherRun(trace.scope.runId, queue.runId);
      this.run = new Run(queue, () => trace, file.name, this.run.live);
      const contents = `${plural(trace.spans.length, "span")} and ${plural(trace.catalog.nodes.length, "catalog node")}`;
      this.#say("info", `Imported ${contents} from ${file.name}. The queue is unchanged.`);
      this.onChange();
    } catch (error) {
      this.#complain(file.name, error);
    }
  }

  /** @param {string} name @param {unknown} error */
  #complain(name, error) {
    const verb = error instanceof Refusal ? "was refused" : "could not be read";
    this.#say("bad", `${name} ${verb}: ${/** @type {Error} */ (error).message}. The view is unchanged.`);
  }

  /** @param {"info" | "bad"} tone @param {Child[]} message */
  #say(tone, ...message) {
    this.notice.dataset.tone = tone;
    const dismiss = h("button.plain", { onclick: () => refill(this.notice) }, "Dismiss");
    refill(this.notice, message.length > 0 && [h("p", ...message), dismiss]);
  }
}
