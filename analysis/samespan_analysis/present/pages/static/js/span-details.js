// The panel of the selected span.

function showDetails(panel, data, run, span, select) {
  const follow = (other) => {
    select(other);
    panel.focus({ preventScroll: true });
  };
  const rest = el("div.stack");
  const facts = el("div.stack");
  setChildren(
    panel,
    el("h2.line", spanLabel(span), el("span.took", span.duration)),
    facts,
    section(
      "Fed by",
      linkList(span.fedBy, follow),
      inBatches(span.other_runs, 5, otherRunLink),
      !span.fedBy.length && !span.other_runs.length && el("p.muted", "No earlier step is known to have fed it."),
    ),
    span.fed.length > 0 && section("Fed into", linkList(span.fed, follow)),
    rest,
  );
  panel.scrollTop = 0;

  const draw = ({ details, pool }) => {
    const found = fromPool(details, pool);
    const errors = found.error.map((text) => el("div.part.error", longText(text)));
    setChildren(facts, errors, pairList("dl.pairs", found.facts));
    setChildren(rest, detailSections(found, span));
  };
  if (span.details) draw({ details: span.details, pool: run.pool });
  else data.span(run.run.id, span.id).then(draw, (error) => setChildren(rest, notice(error.message)));
}

function detailSections({ input, output, attributes, events, resource }, span) {
  const event = ([name, pairs]) => el("div", el("b.prose", name), pairList("dl.raw", pairs));
  return [
    input.length > 0 && section("Input", inBatches(input, 30, messageBlock)),
    output.length > 0 && section("Output", inBatches(output, 30, messageBlock)),
    events.length > 0 && folded(`Events (${events.length})`, () => inBatches(events, 30, event)),
    folded("Attributes", () => pairList("dl.raw", [["span id", span.id], ...attributes])),
    resource.map((pairs) => folded("Resource", () => pairList("dl.raw", pairs))),
  ];
}

function section(title, ...children) {
  return el("section", el("h3", title), children);
}

function folded(title, draw) {
  const ontoggle = ({ target }) => target.childElementCount === 1 && target.append(el("div", draw()));
  return el("details", { ontoggle }, el("summary", title));
}

function pairList(selector, pairs) {
  return el(
    selector,
    pairs.map(([key, value]) => [el("dt", key), el("dd", longText(value))]),
  );
}

function otherRunLink({ run, span, how }) {
  const href = addressOf(`run/${encodeURIComponent(run)}`, { span });
  return el("div.link", el("a", { href }, "Open the linked run"), el("span.muted", how));
}

function linkList(links, follow) {
  const draw = ({ span, how, inside }) =>
    el("div.link", spanButton(span, follow), el("span.muted", inside ? `became the result, ${how}` : how));
  return inBatches(links, 5, draw);
}
