// A report's data, from the page itself. A run is parsed only when it is opened.

function embedded(id) {
  const element = document.getElementById(id);
  return element && JSON.parse(element.textContent);
}

function reportData() {
  const report = embedded("report");
  return {
    about: { ...report.about, damaged: report.overview.damaged },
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
  return runs.map((run) => embedded(`run-${run.id}`)).find(({ spans }) => spans.some((one) => one.id === spanId));
}

// A report has no store to ask, so it filters and orders its runs itself. A test holds it to the store's answers.
function pageOfRuns(all, params, size) {
  const meetsScore = scoreTest(params.score);
  const runs = all.filter((run) => runMatches(run, params) && meetsScore(run));
  const order = runOrder(runs, params.order);
  runs.sort((a, b) => order(a, b) || byCodePoint(a.id, b.id));
  const offset = Math.max(0, (Number(params.page) || 1) - 1) * size;
  return { runs: runs.slice(offset, offset + size), total: runs.length, offset };
}

function runMatches(run, { search = "", status, framework, agent, service, session }) {
  const texts = [run.id, run.status, run.name, run.error_type, run.session];
  const lists = [run.services, run.frameworks, run.agents, run.models, run.tools];
  const wanted = search.trim().toLowerCase();
  return (
    texts.concat(...lists).some((text) => text?.toLowerCase().includes(wanted)) &&
    (!status || (status === "failed" ? run.failed : run.status === status)) &&
    (!framework || run.frameworks.includes(framework)) &&
    (!agent || run.agents.includes(agent)) &&
    (!service || run.services.includes(service)) &&
    (!session || run.session === session)
  );
}

/** Reads a test such as `correct<1`, as analyses/filters.py does. */
function scoreTest(text) {
  if (!text) return () => true;
  const [, name, operator, given] = text.trim().match(/^([^<>=]+?)\s*(<=|>=|!=|==?|<|>)\s*([^<>=\s].*)$/s) ?? [];
  const digits = { true: "1", false: "0" }[given?.toLowerCase()] ?? given;
  const isNumber = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?$/i.test(digits);
  if (!name || (!isNumber && /[<>]/.test(operator)))
    throw new Error("Write a test of a score like correct<1, helpful>=0.8 or tone=rude.");
  const bound = isNumber ? Number(digits) : given;
  const meets = (value) =>
    operator === "!=" ? value !== bound : operator.includes(value < bound ? "<" : value > bound ? ">" : "=");
  return (run) => (isNumber ? run.scores : run.labels).some(([its, value]) => its === name && meets(value));
}

function runOrder(runs, order) {
  const newest = (a, b) => b.start_ms - a.start_ms;
  const slowest = (a, b) => (b.duration_ms ?? -1) - (a.duration_ms ?? -1);
  if (order === "newest") return newest;
  if (order === "oldest") return (a, b) => newest(b, a);
  if (order === "slowest") return slowest;
  if (order === "failures") return (a, b) => b.failed - a.failed || slowest(a, b);
  const key = (run) => run.session ?? run.trace_id;
  const latest = new Map();
  for (const run of runs) latest.set(key(run), Math.max(run.start_ms, latest.get(key(run)) ?? 0));
  return (a, b) => latest.get(key(b)) - latest.get(key(a)) || byCodePoint(key(a), key(b)) || newest(b, a);
}

/** The order of text in the store. `<` would compare UTF-16 units, and `localeCompare` goes by language. */
function byCodePoint(a, b) {
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  return (a.codePointAt(at) ?? -1) - (b.codePointAt(at) ?? -1);
}
