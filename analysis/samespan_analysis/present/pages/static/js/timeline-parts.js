// The bars, the axis and the legend of the timeline. A range is `[from, to]` in milliseconds since the run began.

const AGENTS_IN_LEGEND = 8;

function timelineTrack(span, [from, to]) {
  const stretch = (selector, [start, end]) => {
    const [left, right] = [Math.max(start, from), Math.min(end, to)];
    const style = { left: percentOf(left - from, to - from), width: percentOf(right - left, to - from) };
    return left <= right && el(selector, { style });
  };
  // The instants between a parent's steps would only look like dust.
  const visible = span.critical.filter(
    ([start, end]) => !span.children.length || end - start > (to - from) / 100,
  );
  return el(
    "div.track",
    { style: { "--colour": colour(span.colour) }, "data-kind": span.kind, "data-status": span.status },
    span.timed && stretch("span.bar", [span.start, span.end]),
    span.timed && span.start > to && el("span.later.muted", "later →"),
    visible.map((part) => stretch("span.critical", part)),
  );
}

function timeTicks([from, to]) {
  if (to <= from) return [];
  const rough = (to - from) / 5;
  const [unit, size] = rough >= 60_000 ? ["min", 60_000] : to >= 2000 ? ["s", 1000] : ["ms", 1];
  const power = size * 10 ** Math.floor(Math.log10(rough / size));
  const step = power * [1, 2, 5, 10].find((factor) => power * factor >= rough * 0.999);
  const first = Math.ceil(from / step);
  return [0, 1, 2, 3, 4, 5]
    .map((index) => (first + index) * step)
    .filter((time) => time <= to)
    .map((time) => {
      const text = `${Number((time / size).toPrecision(10))} ${unit}`;
      return el("span", { style: { left: percentOf(time - from, to - from) } }, text);
    });
}

function timelineLegend({ agents }) {
  const entry = (name, index) => el("span", swatch(colour(index)), el("span.clipped", name));
  return el(
    "div.legend",
    agents.slice(0, AGENTS_IN_LEGEND).map(entry),
    agents.length > AGENTS_IN_LEGEND && el("span", `and ${agents.length - AGENTS_IN_LEGEND} more`),
    el("span", el("span.critical"), "critical path"),
  );
}
