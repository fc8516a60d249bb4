/** @import { Claim } from "../data/documents.js" */

const grouped = new Intl.NumberFormat("en");

/** @param {number} value */
export function count(value) {
  return grouped.format(value);
}

/** @param {number} value @param {string} noun */
export function plural(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** @param {number | null} ms */
export function duration(ms) {
  if (ms === null) return "";
  if (ms < 0.95) return ms > 0 ? "<1 ms" : "0 ms";
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  const minutes = Math.round(seconds / 60);
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** A time since the run began, to the millisecond. @param {number} ms */
export function offset(ms) {
  return `${ms < 0 ? "" : "+"}${(ms / 1000).toFixed(3)} s`;
}

/** @param {number | null} time */
export function timestamp(time) {
  return time === null ? "" : `${new Date(time).toISOString().slice(0, 19).replace("T", " ")} UTC`;
}

/** @param {number | null} size */
export function bytes(size) {
  if (size === null) return "";
  if (size < 1024) return `${size} B`;
  const power = Math.min(4, Math.floor(Math.log2(size) / 10));
  return `${(size / 1024 ** power).toFixed(1)} ${" KMGT"[power]}iB`;
}

/** @param {string} text */
export function capitalized(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** A reason on its own line. One that begins with a name keeps its case. @param {string} reason */
export function sentence(reason) {
  return reason.replace(/^(it|its|the|an?|shards?) /, capitalized).replace(/(?<![.!?])$/, ".");
}

/** A claim as it is declared. @param {Claim} claim */
export function claimText({ name, mode, items, slots }) {
  if (mode === "counted" && slots > 0) return `${name}=${slots}`;
  return mode !== "shared" && items > 1 ? `${name}*${items}` : name;
}
