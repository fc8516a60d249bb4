/** @import { Part } from "../data/documents.js" */
/** @import { Run } from "../model/run.js" */
import { h, styled } from "../ui/dom.js";
import { capitalized, duration, plural } from "../ui/format.js";
import { link } from "../ui/route.js";
import { card, shortList, stateGlyph } from "../ui/widgets.js";

/** Each shard and rerun of merged evidence: how it ended, where it ran, and when. @param {Run} run */
export function partsCard(run) {
  if (!run.isMerged) return undefined;
  const share = (/** @type {number} */ ms) => `${(100 * ms) / (run.durationMs || 1)}%`;
  const entry = (/** @type {Part} */ part) => {
    const name = capitalized(part.label);
    if (part.lost) return [stateGlyph("failed"), h("span.grow", h("strong", name), " was lost: it left no evidence")];
    return [
      stateGlyph(part.status),
      h("span.grow", link({ part: part.label }, name), h("span.soft", ` ${plural(part.jobs, "job")} on ${part.host}`)),
      h(
        "span.meter",
        { "aria-hidden": true },
        styled(h("span.work"), { marginLeft: share(part.offsetMs), width: share(part.durationMs) }),
      ),
      h("span.figure", duration(part.durationMs)),
    ];
  };
  return card(run.hasShards ? "Shards" : "Runs", "plain", shortList("parts", run.queue.parts, entry));
}
