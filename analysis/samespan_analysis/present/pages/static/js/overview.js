// The overview: totals, charts, the run list, findings and the breakdowns.

function overviewView(data, params) {
  let overview = data.overview(filtersOf(params));
  /** Once the totals are there, what `load` gives. If they failed, they alone show the error. */
  const afterTotals = (load, quietly, nothing) =>
    overview.then(load, (error) => (quietly && isOutage(error) ? Promise.reject(error) : nothing));
  const totals = loadingArea(
    () => overview,
    (answer) => [tiles(answer.tiles), answer.notes.length > 0 && notice(answer.notes.join(" "))],
    updateChildren,
  );
  const breakdowns = loadingArea(
    (quietly) => afterTotals((answer) => answer.breakdowns, quietly, []),
    (tables) => el("div.columns", tables.map(breakdownCard)),
    updateChildren,
  );
  const opened = {};
  const none = { findings: [] };
  const acrossRuns = loadingArea(
    (quietly) => {
      const asked = overview;
      // Diagnosing reads whole runs, so it comes last, and not for a filter that has been changed meanwhile.
      return afterTotals(
        () => (asked === overview ? data.acrossRuns(filtersOf(params)) : none),
        quietly,
        none,
      );
    },
    (answer) => acrossRunsCard(answer, opened),
    updateChildren,
  );
  const charts = timeCharts(
    (quietly) =>
      data
        .periods(filtersOf(params))
        .catch((error) => afterTotals(() => Promise.reject(error), quietly, null)),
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
