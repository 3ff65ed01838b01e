// Building elements. Strings only ever become text nodes or attribute values, never markup.

/** `el("a.chip.small", {href, onclick, style: {...}}, ...children)`. The properties are optional. */
function el(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), classes, rest);
}

function svg(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, rest);
}

function fill(element, classes, rest) {
  const properties = rest[0]?.constructor === Object ? rest.shift() : {};
  element.classList.add(...classes);
  const handlers = {};
  for (const [name, value] of Object.entries(properties)) {
    if (value === null || value === undefined) continue;
    if (name === "style") Object.entries(value).forEach((entry) => element.style.setProperty(...entry));
    else if (name.startsWith("on")) handlers[name.slice(2)] = value;
    else element.setAttribute(name, value);
  }
  setHandlers(element, handlers);
  return setChildren(element, rest);
}

const handlersOf = new WeakMap();

/** Replaces the element's handlers, which are by event type. */
function setHandlers(element, handlers) {
  for (const entry of Object.entries(handlersOf.get(element) ?? {})) element.removeEventListener(...entry);
  for (const entry of Object.entries(handlers)) element.addEventListener(...entry);
  handlersOf.set(element, handlers);
}

/** Lists are flattened and empty values left out, so that `condition && el(...)` works. */
function setChildren(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

/** Redraws inside `area`, then gives the focus back to the element with the same `data-key`. */
function keepingFocus(area, redraw) {
  const key = area.contains(document.activeElement) && document.activeElement.dataset.key;
  redraw();
  if (key) area.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

function percentOf(part, whole) {
  return `${whole > 0 ? (100 * part) / whole : 0}%`;
}

function plural(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}
