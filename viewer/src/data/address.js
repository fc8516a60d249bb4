// Where the page is, and so how it reaches the files beside it.

export const ON_DISK = location.protocol === "file:";

/** A CI server may put the page in a sandbox, where it can link to files but not read them. */
export const CAN_FETCH = !ON_DISK && origin !== "null";

/** Only `interlock view` puts the page directly under a secret. */
export const THROUGH_VIEW = !ON_DISK && /^\/[0-9a-f]{32}\/[^/]*$/.test(location.pathname);

/**
 * The relative address of one of a run's files. `interlock view` may serve several runs, so it is told which.
 * @param {string} name
 * @param {string} runId
 */
export function addressOf(name, runId) {
  return THROUGH_VIEW ? `${name}?run=${encodeURIComponent(runId)}` : name;
}
