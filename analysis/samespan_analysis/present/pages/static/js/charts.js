// Runs, errors, latency and cost over time. A drag across any of them selects those periods.

const MIN_DRAG_PX = 4;
const DAY_MS = 86_400_000;

/** `onRange` is told the first and the last time, as text. */
function timeCharts(load, onRange) {
  let shown, pointed, drag;
  const periodAt = ({ clientX, currentTarget }) => {
    const { left, width } = currentTarget.getBoundingClientRect();
    const count = shown.edges.length - 1;
    return Math.max(0, Math.min(count - 1, Math.floor(((clientX - left) / width) * count)));
  };
  const marked = () =>
    drag ? [drag.from, pointed].sort((a, b) => a - b) : pointed !== undefined && [pointed, pointed];
  const point = (period) => {
    pointed = period;
    updateChildren(area.element, draw());
  };
  const handlers = {
    onpointerdown(event) {
      if (event.button !== 0) return;
      event.currentTarget.setPointerCapture(event.pointerId);
      drag = { from: periodAt(event), x: event.clientX, latest: shown };
      point(drag.from);
    },
    onpointermove: (event) => periodAt(event) !== pointed && point(periodAt(event)),
    onpointerup({ clientX }) {
      if (!drag) return;
      const [first, last] = marked();
      const range = [shown.edges[first], shown.edges[last + 1]].map((ms) => momentText(ms || 1));
      const dragged = Math.abs(clientX - drag.x) >= MIN_DRAG_PX;
      endDrag();
      if (dragged) onRange(...range);
    },
    onpointercancel: () => endDrag(),
    onpointerleave: () => drag || point(undefined),
  };
  const endDrag = () => {
    [shown, drag] = [drag?.latest ?? shown, undefined];
    point(undefined);
  };
  const draw = () => {
    if (!shown) return [];
    const mark = marked();
    const [from, to] = mark ? [shown.edges[mark[0]], shown.edges[mark[1] + 1]] : [];
    const shaded = shown.charts.some(({ unknown }) => unknown.length)
      ? " Shaded ones are not known in full."
      : "";
    const usual = `Periods of ${shown.step}.${shaded} Drag to select a range.`;
    const hint = mark ? `${momentText(from)} to ${momentText(to)}` : usual;
    const charts = shown.charts.map((chart) => timeChart(chart, shown, mark, handlers));
    return el("section.card.over-time", el("div.time-charts", charts), el("p.caption", hint));
  };
  const receive = (periods) => {
    // The periods must not change under a drag.
    if (drag) drag.latest = periods;
    else shown = periods;
    if (!(pointed < shown?.edges.length - 1)) pointed = undefined;
    return draw();
  };
  const area = loadingArea(load, receive, updateChildren);
  area.element.classList.add("charts-area");
  return area;
}

function timeChart({ title, ticks, series, texts, unknown }, { edges, step_ms }, mark, handlers) {
  const count = edges.length - 1;
  const column = (selector, first, last, share) =>
    svg(selector, {
      x: percentOf(first, count),
      width: percentOf(last + 1 - first, count),
      y: percentOf(1 - share, 1),
      height: percentOf(share, 1),
    });
  // The least that is more than nothing is still seen.
  const bars = ({ name, shares }) =>
    svg(
      "g",
      { "data-key": name },
      shares.map((share, at) => share !== null && column("rect.period", at, at, Math.max(share, 0.025))),
    );
  const level = ({ at, text }) => {
    const y = percentOf(1 - at, 1);
    return [svg("line.grid", { x1: 0, x2: "100%", y1: y, y2: y }), svg("text.left", { x: -6, y }, text)];
  };
  const time = (at, anchor, text = edgeText(edges[at], step_ms)) =>
    svg("text", { x: percentOf(at, count), y: "100%", dy: 15, "text-anchor": anchor }, text);
  // Between the two ends there is room for a time of day alone, which is clear only within one day.
  const half = Math.floor(count / 2);
  const hasMiddle = count >= 10 && step_ms >= 60_000 && count * step_ms <= DAY_MS;
  const middle = hasMiddle && time(half, "middle", momentText(edges[half]).slice(11, 16));
  const key = series.length > 1 && series.map(({ name }) => el("span", { "data-series": name }, name));
  const reading = mark && mark[0] === mark[1] ? el("b", texts[mark[0]]) : key;
  return el(
    "figure.plot.time-chart",
    { "data-key": title },
    el("figcaption.line", el("h2", title), reading),
    svg(
      "svg",
      { role: "img", "aria-label": `${title} over time`, ...handlers },
      svg("g.levels", ticks.map(level), time(0, "start"), middle, time(count, "end")),
      svg(
        "g.unknown",
        unknown.map((at) => column("rect", at, at, 1)),
      ),
      series.map(bars),
      mark && column("rect.marked", ...mark, 1),
    ),
  );
}

function edgeText(ms, stepMs) {
  const text = momentText(ms || 1);
  return stepMs >= DAY_MS ? text.slice(0, 10) : text.slice(5, stepMs < 60_000 ? 19 : 16);
}
