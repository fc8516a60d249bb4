// Finds the words that tell a long name from the others, so that a short space can keep them and cut the rest.

export const LONG_NAME = 24;
const SHORTEST_CUT = 5;
const WORDS = /\p{Lu}*\p{Ll}+|\p{Lu}+(?!\p{Ll})|\p{N}+|[^]/gu;

/** @typedef {{text: string, telling: boolean}} Piece */

/** How many of the sorted names come before this text. @param {string[]} sorted @param {string} text */
function rank(sorted, text) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < text) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * A word is telling if some name is the same up to it and then differs.
 * @param {string[]} names
 * @returns {(name: string) => Piece[]}
 */
export function nameSplitter(names) {
  const sorted = names.filter((name) => name.length > LONG_NAME).sort();
  const startingWith = (/** @type {string} */ text) => rank(sorted, `${text}\uffff`) - rank(sorted, text);
  return (name) => {
    /** @type {Piece[]} */
    const pieces = [];
    let [start, rivals] = ["", sorted.length];
    for (const word of name.match(WORDS) ?? []) {
      start += word;
      const left = rivals > 1 ? startingWith(start) : rivals;
      const telling = left < rivals;
      rivals = left;
      const last = pieces.at(-1);
      if (last?.telling === telling) last.text += word;
      else pieces.push({ text: word, telling });
    }
    return pieces.map(({ text, telling }) => ({ text, telling: telling || text.length < SHORTEST_CUT }));
  };
}
