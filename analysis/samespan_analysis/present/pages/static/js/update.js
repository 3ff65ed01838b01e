// Updating a part of the page in place, so that the selection, the focus, scroll positions and open menus last.
// Idiomorph copies new elements, which drops their handlers, and morphdom moves all rows that follow a new one.

/**
 * Like `setChildren`, but an element that is there already stays, and takes on what differs in its new version.
 *
 * Siblings are matched by tag and `data-key`, or else by tag and first class, in order. As the new version is thrown
 * away, a handler finds its element through the event. An element with `data-keep` is left as it is.
 */
function updateChildren(element, ...children) {
  const spare = Map.groupBy([...element.childNodes].reverse(), nodeIdentity);
  const wanted = children
    .flat(Infinity)
    .filter(Boolean)
    .map((child) => {
      const fresh = child instanceof Node ? child : new Text(child);
      const old = fresh.parentNode === element ? null : spare.get(nodeIdentity(fresh))?.pop();
      return old ? updateNode(old, fresh) : fresh;
    });
  const staying = new Set(wanted);
  for (const node of [...element.childNodes]) if (!staying.has(node)) node.remove();
  let next = element.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else element.insertBefore(node, next);
  }
  return element;
}

function nodeIdentity(node) {
  return `${node.nodeName} ${node.dataset?.key ?? node.classList?.[0]}`;
}

function updateNode(old, fresh) {
  if (old instanceof Text) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  // The reader may be typing in it, or have its menu open.
  const inUse = old === document.activeElement && old.matches("input, select");
  if (inUse || old.hasAttribute("data-keep")) return old;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else if (name === "style")
      old.style.cssText = value; // the security policy forbids the attribute
    else old.setAttribute(name, value);
  }
  setHandlers(old, handlersOf.get(fresh) ?? {});
  const { value } = fresh;
  updateChildren(old, [...fresh.childNodes]);
  if (old.matches("input, select")) old.value = value;
  return old;
}

/** Runs `redraw`, and scrolls so that what is under the pointer stays there, even if something above it grew. */
function holdingStill(redraw) {
  const hovered = [...document.querySelectorAll("main :hover")].reverse();
  const tops = hovered.map((element) => element.getBoundingClientRect().top);
  redraw();
  const at = hovered.findIndex((element) => element.isConnected);
  if (at >= 0) scrollBy(0, hovered[at].getBoundingClientRect().top - tops[at]);
}
