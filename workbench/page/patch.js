// Redrawing without losing the selection or the focus.

const LIVE_INTERVAL = 1000;

/**
 * What tells a control from the others in one part of the page.
 * @param {Element} element
 * @returns {string}
 */
function keyOf(element) {
  const label = element.getAttribute('href') ?? element.getAttribute('aria-label') ?? element.getAttribute('data-key');
  return `${element.tagName} ${element.id || (label ?? element.textContent)}`;
}

/**
 * If `redraw` replaces the control in `node` that has the focus, its successor gets that.
 * @param {Element} node
 * @param {() => void} redraw
 */
export function keepingFocus(node, redraw) {
  const focused = document.activeElement;
  const key = focused && focused !== node && node.contains(focused) && keyOf(focused);
  redraw();
  if (!key || document.activeElement === focused) return;
  const successor = [...node.querySelectorAll(focused.localName)].find((it) => keyOf(it) === key);
  /** @type {HTMLElement | null} */ (successor ?? node.closest('[tabindex]'))?.focus({ preventScroll: true });
}

/**
 * An element that is patched every second, for as long as it is on the page.
 * @param {() => Promise<Node[]>} draw
 * @returns {Promise<HTMLElement>}
 */
export async function live(draw) {
  const node = document.createElement('div');
  const update = async () => {
    patch(node, await draw());
    setTimeout(() => node.isConnected && update(), LIVE_INTERVAL);
  };
  await update();
  return node;
}

/**
 * Makes the children of `node` equal to `children`, and leaves in place what is equal already.
 * Nodes that stay keep their old listeners, so this is for views that have none.
 * @param {Node} node
 * @param {Node[]} children
 */
export function patch(node, children) {
  const old = [...node.childNodes];
  for (const [at, wanted] of children.entries()) {
    const present = old[at];
    if (!present) node.appendChild(wanted);
    else if (present.cloneNode().isEqualNode(wanted.cloneNode())) patch(present, [...wanted.childNodes]);
    else present.replaceWith(wanted);
  }
  for (const extra of old.slice(children.length)) extra.remove();
}
