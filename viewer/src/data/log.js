// Reads the end of a log as plain text.

const TAIL_BYTES = 256 * 1024;

// ECMA-48: control sequences such as colours, strings such as titles and links, and the short escapes.
// eslint-disable-next-line no-control-regex
const ESCAPES = /\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])/g;

/** @typedef {{lines: string[], omittedBytes: number}} LogTail */

/**
 * @param {string} address
 * @param {boolean} mayBeUnmade A log is made with the first output, so an attempt that has not ended may have none
 * @returns {Promise<LogTail>}
 */
export async function fetchLogTail(address, mayBeUnmade) {
  const response = await fetch(address, { cache: "no-store", headers: { Range: `bytes=-${TAIL_BYTES}` } });
  // An empty file has no last bytes.
  if (response.status === 416 || (response.status === 404 && mayBeUnmade)) return { lines: [], omittedBytes: 0 };
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  // A server may ignore the range and send it all.
  const body = await response.blob();
  const size = Number(response.headers.get("content-range")?.split("/")[1]) || body.size;
  const omittedBytes = Math.max(0, size - TAIL_BYTES);
  const lines = (await body.slice(-TAIL_BYTES).text()).replace(ESCAPES, "").split(/\r?\n|\r/);
  if (lines.at(-1) === "") lines.pop();
  if (omittedBytes > 0 && lines.length > 1) lines.shift(); // The cut fell inside it
  return { lines, omittedBytes };
}
