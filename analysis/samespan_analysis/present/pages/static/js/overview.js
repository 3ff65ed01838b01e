// The overview: totals, charts, the run list, findings and the breakdowns.

const FIRST_FINDINGS = 3;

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
  const breakdowns = steadyArea(
    (quietly) => afterTotals((answer) => answer.breakdowns, quietly, []),
    breakdownCards,
  );
  const opened = {};
  const none = { findings: [] };
  const acrossRuns = steadyArea(
    (quietly) => {
      const asked = overview;
      // Diagnosing reads whole runs, so it comes last, and not for a filter that has been changed meanwhile.
      return afterTotals(
        () => (asked === overview ? data.acrossRuns(filtersOf(params)) : none),
        quietly,
        none,
      );
    },
    (answer, hold) => acrossRunsCard(answer, hold, opened),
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

function acrossRunsCard({ findings, note }, hold, opened) {
  const { entries, offer } = hold("findings", findings, ({ key, title }) => key ?? title);
  const link = (id) => id && el("a", { href: addressOf(`run/${id}`) }, "Open a run");
  const draw = ({ item, key, rank }) =>
    markGone(findingEntry({ ...item, key }, link(item.run)), rank === undefined);
  // A new finding goes last, where a grave one must not be out of sight.
  const grave = entries.findLastIndex(({ rank }) => rank < FIRST_FINDINGS) + 1;
  opened.shown = Math.max(opened.shown ?? FIRST_FINDINGS, grave);
  const aside = [el("span.muted", note), offer];
  const list = inBatches(entries, FIRST_FINDINGS, draw, opened);
  return entries.length > 0 && card("Findings across runs", aside, list);
}

function breakdownCards(tables, hold) {
  const draw = ({ item: table, rank }) => {
    const { entries, offer } = hold(table.title, table.rows, ([name]) => name.text);
    const drawn = drawTable("table.figures", { ...table, rows: entries.map(({ item }) => item) });
    drawn.querySelectorAll("tbody tr").forEach((row, at) => markGone(row, entries[at].rank === undefined));
    const aside = [table.note && el("span.muted", table.note), offer];
    return markGone(card(table.title, aside, drawn), rank === undefined);
  };
  return el("div.breakdowns", hold("tables", tables, ({ title }) => title).entries.map(draw));
}

function markGone(element, gone) {
  element.classList.toggle("gone", gone);
  if (gone) element.title = "It has left this list, and is no longer updated.";
  return element;
}
