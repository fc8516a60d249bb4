// The only way text reaches the page: as text nodes and attribute values, never as markup.

/** @typedef {Node | string | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[]} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

/** Shows control characters and direction overrides, which could otherwise disguise a name. @param {string} text */
export function visible(text) {
  return text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`;
  });
}

/** @template {Element} Parent @param {Parent} parent @param {Attributes} attributes @param {Child[]} children */
function build(parent, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") parent.addEventListener(name.slice("on".length), value);
    else if (value !== undefined) parent.setAttribute(name, visible(String(value)));
  }
  for (const child of children.flat()) {
    if (child) parent.append(typeof child === "string" ? visible(child) : child);
  }
  return parent;
}

/**
 * An element from "tag.class.class", then attributes if there are any, then children. `onclick` and the like are listeners.
 * @param {string} selector @param {Attributes | Child} [first] @param {Child[]} rest
 */
export function h(selector, first, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length > 0) element.className = classes.join(" ");
  const hasAttributes =
    typeof first === "object" && first !== null && !Array.isArray(first) && !(first instanceof Node);
  return hasAttributes ? build(element, first, rest) : build(element, {}, [first, ...rest]);
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
export function svg(tag, attributes, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Sets lengths through the style object, since the page's policy forbids style attributes.
 * @param {HTMLElement} element
 * @param {Record<string, string | undefined>} properties
 */
export function styled(element, properties) {
  Object.assign(element.style, properties);
  return element;
}

/**
 * Replaces an element's children. If one had the focus, its counterpart gets it.
 * @param {HTMLElement} parent
 * @param {Child[]} children
 */
export function refill(parent, ...children) {
  const controls = () => /** @type {HTMLElement[]} */ ([...parent.querySelectorAll("a, button")]);
  const focused = parent.contains(document.activeElement)
    ? controls().findIndex((control) => control === document.activeElement)
    : -1;
  parent.replaceChildren();
  build(parent, {}, children);
  if (focused >= 0) (controls()[focused] ?? parent).focus({ preventScroll: true });
}
