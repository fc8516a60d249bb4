/**
 * Whether a path stays inside its workspace: no root, scheme, `..`, backslash or control character.
 * @param {string} path
 */
export function isWorkspacePath(path) {
  return !/^[^/]*:|[\\\p{Cc}]/u.test(path) && path.split("/").every((part) => !["", ".", ".."].includes(part));
}

/**
 * The file: URL of a source, or "" if it must not be a link.
 * @param {string} workspace
 * @param {string} path
 */
export function sourceUrl(workspace, path) {
  const root = /^(\/|[A-Za-z]:[\\/])(?![\\/])(.*)$/.exec(workspace);
  if (!root || !isWorkspacePath(path) || /\p{Cs}/u.test(workspace + path)) return "";
  const drive = root[1] === "/" ? "" : `/${root[1].slice(0, 2)}`;
  return `file://${drive}/${`${root[2]}/${path}`.split(/[\\/]/).filter(Boolean).map(encodeURIComponent).join("/")}`;
}
