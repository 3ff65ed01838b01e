// A report's data, from the page itself. A run is parsed only when it is opened.

function embedded(id) {
  const element = document.getElementById(id);
  return element && JSON.parse(element.textContent);
}

function reportData() {
  const report = embedded("report");
  return {
    about: report.about,
    live: false,
    overview: async () => report.overview,
    acrossRuns: async () => report.across_runs,
    runs: async (params) => pageOfRuns(report.runs, params, report.about.page_size),
    async comparison({ by }) {
      const found = report.comparisons.find((one) => one.by === by) ?? report.comparisons[0];
      if (!found)
        throw new Error("These runs name no framework, model or service. Choose an attribute with --by.");
      return found;
    },
    async run(id) {
      const run = embedded(`run-${id}`);
      if (!run) throw new Error("That run is not in this report. samespan serve opens every run.");
      return run;
    },
    async span() {
      throw new Error("This span's details were left out to keep the report small. samespan serve has them.");
    },
  };
}

function pageOfRuns(all, params, size) {
  const runs = all.filter((run) => runMatches(run, params)).sort(runOrder(all, params.order));
  const offset = Math.max(0, (Number(params.page) || 1) - 1) * size;
  return { runs: runs.slice(offset, offset + size), total: runs.length, offset };
}

function runMatches(run, { search = "", status, framework, agent, service, session }) {
  const names = [run.id, run.name, run.status, run.error_type, run.service, run.session];
  const text = [names, run.frameworks, run.agents, run.models, run.tools].flat().join("\n");
  return (
    text.toLowerCase().includes(search.toLowerCase()) &&
    (!status || (status === "failed" ? run.failed : run.status === status)) &&
    (!framework || run.frameworks.includes(framework)) &&
    (!agent || run.agents.includes(agent)) &&
    (!service || run.service === service) &&
    (!session || run.session === session)
  );
}

function runOrder(runs, order) {
  const newest = (a, b) => b.start_ms - a.start_ms;
  const slowest = (a, b) => b.duration_ms - a.duration_ms;
  if (order === "newest") return newest;
  if (order === "oldest") return (a, b) => newest(b, a);
  if (order === "slowest") return slowest;
  if (order === "failures") return (a, b) => b.failed - a.failed || slowest(a, b);
  const key = (run) => run.session ?? run.id;
  const latest = new Map(
    runs
      .toSorted(newest)
      .reverse()
      .map((run) => [key(run), run.start_ms]),
  );
  return (a, b) => latest.get(key(b)) - latest.get(key(a)) || key(a).localeCompare(key(b)) || newest(b, a);
}
