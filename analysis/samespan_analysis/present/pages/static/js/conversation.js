// The run as a nested conversation. A branch is built when it is first opened.

const STEPS_AT_ONCE = 50;
const STEPS_OPEN_AT_FIRST = 150;
const LONG_TEXT = 900;

function conversation(run, select) {
  const steps = new Map();
  const stepsOf = (spans) =>
    inBatches(
      spans.filter((span) => !span.plumbing),
      STEPS_AT_ONCE,
      step,
    );
  const tellers = firstTellers(run);
  let marked;

  function step(span) {
    const body = el("div.step-body");
    const heading = el("summary", spanLabel(span), el("span.took", span.duration));
    const build = () => {
      if (!details.open || body.hasChildNodes()) return;
      const [before, after] = ownMessages(run, span, tellers);
      setChildren(body, before.map(messageBlock), stepsOf(span.children), after.map(messageBlock));
    };
    const inspect = el(
      "button.inspect",
      { onclick: () => select(span), "aria-label": `Details of ${span.name}` },
      "Details",
    );
    const details = el("details", { ontoggle: build }, heading, body);
    const element = el("div.step", { style: { "--colour": colour(span.colour) } }, details, inspect);
    steps.set(span, element);
    details.open = steps.size <= STEPS_OPEN_AT_FIRST && span.depth < DEEPEST_INDENT;
    build();
    return element;
  }

  const roots = run.spans.filter((span) => !span.parent);
  return {
    element: el("div.conversation", stepsOf(roots)),
    show(span) {
      marked?.classList.remove("selected");
      marked = steps.get(span);
      marked?.classList.add("selected");
    },
  };
}

/** For each text, the first agent or team that was given it or said it. A team passes texts to every member. */
function firstTellers({ spans, pool }) {
  const tellers = new Map();
  const note = (span, places) => {
    for (const text of places.map((place) => spoken([pool[place]]))) {
      if (text && !tellers.has(text)) tellers.set(text, span);
    }
  };
  for (const span of spans.filter(
    ({ kind, details }) => details && (kind === "agent" || kind === "workflow"),
  )) {
    note(span, span.details.input);
    if (span.kind === "agent") note(span, span.details.output);
  }
  return tellers;
}

/** What goes before and after a span's steps. What another step shows is not repeated. */
function ownMessages(run, span, tellers) {
  if (!span.details) return [[], []];
  const { input: given, output, error } = fromPool(span.details, run.pool);
  const isNews = (message) => span.kind !== "agent" || (tellers.get(spoken([message])) ?? span) === span;
  const input = given.filter(isNews);
  const failure = error.map((text) => ({ role: null, parts: [{ kind: "error", label: "Error", text }] }));
  const asked = span.kind === "tool" && span.fed_by.some((link) => link.basis === "call_id");
  const toldAbove = asked || (span.kind === "model" && hasAncestorInput(span));
  const answer = spoken(output);
  const says = (step) => step.details && spoken(fromPool(step.details, run.pool).output) === answer;
  const repeated = answer && span.children.slice(-5).some(says);
  return [toldAbove ? [] : withoutHistory(span, input, run.pool), [...(repeated ? [] : output), ...failure]];
}

/** The pool holds each message once, so the same message is the same object. */
function withoutHistory(span, input, pool) {
  const siblings = span.kind === "model" ? (span.parent?.children ?? []) : [];
  const before = siblings.slice(0, siblings.indexOf(span)).findLast((one) => one.kind === "model");
  if (!before?.details?.input.length) return input;
  const history = new Set(fromPool(before.details, pool).input);
  return input.filter((message) => !history.has(message) && !["assistant", "tool"].includes(message.role));
}

function hasAncestorInput(span) {
  let above = span.parent;
  while (above && !above.details?.input.length) above = above.parent;
  return Boolean(above);
}

function spoken(messages) {
  return messages
    .flatMap(({ parts }) =>
      parts.filter(({ kind }) => kind === "text" || kind === "tool_result").map(({ text }) => text),
    )
    .join("\n");
}

function fromPool(details, pool) {
  return Object.fromEntries(
    Object.entries(details).map(([name, places]) => [name, places.map((place) => pool[place])]),
  );
}

function messageBlock({ role, name, parts }) {
  const speaker = role && el("div.speaker.clipped", name ? `${role} · ${name}` : role);
  const part = ({ kind, label, text }) =>
    el(`div.part.${kind}`, label && el("div.part-label.clipped", label), longText(text));
  return el("div.message", { "data-role": role }, speaker, parts.map(part));
}

function longText(text) {
  if (!text) return el("div.muted", "(empty)");
  if (text.length <= LONG_TEXT * 1.2) return el("div.prose", { dir: "auto" }, text);
  const block = el("div.prose", { dir: "auto" }, `${text.slice(0, LONG_TEXT)}…`);
  const onclick = ({ target }) => {
    const whole = target.textContent === "Show less";
    block.textContent = whole ? `${text.slice(0, LONG_TEXT)}…` : text;
    target.textContent = whole ? "Show all" : "Show less";
  };
  return [block, el("button.more", { onclick }, "Show all")];
}
