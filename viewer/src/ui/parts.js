// The shards and reruns of merged evidence, in words. A run that was not merged has nothing to say here.
/** @import { Attempt } from "../data/documents.js" */
/** @import { Run } from "../model/run.js" */
/** @import { Column } from "./table.js" */
import { h } from "./dom.js";

/** "shard 2/3", "shards 1, 2, 3" or "shard 2/3, rerun" @param {Run} run @param {number[]} indexes */
export function partsText(run, indexes) {
  const parts = indexes.flatMap((index) => run.queue.parts[index] ?? []);
  const shards = parts.flatMap(({ shard }) => shard?.index ?? []);
  if (shards.length < 2) return parts.map(({ label }) => label).join(", ");
  return [`shards ${shards.join(", ")}`, ...parts.flatMap(({ shard, label }) => (shard ? [] : label))].join(", ");
}

/**
 * "Attempt 2", or where the same job ran in several shards, "Attempt 1 in shard 2/3".
 * @param {Run} run
 * @param {Attempt} attempt
 */
export function attemptName(run, { attempt, part }) {
  return `Attempt ${attempt}${run.isMerged ? ` in ${partsText(run, [part])}` : ""}`;
}

/**
 * A table's column for them, if the run is merged.
 * @template Item
 * @param {() => Run} run
 * @param {(item: Item) => number[]} partsOf
 * @returns {Column<Item>[]}
 */
export function partColumn(run, partsOf) {
  if (!run().isMerged) return [];
  const text = (/** @type {Item} */ item) => partsText(run(), partsOf(item));
  const title = run().hasShards ? "Shard" : "Run";
  const cell = (/** @type {Item} */ item) =>
    h("span.clip.soft", { title: text(item) }, text(item).replace(/^shards? /, ""));
  return [{ title, role: "brief", cell, key: text }];
}
