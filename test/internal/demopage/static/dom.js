// @ts-check
// Builds and updates the DOM. Strings only ever become text nodes or attribute values.

/** @typedef {Node | string | false | undefined} Child */

/**
 * @param {string} tag
 * @param {Record<string, string | undefined>} attributes
 * @param {...Child} children
 */
export function h(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) element.setAttribute(name, value);
  }
  element.append(...toNodes(children));
  return element;
}

/** @param {Child[]} children */
function toNodes(children) {
  return children.flatMap((child) => {
    if (!child) return [];
    return typeof child === "string" ? document.createTextNode(child) : child;
  });
}

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/** @param {string} id */
export function field(id) {
  return /** @type {HTMLInputElement | HTMLSelectElement} */ (byId(id));
}

/**
 * Handles clicks on whatever matches the selector, now or after a redraw.
 * @param {string} selector
 * @param {(target: HTMLElement, event: MouseEvent) => void} handle
 */
export function onClick(selector, handle) {
  document.addEventListener("click", (event) => {
    const target = event.target instanceof Element && event.target.closest(selector);
    if (target instanceof HTMLElement) handle(target, event);
  });
}

/**
 * @param {string} id
 * @param {() => void} handle
 */
export function onSubmit(id, handle) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    handle();
  });
}

/**
 * Makes parent show these children by changing only what differs, so that focus, selection and
 * scroll survive. A child with a data-key is matched by it, any other by its place.
 * @param {Element} parent
 * @param {...Child} children
 */
export function patch(parent, ...children) {
  const wanted = toNodes(children);
  wanted.forEach((next, i) => {
    const rest = [...parent.childNodes].slice(i);
    const match = rest.findIndex((old) => identity(old) === identity(next));
    if (match < 0) {
      parent.insertBefore(next, rest[0] ?? null);
      return;
    }
    // Moving the match forward would cost it its focus, so what stands before it goes instead.
    for (const old of rest.slice(0, match)) old.remove();
    update(rest[match], next);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}

/** @param {Node} node */
function identity(node) {
  return node instanceof HTMLElement ? `${node.nodeName} ${node.dataset.key}` : node.nodeName;
}

/**
 * @param {Node} old
 * @param {Node} next
 */
function update(old, next) {
  if (old.isEqualNode(next)) return;
  if (!(old instanceof Element && next instanceof Element)) {
    old.nodeValue = next.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    // These belong to a request in flight and to the reader, not to the data.
    if (!next.hasAttribute(name) && name !== "aria-busy" && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) old.setAttribute(name, value);
  patch(old, ...next.childNodes);
}

/**
 * @param {number} n
 * @param {string} one
 * @param {string} many
 */
export function count(n, one, many) {
  return `${n} ${n === 1 ? one : many}`;
}
