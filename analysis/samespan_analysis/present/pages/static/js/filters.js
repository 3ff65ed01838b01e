// The controls that choose runs.

const TYPED_FILTERS = ["framework", "agent", "service", "session", "score"];
const STATUSES = ["ok", "failed", "error", "limit", "cancelled", "incomplete", "paused", "denied"];
const STATUS_CHOICES = [
  ["", "Any status"],
  ...STATUSES.map((status) => [status, status]),
];
const PERIOD_CHOICES = [
  ["", "Any time"],
  ["15m", "Last 15 minutes"],
  ["1h", "Last hour"],
  ["24h", "Last 24 hours"],
  ["7d", "Last 7 days"],
  ["30d", "Last 30 days"],
];

const seenNames = Object.fromEntries(TYPED_FILTERS.map((name) => [name, new Set()]));

/** The filters suggest the names of the runs that were listed so far. */
function rememberNames(runs) {
  for (const run of runs) {
    const names = {
      framework: run.frameworks,
      agent: run.agents,
      service: run.services,
      session: [run.session],
      score: run.scores.map(([name]) => `${name}<1`),
    };
    for (const filter of TYPED_FILTERS) names[filter].forEach((name) => name && seenNames[filter].add(name));
  }
}

function filtersOf(params) {
  return Object.fromEntries(["since", "status", ...TYPED_FILTERS].map((name) => [name, params[name]]));
}

function filterControls(data, params, onChange) {
  const set = (name) => (value) => onChange({ [name]: value });
  const nameField = (name) => {
    const label = name[0].toUpperCase() + name.slice(1);
    return suggestingField(label, params[name], () => [...seenNames[name]].sort(), set(name));
  };
  return el(
    "div.controls",
    { role: "group", "aria-label": "Filters" },
    data.live && dropdown("Period", PERIOD_CHOICES, params.since, set("since")),
    dropdown("Status", STATUS_CHOICES, params.status, set("status")),
    TYPED_FILTERS.map(nameField),
  );
}
