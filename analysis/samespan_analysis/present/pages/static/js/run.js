// One run: its figures and findings, its links to other runs, and its spans.

function runView(data, id, params) {
  const spans = workspace(data, params);
  const memory = { scores: {}, findings: {}, origins: {} };
  let [shown, neighbours, origins] = [null, null, null];

  // A run is fetched again only if it has changed. Its neighbours can change without it.
  const load = async (quietly) => {
    const size = quietly && shown && (await data.size(shown.run.id).catch(() => shown.size));
    const answer = size && size === shown.size ? shown : await data.run(id);
    if (!answer.run) return answer;
    const about = (what) => aboutRun(data, answer.run.id, what);
    const isLinked = (span) => span.status === "paused" || span.other_runs.length > 0;
    if (answer.run.session || answer.spans.some(isLinked)) neighbours = await about("neighbours");
    if (answer !== shown && answer.has_content && neighbours?.previous) origins = await about("origins");
    return answer;
  };
  const draw = (answer) => {
    if (!answer.run) return drawTrace(answer);
    if (answer !== shown) spans.update((shown = linked(answer)));
    // A link may name any span of the run. From here on, the address has the run's own id.
    if (shown.run.is_run && area.element.isConnected)
      history.replaceState(history.state, "", addressOf(`run/${shown.run.id}`, params));
    const part = (key, content) => content && el("div", { "data-key": key }, content);
    return [
      runHeading(shown.run, neighbours),
      part("no-run", !shown.run.is_run && notice("These spans are part of no run, so no figure counts them.")),
      tiles(shown.tiles),
      part("no-content", !shown.has_content && contentNotice(data, "run")),
      part("scores", scoresCard(shown, spans.follow, memory.scores)),
      part("findings", findingsCard(shown, spans.follow, memory.findings)),
      part("origins", originsCard(origins, memory.origins)),
      spans.element,
    ];
  };
  const area = loadingArea(load, draw, updateChildren);
  const ready = area.ready.then(() => area.element.isConnected && spans.settle());
  return { title: `Run ${id?.slice(0, 8)}`, element: area.element, refresh: area.refresh, ready };
}

function drawTrace({ trace_id, runs }) {
  return [
    el("div.run-head", el("h1", "Trace"), el("div.facts.muted", el("code", trace_id))),
    card(plural(runs.length, "run"), null, runTable(runs, true)),
  ];
}

/** Spans arrive in the order of the tree and name each other by place. This gives them the objects. */
function linked(run) {
  const { spans } = run;
  spans.forEach((span) => Object.assign(span, { children: [], fed: [] }));
  for (const span of spans) {
    span.parent = spans[span.parent] ?? null;
    span.parent?.children.push(span);
    span.fedBy = span.fed_by.map((link) => ({ ...link, span: spans[link.span] }));
    span.fedBy.forEach((link) => link.span.fed.push({ ...link, span }));
    // With no feeder from outside itself, a step works on what was given to the agent around it.
    span.given = span.fedBy.filter((link) => !link.inside);
    if (!span.given.length && span.parent) {
      span.given = span.parent.given;
      span.fedBy.push(...span.given.map((link) => ({ ...link, how: `${link.how}, through a span above` })));
    }
  }
  // Plumbing is what other instrumentation adds, such as HTTP spans, unless it failed or has a step below it.
  const hasSteps = spans.some((span) => span.kind !== "other");
  for (const span of spans.toReversed()) {
    span.plumbing &&= hasSteps && span.status === "ok" && span.children.every((child) => child.plumbing);
  }
  run.findings.forEach((finding) => (finding.span = spans[finding.span]));
  return run;
}

function runHeading(run, neighbours) {
  const named = (key) => run[key] && `${key} ${run[key]}`;
  const facts = [named("task"), run.framework, run.service, named("user")].filter(Boolean);
  return el(
    "div.run-head",
    el("div.line", nameText("h1", run.name), statusBadge(run.status, run.error_type)),
    el(
      "div.facts.muted",
      facts.map((fact) => nameText("span", fact)),
      momentElement(run.start_ms),
      el("code", run.id),
      run.id !== run.trace_id && el("a", { href: addressOf(`run/${run.trace_id}`) }, "All runs of its trace"),
      logLink(run),
    ),
    runLinks(run, neighbours),
  );
}

function contentNotice(data, what) {
  if (!data.about.content) {
    const how = data.live
      ? "open the content address that samespan serve prints when it runs without --no-content"
      : "make the report without --no-content";
    return notice(`Messages are hidden here. To see them, ${how}.`);
  }
  return notice(
    `This ${what} was recorded without messages. To record them, call `,
    el("code", "samespan.configure(capture_content=True)"),
    " or set ",
    el("code", "OTEL_INSTRUMENTATION_GENAI_CAPTURE_CONTENT=SPAN_ONLY"),
    ".",
  );
}

function scoresCard({ scores, spans }, goTo, memory) {
  const draw = ({ name, verdict, explanation, span }) =>
    el(
      "div.score",
      el("div.line", nameText("b", name), el("span", verdict), span !== null && spanButton(spans[span], goTo)),
      explanation && el("div.muted", longText(explanation)),
    );
  return scores.length > 0 && card("Scores", null, inBatches(scores, 5, draw, memory));
}

function findingsCard({ findings }, goTo, memory) {
  const draw = (finding) => findingEntry(finding, finding.span && spanButton(finding.span, goTo));
  return (
    findings.length > 0 &&
    card("Findings", el("span.muted", String(findings.length)), inBatches(findings, 3, draw, memory))
  );
}

function spanButton(span, onPick) {
  const properties = { onclick: () => onPick(span), title: span.name, "aria-label": span.name };
  return el("button.span-link", properties, swatch(colour(span.colour)), nameText("span", span.name));
}

function spanLabel(span) {
  return [
    el(
      "span.kind",
      { style: { "--colour": colour(span.colour) } },
      span.kind === "other" ? "span" : span.kind,
    ),
    nameText("span", span.label, { title: span.name }),
    span.status !== "ok" && statusBadge(span.status, span.error_type),
    span.failed_step && el("span.muted", `in step ${span.failed_step}`),
  ];
}
