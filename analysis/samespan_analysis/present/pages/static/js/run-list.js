// The run list, with search, order and paging.

const ORDER_CHOICES = [
  ["session", "Grouped by session"],
  ["newest", "Newest first"],
  ["oldest", "Oldest first"],
  ["slowest", "Slowest first"],
  ["failures", "Failures first"],
];
const RUN_COLUMNS = ["Run", "Status", "Framework", "Started", "Time", "Tokens", "Cost"];
const MAX_PAGES_AHEAD = 20;

/**
 * The list stays as it was loaded. New runs are counted and offered, and only the rows' own figures change.
 * Its pages are of one snapshot, so that runs which start later do not shift them.
 */
function runList(data, params, filters) {
  /** The pages of this snapshot that have been shown, by number. */
  const read = new Map();
  let shown;
  const load = async (quietly) => {
    const first = quietly && !shown?.runs.length ? undefined : shown?.first;
    const question = { ...filtersOf(params), order: params.order, snapshot: first?.snapshot };
    const ask = (page) => data.runs({ ...question, page });
    const fresh = await ask(params.page);
    const number = Math.floor(fresh.offset / data.about.page_size) + 1;
    if (!first) return { ...fresh, number, first: fresh };
    // A long run arrives after others that started later, and so falls inside the snapshot.
    const late = Math.max(0, fresh.total - first.total);
    const page = read.get(number)?.runs.length
      ? heldPage(read.get(number), fresh)
      : await unreadPage({ ...fresh, number }, read, late, ask);
    return { ...page, first, newer: fresh.newer + late };
  };
  const offer = el("span.offer", { role: "status" });
  const draw = (page) => {
    if (page.first !== shown?.first) read.clear();
    shown = page;
    read.set(page.number, page);
    const gone = (run) => run.start_ms < page.since_ms;
    const text = page.newer > 0 ? plural(page.newer, "new run") : "Update the list";
    const due = page.newer > 0 || page.changed || page.runs.some(gone);
    updateChildren(offer, due && el("button", { onclick: () => restart({ page: "" }) }, text));
    if (!page.total) {
      const none = data.live ? "No run matches yet. New runs appear here." : "No run matches.";
      return el(
        "div.empty",
        [none, ...page.hints].map((sentence) => el("p.prose", sentence)),
      );
    }
    const turn = (number) => {
      updateAddress(params, { page: String(number) });
      area.reload();
    };
    return [
      runTable(page.runs, (params.order || "session") === "session", gone),
      pager(page, data.about.page_size, turn),
    ];
  };
  const area = loadingArea(load, draw, (...given) => holdingStill(() => updateChildren(...given)));
  const reload = () => {
    shown = undefined;
    setChildren(offer);
    return area.reload();
  };
  const restart = (changes) => {
    updateAddress(params, changes);
    reload();
  };
  const order = dropdown("Order", ORDER_CHOICES, params.order, (value) =>
    restart({ order: value, page: "" }),
  );
  const element = card("Runs", el("div.controls", offer, order), filters, area.element);
  return { ...area, element, reload };
}

/** The rows of `shown` in their places, with the figures that they have in `fresh`. */
function heldPage(shown, fresh) {
  const current = new Map(fresh.runs.map((run) => [run.id, run]));
  const ids = ({ runs }) => runs.map((run) => run.id).join();
  return {
    ...shown,
    runs: shown.runs.map((run) => ({ ...run, ...current.get(run.id), session: run.session })),
    changed: fresh.total !== shown.total || ids(fresh) !== ids(shown),
    since_ms: fresh.since_ms,
  };
}

/** The page that goes on where those in `read` end, although `late` runs may have pushed their rows onto `fresh`. */
async function unreadPage(fresh, read, late, ask) {
  const { number, offset, total, runs } = fresh;
  const known = new Set([...read.values()].flatMap((page) => page.runs.map(({ id }) => id)));
  const last = read.get(number - 1)?.runs.at(-1)?.id;
  const rows = new Map(runs.map((run) => [run.id, run]));
  const unread = () =>
    [...rows.values()].slice([...rows.keys()].indexOf(last) + 1).filter(({ id }) => !known.has(id));
  const isShort = () => unread().length < runs.length || (!rows.has(last) && rows.size < late);
  for (let ahead = 1; ahead <= MAX_PAGES_AHEAD && offset + rows.size < total && isShort(); ahead++)
    for (const run of (await ask(String(number + ahead))).runs) rows.set(run.id, run);
  const passed = rows.size - unread().length;
  return { ...fresh, runs: unread().slice(0, runs.length), total: total - passed, changed: passed > 0 };
}

function runTable(runs, bySession, isGone = () => false) {
  const longest = Math.max(...runs.map((run) => run.duration_ms));
  const grouped = bySession && runs.some((run) => run.session);
  const scored = runs.some((run) => run.scores.length);
  const columns = scored ? [...RUN_COLUMNS, "Scores"] : RUN_COLUMNS;
  const bodies = [];
  runs.forEach((run, index) => {
    if (index === 0 || (grouped && run.session !== runs[index - 1].session)) {
      const link = run.session && nameText("a", run.session, { href: sessionAddress(run.session) });
      const name = el("div.line", link ? ["Session ", link] : "No session");
      const heading = el("tr.session", el("th", { colspan: columns.length, scope: "rowgroup" }, name));
      bodies.push(el("tbody", grouped && heading));
    }
    bodies.at(-1).append(runRow(run, longest, scored, isGone(run)));
  });
  return scrollingTable("table.runs", "Runs", columns, bodies);
}

function runRow(run, longest, scored, gone) {
  const properties = { href: addressOf(`run/${run.id}`), title: run.name, "data-key": run.id };
  const link = nameText("a", run.label || "(no name)", properties);
  return el(
    gone ? "tr.run.gone" : "tr.run",
    { "data-key": `row-${run.id}`, title: gone ? "It has left the range." : null },
    el("td", el("div.line", link, el("code.muted.run-id", { title: run.id }, run.id), logLink(run))),
    el("td", statusBadge(run.status, run.error_type)),
    el("td", cellName({ text: run.framework ?? "" })),
    el("td.muted", momentElement(run.start_ms)),
    el("td", el("div.timed", el("span", run.duration), run.split && splitBar(run.split, longest))),
    el("td", run.tokens),
    el("td", run.cost),
    scored && el("td.scores", run.score_text),
  );
}

function pager({ runs, total, offset }, size, turn) {
  const page = Math.floor(offset / size) + 1;
  const last = Math.ceil(total / size);
  const button = (text, target) => {
    const possible = target >= 1 && target <= last;
    const onclick = () => possible && turn(target);
    return el("button", { onclick, "aria-disabled": !possible, "data-key": text }, text);
  };
  const range = runs.length ? `${offset + 1} to ${offset + runs.length}` : "None";
  return el(
    "div.pager",
    splitLegend(),
    el("span.muted", { role: "status" }, `${range} of ${plural(total, "run")}`),
    (last > 1 || page > 1) && [button("Previous", Math.min(page - 1, last)), button("Next", page + 1)],
  );
}
