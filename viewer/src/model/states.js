/** Every job state, the most pressing first. The glyph tells states apart where colour cannot. */
export const STATES = {
  failed: { glyph: "✕", tone: "bad", words: "failed" },
  "timed-out": { glyph: "◷", tone: "bad", words: "timed out" },
  errored: { glyph: "!", tone: "bad", words: "could not start" },
  "queue-timeout": { glyph: "⧗", tone: "bad", words: "gave up waiting" },
  blocked: { glyph: "⊘", tone: "warn", words: "blocked" },
  cancelled: { glyph: "■", tone: "warn", words: "cancelled" },
  running: { glyph: "►", tone: "busy", words: "running" },
  waiting: { glyph: "◔", tone: "warn", words: "waiting" },
  pending: { glyph: "○", tone: "quiet", words: "pending" },
  "not-run": { glyph: "◌", tone: "quiet", words: "not run" },
  passed: { glyph: "✓", tone: "good", words: "passed" },
  skipped: { glyph: "–", tone: "quiet", words: "skipped" },
};

/** @typedef {keyof typeof STATES} State */

export const STATE_NAMES = /** @type {State[]} */ (Object.keys(STATES));

/** @param {State} state */
export function isFailure(state) {
  return STATES[state].tone === "bad";
}

/**
 * An attempt that was never seen to end looks like one that was cancelled.
 * @param {import("../data/documents.js").Attempt} attempt
 * @returns {State}
 */
export function stateOfAttempt({ state }) {
  return state === "unfinished" ? "cancelled" : state;
}

/**
 * The state that an attempt ended in. Other producers may give only a status.
 * @param {import("../data/documents.js").Span} span
 * @returns {State}
 */
export function stateOfSpan(span) {
  return (
    span.state ?? /** @type {const} */ ({ succeeded: "passed", failed: "failed", unknown: "cancelled" })[span.status]
  );
}
