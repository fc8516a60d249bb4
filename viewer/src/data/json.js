// Reads JSON from outside the page, within Interlock's limits.
import { Refusal } from "./shape.js";

const MAX_BYTES = 256 * 1024 * 1024;
const MAX_DEPTH = 64;

/** @param {number} bytes */
function checkSize(bytes) {
  if (bytes > MAX_BYTES) throw new Refusal("it is larger than the limit of 256 MiB");
}

/** @param {unknown} value @param {number} depth */
function checkDepth(value, depth) {
  if (typeof value !== "object" || value === null) return;
  if (depth > MAX_DEPTH) throw new Refusal(`it is nested deeper than the limit of ${MAX_DEPTH} levels`);
  for (const child of Array.isArray(value) ? value : Object.values(value)) checkDepth(child, depth + 1);
}

/** @param {string} source @returns {unknown} */
function parse(source) {
  let value;
  try {
    value = JSON.parse(source);
  } catch (error) {
    throw new Refusal(`it is not valid JSON (${/** @type {Error} */ (error).message})`);
  }
  checkDepth(value, 1);
  return value;
}

/** @param {File} file */
export async function readJsonFile(file) {
  checkSize(file.size);
  return parse(await file.text());
}

/**
 * @typedef {object} Reply
 * @property {unknown} value
 * @property {boolean} live The server vouches that the run is alive
 * @property {string | null} [modified] The file's time, if the server gives it
 */

/** @param {string} address Of a file beside this page @returns {Promise<Reply>} */
export async function fetchJson(address) {
  const response = await fetch(address, { cache: "no-cache" });
  if (!response.ok || !response.body) throw new Error(`the server answered ${response.status}`);
  // Counted as it arrives too: a compressed or chunked reply does not state its real length.
  const reader = response.body.getReader();
  const chunks = [];
  try {
    checkSize(Number(response.headers.get("content-length")));
    let bytes = 0;
    for (let part = await reader.read(); !part.done; part = await reader.read()) {
      checkSize((bytes += part.value.length));
      chunks.push(part.value);
    }
  } finally {
    await reader.cancel();
  }
  return {
    value: parse(await new Blob(chunks).text()),
    live: response.headers.get("interlock-live") === "true",
    modified: response.headers.get("last-modified"),
  };
}
