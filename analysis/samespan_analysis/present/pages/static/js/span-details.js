// The panel of the selected span.

const MESSAGES_AT_FIRST = 30;

/** What comes from the span itself never changes, so an update in place keeps it as the reader left it. */
function spanDetails(data, run, span, follow) {
  const [facts, rest] = ["facts", "rest"].map((key) => el("div.stack", { "data-key": key, "data-keep": "" }));
  const draw = ({ details, pool }) => {
    const found = fromPool(details, pool);
    const errors = found.error.map((text) => el("div.part.error", longText(text)));
    const cut = found.cut.map((text) => el("p.cut", text));
    setChildren(facts, errors, pairList("dl.pairs", found.facts), cut);
    setChildren(rest, detailSections(found, span));
  };
  if (span.details) draw({ details: span.details, pool: run.pool });
  else data.span(run.run.id, span.id).then(draw, (error) => setChildren(rest, notice(error.message)));
  return [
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
  ];
}

function detailSections({ input, output, attributes, events, resource }, span) {
  const event = ([name, pairs]) => el("div", el("b.prose", name), pairList("dl.raw", pairs));
  return [
    input.length > 0 && messageSection("Input", input),
    output.length > 0 && messageSection("Output", output),
    events.length > 0 && folded(`Events (${events.length})`, () => inBatches(events, 30, event)),
    folded("Attributes", () => pairList("dl.raw", [["span id", span.id], ...attributes])),
    resource.map((pairs) => folded("Resource", () => pairList("dl.raw", pairs))),
  ];
}

function messageSection(title, messages, whole = false) {
  const onclick = ({ target }) => target.parentElement.replaceWith(messageSection(title, messages, true));
  const left = messages.length - MESSAGES_AT_FIRST;
  return section(
    title,
    (whole ? messages : messages.slice(0, MESSAGES_AT_FIRST)).map((message) => messageBlock(message, whole)),
    !whole && left > 0 && el("button.more", { onclick }, `Show all (${plural(left, "more message")})`),
  );
}

function section(title, ...children) {
  return el("section", el("h3", title), children);
}

function pairList(selector, pairs) {
  return el(
    selector,
    pairs.map(([key, value]) => [el("dt", key), el("dd", longText(value))]),
  );
}

function otherRunLink(link) {
  return el("div.link", el("a", { href: runAddress(link) }, "Open the linked run"), el("span.muted", link.how));
}

function linkList(links, follow) {
  const draw = ({ span, how, inside }) =>
    el("div.link", spanButton(span, follow), el("span.muted", inside ? `became the result, ${how}` : how));
  return inBatches(links, 5, draw);
}
