// Redrawing. A view builds its content afresh, and only what differs is changed in the page. So the
// reader keeps the focus, an open menu, a selection and the scroll position.

/** Nodes with the same identity stand for the same thing, before a redraw and after it. */
const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? node.classList?.[0] ?? ""}`;

/** Make the parent's children look like the fresh nodes. */
function patchChildren(parent, fresh) {
  const waiting = groupBy(parent.childNodes, identity);
  const nodes = fresh.map((node) => {
    const old = waiting.get(identity(node))?.shift();
    return old ? patch(old, node) : node;
  });
  for (const unused of [...waiting.values()].flat()) unused.remove();
  let place = parent.firstChild;
  for (const node of nodes) {
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node, place);
  }
}

function patch(old, fresh) {
  if (!(old instanceof Element)) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  // A plot's attributes and children are Plotly's.
  if (!fresh.figure) {
    for (const name of old.getAttributeNames())
      if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    for (const { name, value } of fresh.attributes)
      if (old.getAttribute(name) !== value) old.setAttribute(name, value);
    patchChildren(old, [...fresh.childNodes]);
  }
  for (const name of Object.keys(old.properties ?? {})) if (name.startsWith("on")) old[name] = null;
  for (const [name, value] of Object.entries(fresh.properties ?? {}))
    if (old[name] !== value) old[name] = value;
  old.properties = fresh.properties;
  return old;
}
