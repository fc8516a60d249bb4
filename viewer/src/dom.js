/** @param {string} tag @param {(Node | string)[]} children */
export function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}
