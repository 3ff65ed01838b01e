// Messages, as present/pages/messages.py gives them. With `whole`, nothing is folded.

const LONG_TEXT = 900;

function messageBlock({ role, speaker, omitted, parts }, whole = false, aside = null) {
  const part = ({ kind, label, text, cut }) =>
    el(
      `div.part.${kind}`,
      label && nameText("div.part-label", label),
      longText(text, whole),
      cut && el("div.cut", cut),
    );
  return el(
    "div.message",
    { "data-role": role },
    omitted && el("div.cut", omitted),
    speaker && nameText("div.speaker", speaker),
    parts.map(part),
    aside,
  );
}

/** The history that a run was handed. It is folded, since it is not what happened in that run. */
function earlierMessages(messages, whole) {
  const title = `${plural(messages.length, "earlier message")}, from the history`;
  const draw = () => messages.map((message) => messageBlock(message, whole));
  return messages.length > 0 && el("div.earlier", folded(title, draw, whole));
}

function longText(text, whole = false) {
  if (!text) return el("div.muted", "(empty)");
  if (whole || text.length <= LONG_TEXT * 1.2) return el("div.prose", { dir: "auto" }, text);
  const start = `${text.slice(0, LONG_TEXT)}…`;
  const more = `Show all (${(text.length - LONG_TEXT).toLocaleString("en")} more characters)`;
  const onclick = ({ target }) => {
    const opened = target.parentElement.toggleAttribute("data-keep");
    target.previousElementSibling.textContent = opened ? text : start;
    target.textContent = opened ? "Show less" : more;
  };
  return el("div.long", el("div.prose", { dir: "auto" }, start), el("button.more", { onclick }, more));
}

/** Its content is drawn when it is first opened, and an update in place then leaves it alone. */
function folded(title, draw, open = false) {
  const build = (details) => {
    if (details.hasAttribute("data-keep")) return details;
    details.toggleAttribute("data-keep");
    details.append(el("div", draw()));
    return details;
  };
  const properties = { ontoggle: ({ target }) => build(target), open: open ? "" : null };
  const details = el("details", properties, el("summary", title));
  return open ? build(details) : details;
}

function expandButton(whole, onclick) {
  return el("button.expand", { onclick, "data-key": "expand" }, whole ? "Fold long parts" : "Expand all");
}
