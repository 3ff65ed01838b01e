// Small parts that several views use.

const TIME_PARTS = [
  ["model", "Model"],
  ["tool", "Tools"],
  ["own", "Framework"],
];

function colour(index) {
  return index === null ? "var(--own)" : `var(--series-${index % 8})`;
}

function swatch(background) {
  return el("span.swatch", { style: { background } });
}

function card(title, aside, ...children) {
  return el("section.card", { "data-key": title }, el("div.card-head", el("h2", title), aside), children);
}

function notice(...children) {
  return el("p.notice", { role: "note" }, children);
}

function tiles(entries) {
  const tile = ({ label, value, note }) =>
    el("div.tile", { "data-key": label }, el("dt", label), el("dd", value), el("dd.muted", note));
  return el("dl.tiles", entries.map(tile));
}

function statusBadge(status, errorType) {
  const text = status === "error" && errorType ? errorType : status;
  return nameText("span.badge", text, {
    "data-status": status,
    title: `${status} ${errorType ?? ""}`.trim(),
  });
}

function findingEntry(finding, wayToIt) {
  return el(
    "div.finding",
    { "data-severity": finding.severity, "data-key": finding.key },
    el("div.line", el("b", finding.title), wayToIt),
    el("p", finding.evidence),
    el("p.muted", finding.suggestion),
  );
}

function logLink(run) {
  const properties = { href: run.log_url, target: "_blank", rel: "noreferrer", "data-key": `logs-${run.id}` };
  return run.log_url && el("a.logs", properties, "Logs");
}

function scrollingTable(selector, label, headings, bodies) {
  const head = el(
    "thead",
    el(
      "tr",
      headings.map((heading) => el("th", { scope: "col" }, heading)),
    ),
  );
  return el("div.scrolls", el(selector, { "aria-label": label }, head, bodies));
}

/** A `Table` of present/tables.py. The first cell of each row names it. */
function drawTable(selector, { title, columns, rows }, { columnName = cellName, rowName = cellName } = {}) {
  const figure = ({ text, note, emphasis }, index) =>
    el(
      ["td", columns[index + 1].align, emphasis].filter(Boolean).join("."),
      el("span.value", text),
      note && el("span.muted", note),
    );
  const row = ([name, ...figures], index) =>
    el(
      "tr",
      { "data-key": name.text },
      el("th", { scope: "row" }, rowName(name, index)),
      figures.map(figure),
    );
  const headings = columns.map(({ heading }, index) => columnName(heading, index));
  return scrollingTable(selector, title, headings, el("tbody", rows.map(row)));
}

function cellName({ text }) {
  return nameText("span.cell-name", text);
}

/** Model, tool and framework time as one bar, where `longest` is the full width. */
function splitBar(split, longest, labels = []) {
  const parts = TIME_PARTS.map(([part, name], index) => {
    const title = labels[index] ? `${name}: ${labels[index]}` : name;
    const style = { width: percentOf(split[index], longest) };
    return el(`span.${part}`, { style, title }, labels[index] && el("span", labels[index]));
  });
  return el("div.split", parts);
}

function splitLegend() {
  return el(
    "div.legend",
    TIME_PARTS.map(([part, name]) => el("span", swatch(`var(--${part})`), name)),
  );
}

function dropdown(label, options, value, onPick) {
  const choices = options.map(([key, text]) => el("option", { value: key }, text));
  const onchange = ({ target }) => onPick(target.value);
  const select = el("select", { "aria-label": label, "data-key": label, onchange }, choices);
  select.value = value ?? options[0][0];
  return select;
}

const TYPING_PAUSE_MS = 200;

/** `act`, put off until typing pauses. */
function afterTyping(act) {
  let timer;
  return ({ target }) => {
    clearTimeout(timer);
    timer = setTimeout(() => target.isConnected && act(target), TYPING_PAUSE_MS);
  };
}

