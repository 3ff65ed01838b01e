// The overview: totals, the run list and the breakdowns.

// Diagnosing reads whole runs, so new spans alone do not repeat it more often than this.
const DIAGNOSIS_KEPT_MS = 30_000;

function overviewView(data, params) {
  let overview = data.overview(filtersOf(params));
  const totals = loadingArea(
    () => overview,
    (answer) => [tiles(answer.tiles), answer.notes.length > 0 && notice(answer.notes.join(" "))],
  );
  const breakdowns = loadingArea(
    () => overview.catch(() => ({ breakdowns: [] })), // the totals already show the error
    (answer) => el("div.columns", answer.breakdowns.map(breakdownCard)),
  );
  let diagnosedAt;
  const acrossRuns = loadingArea(() => {
    diagnosedAt = performance.now();
    const nothing = () => ({ findings: [] });
    return overview.then(() => data.acrossRuns(filtersOf(params)), nothing);
  }, acrossRunsCard);
  // The dashboard's filters narrow the totals too. A report's totals are fixed, so its filters sit with the list.
  const filters = filterControls(data, params, (changes) => {
    updateAddress(params, { ...changes, page: "" });
    diagnosedAt = -Infinity;
    refresh();
  });
  const list = runList(data, params, !data.live && filters);
  const refresh = () => {
    overview = data.overview(filtersOf(params));
    if (performance.now() - diagnosedAt > DIAGNOSIS_KEPT_MS) acrossRuns.reload();
    return Promise.all([list.reload(), totals.reload(), breakdowns.reload()]);
  };
  const head = el("div.view-head", el("h1", "Overview"), data.live && filters);
  const note = data.about.note && notice(data.about.note);
  const below = [list, acrossRuns, breakdowns].map((area) => area.element);
  const element = el("div.stack", head, totals.element, note, below);
  return { title: "Overview", element, refresh };
}

function acrossRunsCard({ findings, note }) {
  const link = (id) => id && el("a", { href: addressOf(`run/${id}`) }, "Open a run");
  const draw = (finding) => findingEntry(finding, link(finding.run));
  return (
    findings.length > 0 && card("Findings across runs", el("span.muted", note), inBatches(findings, 3, draw))
  );
}

function breakdownCard(table) {
  return card(table.title, table.note && el("span.muted", table.note), drawTable("table.figures", table));
}
