// The comparison: scores against cost and time, the split of time, distributions, and every figure side by side.

function comparisonView(data, params) {
  const question = () => ({ ...filtersOf(params), by: params.by, pair_by: params.pair_by });
  const change = (changes) => {
    updateAddress(params, changes);
    area.reload();
  };
  const draw = (comparison) => {
    const choose = (changes) => {
      updateAddress(params, changes);
      updateChildren(area.element, draw(comparison));
    };
    return [
      comparison.warnings.map((warning) => notice(warning)),
      comparison.conclusions.length > 0 && conclusionsCard(comparison),
      comparison.tradeoffs && tradeoffsCard(comparison, params, choose),
      el("div.columns", timeSplitCard(comparison), distributionCard(comparison, params, choose)),
      sideBySideCard(comparison),
      comparison.tasks && tasksCard(comparison),
    ];
  };
  const area = loadingArea(() => data.comparison(question()), draw, updateChildren);
  const filters = data.live && filterControls(data, params, change).element;
  const download = data.live && downloadButton(data, "Download CSV", "comparison.csv", question);
  const controls = el("div.controls", groupingControls(data, params, change), download);
  const element = el(
    "div.stack",
    el("div.view-head", el("h1", "Comparison"), controls),
    filters,
    area.element,
  );
  return { title: "Comparison", element, refresh: area.refresh, ready: area.ready };
}

function groupingControls(data, params, change) {
  const pick = (by) => change({ by });
  if (!data.live) {
    const choices = data.about.compare_by;
    const options = choices.map((by) => [by, `By ${by}`]);
    return choices.length > 0 && dropdown("Compare by", options, params.by, pick);
  }
  const suggest = (typed) => data.suggestions("comparable", filtersOf(params), typed);
  const pair = (name) => change({ pair_by: name });
  return [
    el("label", "By ", suggestingField("Compare by", params.by, suggest, pick, "candidate or framework")),
    el("label", "Paired by ", suggestingField("Paired by", params.pair_by, suggest, pair, "attribute")),
  ];
}

function groupName(group, index) {
  return el("span.line", swatch(colour(index)), nameText("span", group.name));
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

function distributionCard({ groups, distributions: choices }, params, choose) {
  const metric = choices.find((one) => one.key === params.metric) ?? choices[0];
  const row = (estimate, index) =>
    el(
      "div.chart-row",
      groupName(groups[index], index),
      dotStrip(estimate, metric.largest, index),
      el("b", estimate.text),
    );
  const labels = metric.axis.map((text) => el("span", text));
  const axis = metric.largest > 0 && el("div.chart-row", el("span"), el("div.axis", labels));
  const options = choices.map(({ key, label }) => [key, label]);
  return card(
    "Distribution",
    dropdown("Distribution of", options, metric.key, (key) => choose({ metric: key })),
    el("div.chart", metric.estimates.map(row), axis),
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

/** A column for each group, or with many groups a row for each, in several tables. */
function sideBySideCard({ groups, table, sections }) {
  const named = (index, { note }) => [groupName(groups[index], index), nameText("div.muted", note)];
  const aside = el("span.muted", table.note);
  if (sections) {
    const verdict = ([label, { text, emphasis }]) => [
      el("dt", label),
      el(emphasis ? "dd.muted" : "dd", text),
    ];
    const section = ({ table: part, verdicts }, at) => {
      const rowName = (cell, index) => named(index, at === 0 ? cell : { note: "" });
      const drawn = drawTable("table.sides.by-row", part, { rowName, columnName: ({ text }) => text });
      return el("section.sides-part", el("h3", part.title), drawn, el("dl.verdicts", verdicts.map(verdict)));
    };
    return card("Side by side", aside, sections.map(section));
  }
  const columnName = (cell, index) => (groups[index - 1] ? named(index - 1, cell) : cell.text);
  const drawn = drawTable("table.sides.by-column", table, { columnName });
  drawn.classList.toggle("crowded", groups.length > 3);
  drawn.style.setProperty("--columns", Math.min(groups.length, 3));
  return card("Side by side", aside, drawn);
}

function conclusionsCard({ conclusions }) {
  return card(
    "Conclusions",
    null,
    conclusions.map((sentence) => el("p.conclusion", sentence)),
  );
}

function tasksCard({ tasks }) {
  return card(tasks.title, el("span.muted", tasks.note), drawTable("table.tasks.figures", tasks));
}
