// Draws the run's transcript as a nested conversation. A branch is built when it is first opened.

const STEPS_AT_ONCE = 50;
const STEPS_OPEN_AT_FIRST = 150;

function conversation(select) {
  const element = el("div.conversation");
  // By span id, so that they last when the run grows.
  const [opened, batches] = [new Map(), new Map()];
  let [run, selected, whole] = [null, null, false];

  const stepsBelow = (span) =>
    (span?.children ?? run.spans.filter((one) => !one.parent)).filter((one) => !one.plumbing);
  const batchOf = (span) => batches.get(span?.id) ?? batches.set(span?.id, {}).get(span?.id);
  const stepList = (span) => inBatches(stepsBelow(span), whole ? Infinity : STEPS_AT_ONCE, step, batchOf(span));

  function step(span) {
    if (!opened.has(span.id))
      opened.set(span.id, (whole || opened.size < STEPS_OPEN_AT_FIRST) && span.depth < (whole ? 200 : DEEPEST_INDENT));
    const ontoggle = ({ target }) => {
      opened.set(span.id, target.open);
      if (target.open && !target.lastChild.hasChildNodes()) setChildren(target.lastChild, stepBody(span));
    };
    const open = opened.get(span.id);
    return el(
      span === selected ? "div.step.selected" : "div.step",
      { "data-key": span.id, style: { "--colour": colour(span.colour) } },
      el(
        "details",
        { ontoggle, open: open ? "" : null },
        el("summary", spanLabel(span), el("span.took", span.duration)),
        el("div.step-body", open && stepBody(span)),
      ),
      el("button.inspect", { onclick: () => select(span), "aria-label": `Details of ${span.name}` }, "Details"),
    );
  }

  function stepBody(span) {
    if (!span.details) return [el("p.cut", "This run is too large to show all here: see Details."), stepList(span)];
    const { instructions, earlier, before, after, error } = fromPool(span.details, run.pool);
    const failure = error.map((text) => ({ parts: [{ kind: "error", label: "Error", text }] }));
    const blocks = (messages) => messages.map((message) => messageBlock(message, whole));
    return [
      blocks(instructions),
      earlierMessages(earlier, whole),
      blocks(before),
      stepList(span),
      blocks([...after, ...failure]),
    ];
  }

  function draw(put) {
    const toggleWhole = () => {
      whole = !whole;
      [opened, batches].forEach((map) => map.clear());
      keepingFocus(element, () => draw(setChildren));
    };
    put(element, el("div.controls", expandButton(whole, toggleWhole)), stepList(null));
  }

  const find = (span) => element.querySelector(`.step[data-key="${CSS.escape(span.id)}"]`);
  return {
    element,
    update(...current) {
      [run, selected] = current;
      draw(updateChildren);
    },
    show(span, unfold) {
      selected = span;
      element.querySelector(".step.selected")?.classList.remove("selected");
      for (let one = span; unfold && one; one = one.parent) {
        const [batch, place] = [batchOf(one.parent), stepsBelow(one.parent).indexOf(one)];
        if (!whole && place >= (batch.shown ?? STEPS_AT_ONCE)) batch.shown = place + STEPS_AT_ONCE;
        if (!one.parent) break;
        opened.set(one.parent.id, true);
        find(one.parent)?.firstChild.toggleAttribute("open", true);
      }
      if (unfold && !find(span)) draw(updateChildren);
      find(span)?.classList.add("selected");
      return find(span)?.querySelector("summary");
    },
  };
}

function fromPool(details, pool) {
  return Object.fromEntries(
    Object.entries(details).map(([name, places]) => [name, places.map((place) => pool[place])]),
  );
}
