// The Gantt chart, which is also a collapsible tree. Only the rows in sight exist, so size does not slow it.

const ROW_HEIGHT = 28;
const SPARE_ROWS = 8;
const DEEPEST_INDENT = 10;

function timeline(select) {
  const collapsed = new Set(); // of span ids, so that it lasts when the run grows
  let [run, zoomed, rows, selected, critical] = [null, null, [], null, null];
  const range = () => zoomed ?? [0, run.length];

  const body = el("div.rows");
  const scroller = el(
    "div.timeline",
    { role: "tree", tabindex: 0, "aria-label": "Spans", "data-key": "timeline" },
    body,
  );
  const axis = el("div.ticks");

  function paint() {
    const first = Math.max(0, Math.floor(scroller.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const inSight = rows.slice(first, first + Math.ceil(innerHeight / ROW_HEIGHT) + 2 * SPARE_ROWS);
    const feeders = new Set(selected?.fedBy.map((link) => link.span));
    const draw = (span, index) =>
      el(
        "div.row",
        {
          id: `span-${span.id}`,
          "data-key": span.id,
          role: "treeitem",
          "aria-level": span.depth + 1,
          "aria-selected": span === selected,
          "aria-expanded": span.children.length ? !collapsed.has(span.id) : null,
          style: {
            top: `${(first + index) * ROW_HEIGHT}px`,
            "--depth": Math.min(span.depth, DEEPEST_INDENT),
          },
          onclick: ({ target }) =>
            target.matches(".twisty") && span.children.length ? toggle(span) : select(span),
        },
        el("div.label", el("span.twisty"), spanLabel(span), feeders.has(span) && el("span.feeder", "fed it")),
        timelineTrack(span, critical.get(span), range()),
        el("span.took", span.duration),
      );
    updateChildren(body, inSight.map(draw));
  }

  function arrange() {
    const hidden = new Set();
    for (const span of run.spans) {
      const unwanted = (onlyCritical.checked && !span.on_path) || (onlySteps.checked && span.plumbing);
      if (unwanted || hidden.has(span.parent) || collapsed.has(span.parent?.id)) hidden.add(span);
    }
    rows = run.spans.filter((span) => !hidden.has(span));
    critical = criticalStretches(run.spans, onlySteps.checked);
    body.style.height = `${rows.length * ROW_HEIGHT}px`;
  }

  function rearrange() {
    arrange();
    paint();
  }

  function toggle(span) {
    if (!collapsed.delete(span.id)) collapsed.add(span.id);
    rearrange();
  }

  function zoom(next) {
    zoomed = next;
    zoomButton.textContent = zoomed ? "Zoom out" : "Zoom to span";
    updateChildren(axis, timeTicks(range()));
    paint();
  }

  function reveal() {
    const top = rows.indexOf(selected) * ROW_HEIGHT;
    scroller.scrollTop = Math.min(
      top,
      Math.max(scroller.scrollTop, top + ROW_HEIGHT - scroller.clientHeight),
    );
    paint();
  }

  function show(span) {
    selected = span;
    for (let above = span.parent; above; above = above.parent) collapsed.delete(above.id);
    if (!span.on_path) onlyCritical.checked = false;
    if (span.plumbing) onlySteps.checked = false;
    scroller.setAttribute("aria-activedescendant", `span-${span.id}`);
    arrange();
    reveal();
    return body.querySelector("[aria-selected=true]");
  }

  /** New spans may come in above the row that is being read, which must stay where it is. */
  function update(...current) {
    const isFirst = !run;
    const inSight = rows[Math.floor(scroller.scrollTop / ROW_HEIGHT)];
    const anchor = body.querySelector(".row:hover")?.dataset.key ?? (scroller.scrollTop > 0 && inSight?.id);
    const place = () => rows.findIndex((span) => span.id === anchor);
    const [placeBefore, scrolled] = [place(), scroller.scrollTop];
    [run, selected] = current;
    const plumbing = run.spans.filter((span) => span.plumbing).length;
    if (isFirst) onlySteps.checked = plumbing > run.spans.length / 2;
    hideLabel.hidden = !plumbing;
    hideLabel.lastChild.data = ` Hide ${plural(plumbing, "other span")}`;
    updateChildren(legend, timelineLegend(run));
    arrange();
    scroller.scrollTop = scrolled + (place() - placeBefore) * ROW_HEIGHT;
    zoom(zoomed);
  }

  scroller.addEventListener("scroll", paint, { passive: true });
  scroller.addEventListener("keydown", (event) => {
    const place = rows.indexOf(selected);
    const pageRows = Math.floor(scroller.clientHeight / ROW_HEIGHT);
    const move = (to) => select(rows[Math.max(0, Math.min(to, rows.length - 1))]);
    const open = selected.children.length > 0 && !collapsed.has(selected.id);
    const action = {
      ArrowDown: () => move(place + 1),
      ArrowUp: () => move(place - 1),
      PageDown: () => move(place + pageRows),
      PageUp: () => move(place - pageRows),
      Home: () => move(0),
      End: () => move(rows.length - 1),
      ArrowLeft: () => (open ? toggle(selected) : select(selected.parent ?? selected)),
      ArrowRight: () => (collapsed.has(selected.id) ? toggle(selected) : open && move(place + 1)),
    }[event.key];
    if (!action || event.altKey || event.metaKey) return;
    event.preventDefault();
    action();
  });

  const zoomButton = el("button", {
    onclick: () => zoom(zoomed ? null : [selected.start, selected.end]),
  });
  const [onlyCritical, onlySteps] = [0, 1].map(() => el("input", { type: "checkbox", onchange: rearrange }));
  const [legend, hideLabel] = [el("div.legend"), el("label", onlySteps, " ")];
  const tools = el("div.controls", legend, hideLabel, el("label", onlyCritical, " Critical path only"), zoomButton);
  return { element: el("div", tools, el("div.axis-row", el("span"), axis), scroller), update, show };
}
