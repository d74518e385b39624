// Redrawing without losing the selection.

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
