// One run: its figures and findings, three ways to see its spans, and the selected span.

const RUN_TABS = [
  ["timeline", "Timeline"],
  ["graph", "Graph"],
  ["conversation", "Conversation"],
];

function runView(data, id, params) {
  let shown;
  const area = loadingArea(
    () => data.run(id),
    (answer) => {
      shown = answer.run && answer;
      if (!shown) return drawTrace(answer);
      // A link may name any span of the run. From here on, the address has the run's own id.
      if (shown.run.is_run && area.element.isConnected)
        history.replaceState(null, "", addressOf(`run/${shown.run.id}`, params));
      return drawRun(data, linked(shown), params);
    },
  );
  // Redrawing loses the reader's place, so it happens only if this run has changed.
  const refresh = async () => {
    const size = shown && (await data.size(shown.run.id).catch(() => shown.size));
    if (!shown || size !== shown.size) await area.reload();
  };
  return { title: `Run ${id?.slice(0, 8)}`, element: area.element, refresh };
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

function drawRun(data, run, params) {
  const panel = el("aside.card.details", { "aria-label": "Selected span", tabindex: 0 });
  const body = el("div.tab-body", { role: "tabpanel" });
  const made = {};
  let selected = run.spans.find((span) => span.id === params.span) ?? run.spans[run.first];
  let tab = RUN_TABS.some(([key]) => key === params.tab) ? params.tab : "timeline";

  const select = (span) => {
    selected = span;
    updateAddress(params, { span: span.id });
    made[tab].show(span);
    showDetails(panel, data, run, span, select);
  };
  const openTab = (key) => {
    tab = key;
    made[tab] ??= { timeline, graph, conversation }[tab](run, select);
    setChildren(body, made[tab].element);
    made[tab].show(selected);
  };
  const tabBar = tabs("Ways to see the run", RUN_TABS, tab, (key) => {
    updateAddress(params, { tab: key });
    openTab(key);
  });
  const goTo = (span) => {
    select(span);
    panel.focus({ preventScroll: true });
    panel.scrollIntoView({ block: "nearest" });
  };
  openTab(tab);
  showDetails(panel, data, run, selected, select);
  return [
    runHeading(run.run),
    !run.run.is_run && notice("These spans are part of no run, so no figure counts them."),
    tiles(run.tiles),
    !run.has_content && contentNotice(data),
    scoresCard(run, goTo),
    findingsCard(run, goTo),
    el("div.workspace", el("section.card.spans", tabBar, body), panel),
  ];
}

function runHeading(run) {
  const named = (key) => run[key] && `${key} ${run[key]}`;
  const facts = [named("task"), run.framework, run.service, named("session"), run.started].filter(Boolean);
  return el(
    "div.run-head",
    el("div.line", el("h1.clipped", { title: run.name }, run.name), statusBadge(run.status, run.error_type)),
    el(
      "div.facts.muted",
      facts.map((fact) => el("span.clipped", fact)),
      el("code", run.id),
      run.id !== run.trace_id && el("a", { href: addressOf(`run/${run.trace_id}`) }, "All runs of its trace"),
      logLink(run),
    ),
  );
}

function contentNotice(data) {
  if (!data.about.content) {
    const how = data.live
      ? "open the content address that samespan serve prints when it runs without --no-content"
      : "make the report without --no-content";
    return notice(`Messages are hidden here. To see them, ${how}.`);
  }
  return notice(
    "This run was recorded without messages. To record them, call ",
    el("code", "samespan.configure(capture_content=True)"),
    " or set ",
    el("code", "OTEL_INSTRUMENTATION_GENAI_CAPTURE_CONTENT=SPAN_ONLY"),
    ".",
  );
}

function scoresCard({ scores, spans }, goTo) {
  const draw = ({ name, verdict, explanation, span }) =>
    el(
      "div.score",
      el("div.line", el("b.clipped", name), el("span", verdict), span !== null && spanButton(spans[span], goTo)),
      explanation && el("div.muted", longText(explanation)),
    );
  return scores.length > 0 && card("Scores", null, inBatches(scores, 5, draw));
}

function findingsCard({ findings }, goTo) {
  const draw = (finding) => findingEntry(finding, finding.span && spanButton(finding.span, goTo));
  return (
    findings.length > 0 &&
    card("Findings", el("span.muted", String(findings.length)), inBatches(findings, 3, draw))
  );
}

function spanButton(span, onPick) {
  const properties = { onclick: () => onPick(span), title: span.name };
  return el("button.span-link", properties, swatch(colour(span.colour)), el("span.clipped", span.name));
}

function spanLabel(span) {
  return [
    el(
      "span.kind",
      { style: { "--colour": colour(span.colour) } },
      span.kind === "other" ? "span" : span.kind,
    ),
    el("span.clipped", { title: span.name }, span.label),
    span.status !== "ok" && statusBadge(span.status, span.error_type),
    span.failed_step && el("span.muted", `in step ${span.failed_step}`),
  ];
}
