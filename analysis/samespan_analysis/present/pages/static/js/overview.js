// The overview: totals, charts, the run list, findings and the breakdowns.

function overviewView(data, params) {
  let overview = data.overview(filtersOf(params));
  /** The totals show an error that all parts share. The others then show `nothing`. */
  const afterTotals = (load, nothing) => (quietly) =>
    overview.then(load, (error) => (quietly ? Promise.reject(error) : nothing));
  const totals = loadingArea(
    () => overview,
    (answer) => [tiles(answer.tiles), answer.notes.length > 0 && notice(answer.notes.join(" "))],
    updateChildren,
  );
  const breakdowns = loadingArea(
    afterTotals((answer) => answer.breakdowns, []),
    (tables) => el("div.columns", tables.map(breakdownCard)),
    updateChildren,
  );
  const opened = {};
  const acrossRuns = loadingArea(
    afterTotals(() => data.acrossRuns(filtersOf(params)), { findings: [] }),
    (answer) => acrossRunsCard(answer, opened),
    updateChildren,
  );
  const charts = timeCharts(
    afterTotals(() => data.periods(filtersOf(params)), null),
    (since, until) => {
      history.pushState(history.state, ""); // Back undoes it
      change({ since, until });
      filters.update();
    },
  );
  const change = (changes) => {
    updateAddress(params, { ...changes, page: "" });
    again("reload");
  };
  // The dashboard's filters narrow the totals too. A report's totals are fixed, so its filters sit with the list.
  const filters = filterControls(data, params, change);
  const list = runList(data, params, !data.live && filters.element);
  const areas = [totals, charts, list, acrossRuns, breakdowns];
  const again = (how) => {
    overview = data.overview(filtersOf(params));
    return Promise.all(areas.map((area) => area[how]()));
  };
  const head = el("div.view-head", el("h1", "Overview"), data.live && downloadMenu(data, params));
  const note = data.about.note && notice(data.about.note);
  const parts = areas.map((area) => area.element);
  return {
    title: "Overview",
    element: el("div.stack", head, data.live && filters.element, note, parts),
    refresh: () => again("refresh"),
    ready: Promise.all(areas.map((area) => area.ready)),
  };
}

function acrossRunsCard({ findings, note }, opened) {
  const link = (id) => id && el("a", { href: addressOf(`run/${id}`) }, "Open a run");
  const draw = (finding) => findingEntry({ ...finding, key: finding.title }, link(finding.run));
  const aside = el("span.muted", note);
  return findings.length > 0 && card("Findings across runs", aside, inBatches(findings, 3, draw, opened));
}

function breakdownCard(table) {
  return card(table.title, table.note && el("span.muted", table.note), drawTable("table.figures", table));
}
