// Readers that check a JSON value and give it a type. What a reader does not name is dropped.

/** @template T @typedef {(value: unknown) => T} Reader */

/** A document that cannot be used. Its message completes "tool-queue.json was refused: …". */
export class Refusal extends Error {}

class Mismatch extends Error {
  place = "";
}

/** @param {unknown} error @param {string} step */
function within(error, step) {
  if (error instanceof Mismatch) error.place = step + error.place;
  return error;
}

/** @type {Reader<string>} */
export function text(value) {
  if (typeof value !== "string") throw new Mismatch("must be a string");
  return value;
}

/** @type {Reader<number>} */
export function number(value) {
  if (typeof value !== "number" || !Number.isFinite(value)) throw new Mismatch("must be a number");
  return value;
}

/** @type {Reader<boolean>} */
export function flag(value) {
  if (typeof value !== "boolean") throw new Mismatch("must be true or false");
  return value;
}

/** Milliseconds since the epoch. Date.parse alone would drop the microseconds. @type {Reader<number>} */
export function time(value) {
  const match = /^\d{4}-\d\d-\d\dT[\d:]{8}(?:\.\d{1,3}(\d*))?(?:Z|[+-]\d\d:\d\d)$/.exec(text(value));
  const whole = match ? Date.parse(match[0]) : NaN;
  if (Number.isNaN(whole)) throw new Mismatch("must be an ISO 8601 time");
  return match?.[1] ? whole + Number(match[1]) / 10 ** match[1].length : whole;
}

/** @param {number} digits @returns {Reader<string>} */
export function hexId(digits) {
  const pattern = new RegExp(`^(?!0+$)[0-9a-f]{${digits}}$`, "i");
  return (value) => {
    if (!pattern.test(text(value))) throw new Mismatch(`must be ${digits} hex digits, not all zero`);
    return text(value);
  };
}

/** It becomes a link, so it must not lead anywhere else. @type {Reader<string>} */
export function logPath(value) {
  if (!/^(logs(\/\w[\w.-]*)+)?$/.test(text(value))) throw new Mismatch("must be a file in logs/");
  return text(value);
}

/** @template {string} T @param {readonly T[]} choices @returns {Reader<T>} */
export function oneOf(choices) {
  return (value) => {
    const choice = /** @type {T} */ (value);
    if (!choices.includes(choice)) throw new Mismatch(`must be one of ${choices.join(", ")}`);
    return choice;
  };
}

/** @template T @param {Reader<T>} read @returns {Reader<T | null>} */
export function optional(read) {
  return (value) => (value === undefined || value === null ? null : read(value));
}

/**
 * Reads `absent` in place of a missing value.
 * @template T
 * @param {Reader<T>} read
 * @param {unknown} absent
 */
export function orElse(read, absent) {
  const standIn = read(absent);
  return /** @type {Reader<T>} */ ((value) => (value === undefined || value === null ? standIn : read(value)));
}

/** @template T @param {Reader<T>} read @returns {Reader<T[]>} */
export function list(read, limit = Infinity) {
  return (value) => {
    if (!Array.isArray(value)) throw new Mismatch("must be a list");
    if (value.length > limit) throw new Mismatch(`has more than the limit of ${limit.toLocaleString("en")} entries`);
    return value.map((entry, index) => {
      try {
        return read(entry);
      } catch (error) {
        throw within(error, `[${index}]`);
      }
    });
  };
}

/**
 * @template {Record<string, Reader<unknown>>} Fields
 * @param {Fields} fields
 * @returns {Reader<{[Key in keyof Fields]: ReturnType<Fields[Key]>}>}
 */
export function record(fields) {
  const keys = Object.keys(fields);
  return (value) => {
    if (typeof value !== "object" || value === null || Array.isArray(value)) throw new Mismatch("must be an object");
    const source = /** @type {Record<string, unknown>} */ (value);
    /** @type {any} */
    const result = { ...fields };
    for (const key of keys) {
      try {
        result[key] = fields[key](source[key]);
      } catch (error) {
        throw within(error, `.${key}`);
      }
    }
    return result;
  };
}

/**
 * Applies a reader to a whole document, and names the place of any fault.
 * @template T
 * @param {Reader<T>} read
 * @param {unknown} value
 */
export function readDocument(read, value) {
  try {
    return read(value);
  } catch (error) {
    if (error instanceof Mismatch) throw new Refusal(`${error.place.slice(1) || "it"} ${error.message}`);
    throw error;
  }
}
