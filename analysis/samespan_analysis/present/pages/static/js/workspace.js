// Three ways to see a run's spans, beside the selected one. It is made once, and updated as the run grows.
//
// A tab is `{element, update(run, selected), show(span, unfold)}`. `show` marks the span and gives its element.
// With `unfold`, it first draws all that leads up to it.

const RUN_TABS = [
  ["timeline", "Timeline"],
  ["graph", "Graph"],
  ["conversation", "Conversation"],
];
const LEAST_OF_DETAILS = 200;

function workspace(data, params) {
  const panel = el("aside.card.details", { "aria-label": "Selected span", tabindex: 0 });
  const body = el("div.tab-body", { role: "tabpanel" });
  const made = {};
  let tab = RUN_TABS.some(([key]) => key === params.tab) ? params.tab : "timeline";
  let run, selected;

  function select(span) {
    // A button may be older than the last update.
    selected = run.spans.find((one) => one.id === span.id) ?? selected;
    updateAddress(params, { span: selected.id });
    setChildren(panel, spanDetails(data, run, selected, follow));
    panel.scrollTop = 0;
    reveal();
  }

  function follow(span) {
    select(span);
    panel.focus({ preventScroll: true });
  }

  /** Scrolls no further than it takes to see the selected span and its details. */
  function reveal() {
    const marked = made[tab].show(selected, true);
    const [row, details] = [marked ?? panel, panel].map((one) => () => one.getBoundingClientRect());
    (marked ?? panel).scrollIntoView({ block: "nearest", inline: "nearest" });
    const isBelow = details().left < row().right;
    const hidden = isBelow
      ? row().bottom + 8 - (innerHeight - details().height)
      : details().top + Math.min(details().height, LEAST_OF_DETAILS) - innerHeight;
    if (marked && hidden > 0) scrollBy(0, hidden);
  }

  function openTab() {
    made[tab] ??= { timeline, graph, conversation }[tab](select);
    setChildren(body, made[tab].element);
    made[tab].update(run, selected);
    made[tab].show(selected);
  }

  const tabBar = tabs("Ways to see the run", RUN_TABS, tab, (key) => {
    tab = key;
    updateAddress(params, { tab });
    openTab();
  });

  function update(current) {
    const before = selected;
    run = current;
    selected = run.spans.find((span) => span.id === (before?.id ?? params.span)) ?? run.spans[run.first];
    if (before) made[tab].update(run, selected);
    else openTab();
    (before?.id === selected.id ? updateChildren : setChildren)(panel, spanDetails(data, run, selected, follow));
  }

  const element = el("div.workspace", el("section.card.spans", tabBar, body), panel);
  // Only a span that the address names is worth scrolling the page for.
  const settle = () => run && (params.span ? reveal() : made[tab].show(selected));
  return { element, update, follow, settle };
}
