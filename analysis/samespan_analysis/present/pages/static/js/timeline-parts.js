// The bars, the axis and the legend of the timeline. A range is `[from, to]` in milliseconds since the run began.

const AGENTS_IN_LEGEND = 8;

/** Each span's part of the critical path. That of hidden plumbing, such as an HTTP request, goes to its call. */
function criticalStretches(spans, plumbingIsHidden) {
  const stretches = new Map(spans.map((span) => [span, [...span.critical]]));
  for (const span of spans.toReversed()) {
    const joined = [];
    for (const [start, end] of stretches.get(span).sort((a, b) => a[0] - b[0])) {
      if (joined.at(-1)?.[1] === start) joined.at(-1)[1] = end;
      else joined.push([start, end]);
    }
    stretches.set(span, joined);
    if (plumbingIsHidden && span.plumbing) joined.forEach((one) => stretches.get(span.parent)?.push(one));
  }
  return stretches;
}

function timelineTrack(span, critical, [from, to]) {
  const stretch = (selector, [start, end]) => {
    const [left, right] = [Math.max(start, from), Math.min(end, to)];
    const style = { left: percentOf(left - from, to - from), width: percentOf(right - left, to - from) };
    return left <= right && el(selector, { style });
  };
  // The instants between a parent's steps would only look like dust.
  const visible = critical.filter(
    ([start, end]) => end - start > Math.min((to - from) / 100, (span.end - span.start) / 2) || !span.children.length,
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
  const entry = (name, index) => el("span", swatch(colour(index)), nameText("span", name));
  return [
    agents.slice(0, AGENTS_IN_LEGEND).map(entry),
    agents.length > AGENTS_IN_LEGEND && el("span", `and ${agents.length - AGENTS_IN_LEGEND} more`),
    el("span", el("span.critical"), "critical path"),
  ];
}
