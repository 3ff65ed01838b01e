// A report's data, from the page itself. A run is parsed only when it is opened.

function embedded(id) {
  const element = document.getElementById(id);
  return element && JSON.parse(element.textContent);
}

function reportData() {
  const report = embedded("report");
  let completed;
  /** The runs with their `texts` and `attributes`, which are parsed when a filter first needs them. */
  const completeRuns = () =>
    (completed ??= report.runs.map((run) => ({ ...run, ...embedded(`match-${run.id}`) })));
  const runsFor = (params) => (params.search || params.attribute?.length ? completeRuns() : report.runs);
  return {
    about: { ...report.about, damaged: report.overview.damaged },
    live: false,
    overview: async () => report.overview,
    acrossRuns: async () => report.across_runs,
    periods: async () => report.charts,
    async runs(params) {
      const page = pageOfRuns(runsFor(params), params, report.about.page_size);
      return { ...page, hints: page.total ? [] : nearMisses(runsFor(params), params) };
    },
    suggestions: async (field, _, typed) =>
      suggestFrom(field === "attribute" ? completeRuns() : report.runs, field, typed),
    async comparison({ by }) {
      const found = report.comparisons.find((one) => one.by === by) ?? report.comparisons[0];
      if (!found)
        throw new Error("These runs name no framework, model or service. Choose an attribute with --by.");
      return found;
    },
    async run(id) {
      const run = embedded(`run-${id}`) ?? findInTrace(report.runs, id);
      if (!run) throw new Error("That run is not in this report. samespan serve opens every run.");
      return run;
    },
    async span() {
      throw new Error("This span's details were left out to keep the report small. samespan serve has them.");
    },
  };
}

/** For an id that is not the one a run goes by: the run with the span that it names, or a list of the trace's runs. */
function findInTrace(all, id) {
  const [traceId, spanId] = id.split("-");
  const runs = all.filter((run) => run.trace_id === traceId).sort(runOrder(all, "oldest"));
  if (!spanId) return runs.length > 0 && { trace_id: traceId, runs };
  return runs
    .map((run) => embedded(`run-${run.id}`))
    .find(({ spans }) => spans.some((one) => one.id === spanId));
}