/** A text field that offers what `suggest(typed)` gives or promises, and takes any other value too. */
function suggestingField(label, value, suggest, onPick, placeholder = label) {
  const id = `suggest-${label.replaceAll(" ", "-")}`;
  const offer = async (input) => {
    const typed = input.value;
    // Asking for the value itself will say what is wrong.
    const texts = await (async () => suggest(typed))().catch(() => []);
    if (input.value !== typed || !input.list) return;
    updateChildren(
      input.list,
      texts.map((text) => el("option", { value: text })),
    );
  };
  const input = el("input", {
    value,
    list: id,
    placeholder,
    autocomplete: "off",
    "aria-label": label,
    "data-key": label,
    onfocus: ({ target }) => offer(target),
    oninput: afterTyping(offer),
    onchange: ({ target }) => onPick(target.value, target),
  });
  return [input, el("datalist", { id, "data-key": id, "data-keep": "" })];
}

/** Tabs by `[key, label]`, moved through with the arrow keys. */
function tabs(label, entries, current, onPick) {
  const mark = (chosen) =>
    buttons.forEach((button, index) => {
      button.setAttribute("aria-selected", index === chosen);
      button.tabIndex = index === chosen ? 0 : -1;
    });
  const pick = (index) => {
    mark(index);
    buttons[index].focus();
    onPick(entries[index][0]);
  };
  const buttons = entries.map(([key, text], index) => {
    const onkeydown = (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (step) pick((index + step + entries.length) % entries.length);
    };
    return el(
      "button",
      { role: "tab", "data-key": `tab-${key}`, onclick: () => pick(index), onkeydown },
      text,
    );
  });
  mark(entries.findIndex(([key]) => key === current));
  return el("div.tabs", { role: "tablist", "aria-label": label }, buttons);
}

/**
 * Draws `size` items, and a button for the next ones, so that a long list costs no more than a short one.
 * A list that is drawn again with the same `memory` object shows as many as it did.
 */
function inBatches(items, size, draw, memory = {}) {
  const batch = (from, to) => {
    const left = items.length - to;
    const onclick = ({ target }) => {
      memory.shown = to + Math.max(size, 50);
      const next = batch(to, memory.shown);
      target.replaceWith(...next);
      (next[0].matches("button") ? next[0] : next[0].querySelector("button, summary, a"))?.focus();
    };
    const more = left > 0 && el("button.more", { onclick }, `Show more (${left.toLocaleString("en")} left)`);
    return [...items.slice(from, to).map((item) => draw(item)), more].filter(Boolean);
  };
  return batch(0, memory.shown ?? size);
}

/**
 * A part of the page that loads its own data, and shows what `draw` makes of it through `put`.
 *
 * `reload` is for what the reader asked for. `refresh` is for new spans: it dims nothing, and in an outage it throws
 * and leaves what is shown. A late answer never replaces a newer one. `ready` settles after the first drawing.
 */
function loadingArea(load, draw, put = setChildren) {
  const element = el("div.stack", el("p.empty", "Loading…"));
  let [newest, shown] = [0, false];
  const fetchAndDraw = async (quietly) => {
    const turn = ++newest;
    if (!quietly) element.setAttribute("aria-busy", true);
    const { answer, error } = await load(quietly).then(
      (answer) => ({ answer }),
      (error) => ({ error }),
    );
    if (turn !== newest) return;
    if (error && quietly && isOutage(error)) throw error;
    shown = !error;
    const content = () => (error ? el("p.notice.bad", { role: "alert" }, error.message) : draw(answer));
    const redraw = () => keepingFocus(element, () => put(element, content()));
    // A slow part may also arrive while the reader aims at a row below it.
    if (quietly || document.querySelector("main tr:hover")) holdingStill(redraw);
    else redraw();
    element.removeAttribute("aria-busy");
  };
  const reload = () => fetchAndDraw(false);
  const refresh = () => fetchAndDraw(shown && !element.hasAttribute("aria-busy"));
  return { element, reload, refresh, ready: reload() };
}
