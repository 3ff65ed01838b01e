// A score against cost and against time: a point for each group, crossed by its intervals.

const PLOT_HEIGHT = 260;
const LABEL_HEIGHT = 18;
const MAX_NAMED_POINTS = 8;
const MAX_POINT_NAME = 18;

function tradeoffsCard({ groups, tradeoffs: { scores, amounts } }, params, choose) {
  const score = scores.find(({ key }) => key === params.plotted) ?? scores[0];
  const options = scores.map(({ key, label }) => [key, label]);
  const picker =
    scores.length > 1 && dropdown("Plotted", options, score.key, (plotted) => choose({ plotted }));
  // The least that a plot gets of this window. Places are shares of the plot, so more room only parts them.
  const width = Math.min(innerWidth - 130, 420);
  const named =
    width >= 400 &&
    groups.length <= MAX_NAMED_POINTS &&
    groups.every(({ name }) => name.length <= MAX_POINT_NAME);
  const labels = groups.map(({ name }, index) => (named ? name : String(index + 1)));
  const entry = ({ name }, index) =>
    el(
      "span.line",
      { "data-group": index, tabindex: 0, style: { "--colour": colour(index) } },
      el("b", labels[index]),
      nameText("span", name),
    );
  const plots = amounts.map((amount) => tradeoffPlot(groups, labels, amount, score, width));
  const handlers = {
    onpointerover: highlightGroup,
    onfocusin: highlightGroup,
    onpointerleave: highlightGroup,
  };
  return card(
    `${score.label} against cost and time`,
    picker,
    el("div.tradeoffs", handlers, el("div.columns", plots), !named && el("div.point-key", groups.map(entry))),
    el("p.caption", "Points are means, and lines their 95% intervals. Up and to the left is better."),
  );
}

function highlightGroup({ target, currentTarget }) {
  const chosen = target.closest("[data-group]")?.dataset.group;
  for (const one of currentTarget.querySelectorAll("[data-group]"))
    one.classList.toggle("faded", chosen !== undefined && one.dataset.group !== chosen);
}

function tradeoffPlot(groups, labels, amount, score, width) {
  const all = groups.map(({ name }, index) => ({
    name,
    index,
    x: amount.places[index],
    y: score.places[index],
  }));
  const points = all.filter(({ x, y }) => x && y);
  const across = (share) => percentOf(share, 1);
  const up = (share) => percentOf(1 - share, 1);
  const line = (selector, x1, y1, x2, y2) =>
    svg(selector, { x1: across(x1), y1: up(y1), x2: across(x2), y2: up(y2) });
  const spots = placeLabels(points, labels, width);
  const group = ({ index }, ...children) =>
    svg("g", { "data-group": index, style: { "--colour": colour(index) } }, children);
  const intervals = ({ x, y, index }) =>
    group(
      { index },
      x.low !== null && line("line.whisker", x.low, y.at, x.high, y.at),
      y.low !== null && line("line.whisker", x.at, y.low, x.at, y.high),
    );
  const point = ({ name, index, x, y }, at) =>
    group(
      { index },
      svg("title", `${name}\n${score.label}: ${y.text}\n${amount.label}: ${x.text}`),
      spots[at].far && line("line.leader", x.at, y.at, spots[at].x, spots[at].y),
      svg("circle.point", { cx: across(x.at), cy: up(y.at), r: 5 }),
      svg("text.point-label", { x: across(spots[at].x), y: up(spots[at].y) }, labels[index]),
    );
  const grid = [
    score.ticks.map(({ at, text }) => [
      line("line.grid", 0, at, 1, at),
      svg("text.left", { x: -8, y: up(at) }, text),
    ]),
    amount.ticks.map(({ at, text }, index) => [
      line("line.grid", at, 0, at, 1),
      svg(index % 2 ? "text.below.odd" : "text.below", { x: across(at), y: "100%", dy: 18 }, text),
    ]),
  ];
  const unknown = all.filter((one) => !points.includes(one)).map(({ name }) => name);
  const label = `${score.label} against ${amount.label.toLowerCase()}`;
  if (!points.length) return el("figure.plot", el("p.empty", `${label}: unknown for every group.`));
  return el(
    "figure.plot",
    svg(
      "svg",
      { role: "img", "aria-label": label, height: PLOT_HEIGHT },
      grid,
      points.map(intervals),
      points.map(point),
    ),
    el("figcaption.caption", amount.label, amount.logarithmic && ", on a logarithmic scale"),
    unknown.length > 0 && el("p.caption", `Unknown, so not drawn: ${unknown.join(", ")}.`),
  );
}

/** For each point, the nearest spot where its label covers no point and no other label. */
function placeLabels(points, labels, width) {
  const centres = points.map(({ x, y }) => ({
    x: x.at * width,
    y: y.at * PLOT_HEIGHT,
    width: 10,
    height: 10,
  }));
  const taken = [...centres];
  const overlap = (a, b) =>
    2 * Math.abs(a.x - b.x) < a.width + b.width && 2 * Math.abs(a.y - b.y) < a.height + b.height;
  const inside = (box) =>
    Math.abs(box.x - width / 2) <= (width - box.width) / 2 + 16 && box.y > 8 && box.y < PLOT_HEIGHT + 12;
  return centres.map((centre, at) => {
    const text = labels[points[at].index];
    // Letters past Latin may be twice as wide.
    const size = {
      width: 6 + 7.5 * (text.length + (text.match(/[^\0-\u024f]/g)?.length ?? 0)),
      height: LABEL_HEIGHT,
    };
    for (let ring = 0; ; ring++) {
      for (let turn = 0; turn < 16; turn++) {
        const angle = Math.PI / 4 + (turn % 4) * (Math.PI / 2) + Math.floor(turn / 4) * (Math.PI / 8);
        const reach = (length) => (length / 2 + 4) * Math.SQRT2 + 12 * ring;
        const x = centre.x + Math.cos(angle) * reach(size.width);
        const box = { ...size, x, y: centre.y + Math.sin(angle) * reach(size.height) };
        if (ring < 30 && (!inside(box) || taken.some((other) => overlap(box, other)))) continue;
        taken.push(box);
        return { x: box.x / width, y: box.y / PLOT_HEIGHT, far: ring > 0 };
      }
    }
  });
}
