// Draws the run's transcript as a nested conversation. A branch is built when it is first opened.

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
  let marked;

  function step(span) {
    const body = el("div.step-body");
    const heading = el("summary", spanLabel(span), el("span.took", span.duration));
    const build = () => {
      if (!details.open || body.hasChildNodes()) return;
      const [before, after] = entryOf(run, span);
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

/** The span's entry in the transcript: what goes before and after its steps. */
function entryOf(run, span) {
  if (!span.details) return [[], []];
  const { before, after, error } = fromPool(span.details, run.pool);
  const failure = error.map((text) => ({ role: null, parts: [{ kind: "error", label: "Error", text }] }));
  return [before, [...after, ...failure]];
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
