// The comparison: the split of time, distributions, and every figure side by side.

function comparisonView(data, params) {
  const change = (changes) => {
    updateAddress(params, changes);
    area.reload();
  };
  const area = loadingArea(
    () => data.comparison({ ...filtersOf(params), by: params.by, pair_by: params.pair_by }),
    (comparison) => [
      comparison.warnings.map((warning) => notice(warning)),
      comparison.conclusions.length > 0 && conclusionsCard(comparison),
      el("div.columns", timeSplitCard(comparison), distributionCard(comparison, params)),
      sideBySideCard(comparison),
      comparison.tasks && tasksCard(comparison),
    ],
  );
  const filters = data.live && filterControls(data, params, change);
  const head = el("div.view-head", el("h1", "Comparison"), groupingControls(data, params, change));
  return { title: "Comparison", element: el("div.stack", head, filters, area.element), refresh: area.reload };
}

function groupingControls(data, params, change) {
  const choices = data.about.compare_by;
  const pick = (by) => change({ by });
  if (!data.live) {
    const options = choices.map((by) => [by, `By ${by}`]);
    return choices.length > 0 && dropdown("Compare by", options, params.by, pick);
  }
  const pair = (name) => change({ pair_by: name });
  return el(
    "div.controls",
    el(
      "label",
      "By ",
      suggestingField("candidate or framework", params.by, () => choices, pick),
    ),
    el(
      "label",
      "Paired by ",
      suggestingField("attribute", params.pair_by, () => choices, pair),
    ),
  );
}

function groupName(group, index) {
  return el("span.line", { title: group.name }, swatch(colour(index)), el("span.clipped", group.name));
}

function timeSplitCard({ groups }) {
  const longest = Math.max(...groups.map(({ split }) => split[0] + split[1] + split[2]));
  const row = (group, index) =>
    el(
      "div.chart-row",
      groupName(group, index),
      splitBar(group.split, longest, group.split_text),
      el("b", group.time),
    );
  const caption = el("p.caption", "Mean wall time of a run. Calls that overlap count once.");
  return card("Where the time goes", splitLegend(), el("div.chart", groups.map(row)), caption);
}

function distributionCard({ groups, distributions: choices }, params) {
  const chart = el("div.chart");
  const draw = (key) => {
    const metric = choices.find((one) => one.key === key) ?? choices[0];
    const row = (estimate, index) =>
      el(
        "div.chart-row",
        groupName(groups[index], index),
        dotStrip(estimate, metric.largest, index),
        el("b", estimate.text),
      );
    const axis = el(
      "div.chart-row",
      el("span"),
      el(
        "div.axis",
        metric.axis.map((text) => el("span", text)),
      ),
    );
    setChildren(chart, metric.estimates.map(row), metric.largest > 0 && axis);
  };
  draw(params.metric);
  const picker = dropdown(
    "Distribution of",
    choices.map(({ key, label }) => [key, label]),
    params.metric,
    (metric) => {
      updateAddress(params, { metric });
      draw(metric);
    },
  );
  picker.dataset.key = "metric";
  return card(
    "Distribution",
    picker,
    chart,
    el("p.caption", "Dots are runs. The line is the mean, in its 95% interval."),
  );
}

function dotStrip(estimate, largest, index) {
  const at = (value) => percentOf(Math.max(0, Math.min(value, largest)), largest);
  // Steps of the golden ratio spread equal values evenly over the height.
  const height = (rank) => `${20 + 60 * ((0.5 + rank * 0.618) % 1)}%`;
  const interval = { left: at(estimate.low), right: `calc(100% - ${at(estimate.high)})` };
  return el(
    "div.strip",
    {
      role: "img",
      "aria-label": estimate.spread,
      title: estimate.spread,
      style: { "--colour": colour(index) },
    },
    estimate.low !== null && el("span.interval", { style: interval }),
    estimate.dots.map((value, rank) => el("span.dot", { style: { left: at(value), top: height(rank) } })),
    estimate.mean !== null && el("span.mean", { style: { left: at(estimate.mean) } }),
  );
}

function sideBySideCard({ groups, table }) {
  const heading = ({ text, note }, index) =>
    groups[index - 1]
      ? [groupName(groups[index - 1], index - 1), el("div.muted.clipped", { title: note }, note)]
      : text;
  const drawn = drawTable("table.sides", table, heading);
  drawn.classList.toggle("crowded", groups.length > 3);
  drawn.style.setProperty("--columns", Math.min(groups.length, 3));
  return card("Side by side", el("span.muted", table.note), drawn);
}

function conclusionsCard({ conclusions }) {
  return card(
    "Conclusions",
    null,
    conclusions.map((sentence) => el("p.conclusion", sentence)),
  );
}

function tasksCard({ tasks }) {
  return card(tasks.title, el("span.muted", tasks.note), drawTable("table.tasks", tasks));
}
