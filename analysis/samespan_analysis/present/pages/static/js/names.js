// Names that lose their middle where room is short, because long names often differ only at the end.

const SHORT_NAME = 12;
const NAME_END = 14;

function nameText(selector, text, properties = {}) {
  const most = Math.min(NAME_END, Math.floor(text.length / 2));
  // A space at the seam would not be drawn.
  const seam = text.length > SHORT_NAME ? text.search(new RegExp(`(?<=\\S)\\S.{0,${most - 1}}$`, "su")) : -1;
  if (seam < 0) return el(`${selector}.clipped`, { title: text, ...properties }, text);
  const parts = [el("span.clipped", text.slice(0, seam)), el("span", text.slice(seam))];
  return el(`${selector}.clipped.two-ended`, { title: text, ...properties }, parts);
}

/** A browser would copy a line break at each seam. */
function copyNamesWhole(event) {
  const selection = getSelection();
  const names = [...document.querySelectorAll(".two-ended")].filter((name) =>
    selection.containsNode(name, true),
  );
  if (!names.length || event.target.matches?.("input")) return;
  const join = (text, { firstChild: start, lastChild: end }) =>
    text.replace(`${start.textContent.at(-1)}\n${end.textContent}`, (found) => found.replace("\n", ""));
  event.clipboardData.setData(
    "text/plain",
    names.reduce(join, selection.toString().replaceAll("\r\n", "\n")),
  );
  event.preventDefault();
}
