// The run list, with search, order and paging.

const ORDER_CHOICES = [
  ["session", "Grouped by session"],
  ["newest", "Newest first"],
  ["oldest", "Oldest first"],
  ["slowest", "Slowest first"],
  ["failures", "Failures first"],
];
const RUN_COLUMNS = ["Run", "Status", "Framework", "Started", "Time", "Tokens", "Cost"];

function runList(data, params, filters) {
  const change = (changes) => {
    updateAddress(params, { page: "", ...changes });
    area.reload();
  };
  const area = loadingArea(
    () => data.runs(params),
    (page) => {
      rememberNames(page.runs);
      if (!page.total)
        return el("p.empty", data.live ? "No run matches yet. New runs appear here." : "No run matches.");
      return [
        runTable(page.runs, (params.order ?? "session") === "session"),
        pager(page, data.about.page_size, change),
      ];
    },
  );

  let typing;
  const search = el("input.search", {
    type: "search",
    value: params.search,
    "aria-label": "Search",
    placeholder: data.live && data.about.content ? "Search names, ids and messages" : "Search names and ids",
    oninput() {
      clearTimeout(typing);
      typing = setTimeout(
        () => search.isConnected && change({ search: search.value.trim() }),
        TYPING_PAUSE_MS,
      );
    },
  });
  const order = dropdown("Order", ORDER_CHOICES, params.order, (value) => change({ order: value }));
  const element = card("Runs", el("div.controls", search, order), filters, area.element);
  return { element, reload: area.reload };
}

function runTable(runs, bySession) {
  const longest = Math.max(...runs.map((run) => run.duration_ms));
  const grouped = bySession && runs.some((run) => run.session);
  const scored = runs.some((run) => run.scores.length);
  const columns = scored ? [...RUN_COLUMNS, "Scores"] : RUN_COLUMNS;
  const bodies = [];
  runs.forEach((run, index) => {
    if (index === 0 || (grouped && run.session !== runs[index - 1].session)) {
      const name = run.session ? ["Session ", el("bdi", run.session)] : "No session";
      const heading = el(
        "tr.session",
        el("th.clipped", { colspan: columns.length, scope: "rowgroup" }, name),
      );
      bodies.push(el("tbody", grouped && heading));
    }
    bodies.at(-1).append(runRow(run, longest, scored));
  });
  return scrollingTable("table.runs", "Runs", columns, bodies);
}

function runRow(run, longest, scored) {
  const link = el(
    "a.clipped",
    { href: addressOf(`run/${run.id}`), title: run.name, "data-key": run.id },
    run.label || "(no name)",
  );
  return el(
    "tr.run",
    el("td", el("div.line", link, el("code.muted.run-id", { title: run.id }, run.id), logLink(run))),
    el("td", statusBadge(run.status, run.error_type)),
    el("td.clipped", run.framework),
    el("td.muted", run.started),
    el("td", el("div.timed", el("span", run.duration), run.split && splitBar(run.split, longest))),
    el("td", run.tokens),
    el("td", run.cost),
    scored && el("td.clipped.scores", { title: run.score_text }, run.score_text),
  );
}

function pager({ runs, total, offset }, size, change) {
  const page = Math.floor(offset / size) + 1;
  const last = Math.ceil(total / size);
  const button = (text, target) => {
    const possible = target >= 1 && target <= last;
    const onclick = () => possible && change({ page: String(target) });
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
