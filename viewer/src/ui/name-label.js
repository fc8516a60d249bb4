/** @import { Piece } from "../model/names.js" */
import { LONG_NAME } from "../model/names.js";
import { h, styled } from "./dom.js";

/**
 * A name on one line. Where it does not fit, the longest stretches that it shares with other names give way first.
 * @param {string} name
 * @param {() => (name: string) => Piece[]} splitter
 * @param {boolean} titled False inside something that has a tooltip of its own
 */
export function nameLabel(name, splitter, titled = true) {
  const title = titled ? name : undefined;
  if (name.length <= LONG_NAME) return h("span.clip", { title }, name);
  const pieces = splitter()(name);
  const label = h(
    "span.clip.pieces",
    { title },
    pieces.map(({ text }) => h("span", text)),
  );
  const tracks = pieces.map(({ telling }) => (telling ? "max-content" : "minmax(1.8em, max-content)"));
  return styled(label, { gridTemplateColumns: tracks.join(" ") });
}
