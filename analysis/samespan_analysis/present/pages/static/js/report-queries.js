// A report has no store to ask, so it filters and orders its runs itself. A test holds it to the store's answers.

/** A shorter text is in many random ids by chance. */
const SHORTEST_ID = 8;

function pageOfRuns(all, params, size) {
  const runs = all.filter(runTest(params));
  const order = runOrder(runs, params.order);
  runs.sort((a, b) => order(a, b) || byCodePoint(a.id, b.id));
  const offset = Math.max(0, (Number(params.page) || 1) - 1) * size;
  return { runs: runs.slice(offset, offset + size), total: runs.length, offset };
}

/** A run's values for each filter that takes a name. */
const RUN_NAMES = {
  service: (run) => run.services,
  session: (run) => [run.session],
  agent: (run) => run.agents,
  framework: (run) => run.frameworks,
  user: (run) => [run.user],
};

function runTest(params) {
  const { status, since, until, attribute = [] } = params;
  const [start, end] = parseRange(since, until);
  const names = Object.entries(RUN_NAMES).filter(([field]) => params[field]);
  const pairs = attribute.map(attributePair);
  const [meetsScore, mentions] = [scoreTest(params.score), textTest(params.search)];
  return (run) =>
    run.start_ms >= start &&
    run.start_ms < end &&
    (!status || (status === "failed" ? run.failed : run.status === status)) &&
    names.every(([field, valuesOf]) => valuesOf(run).includes(params[field])) &&
    pairs.every(([name, value]) => attributeValues(name)(run).includes(value)) &&
    meetsScore(run) &&
    mentions(run);
}

function attributePair(text) {
  const [, name, value] = text.match(/^([^=]*)=(.+)$/s) ?? [];
  if (!name?.trim()) throw new Error("Write an attribute and its value like tenant=acme.");
  return [name.trim(), value];
}

function attributeValues(name) {
  return (run) => run.attributes.filter(([its]) => its === name).map(([, value]) => value);
}

/** A run's `texts` are folded already, as `searchable` of ingest/conventions/readable.py folds them. */
function textTest(search = "") {
  const wanted = search.trim().toLowerCase();
  if (!wanted) return () => true;
  const folded = wanted.replace(/[ \t\r\n]+/g, " ").replaceAll("ς", "σ");
  return (run) => {
    const lists = [run.services, run.frameworks, run.agents, run.models, run.tools];
    const id = wanted.length >= SHORTEST_ID ? run.id : null;
    const names = [id, run.status, run.name, run.error_type, run.session, run.user].concat(...lists);
    return (
      names.some((name) => name?.toLowerCase().includes(wanted)) ||
      run.texts.some((text) => text.includes(folded))
    );
  };
}

/** Reads a test such as `correct<1`, as analyses/filters.py does. */
function scoreTest(text) {
  if (!text) return () => true;
  const [, name, operator, given] =
    text.trim().match(/^([^<>=]+?)\s*(<=|>=|!=|==?|<|>)\s*([^<>=\s].*)$/s) ?? [];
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
