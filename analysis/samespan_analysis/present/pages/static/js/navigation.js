// Which view is shown. A view is `{title, element, refresh, ready}`, and those that were left lately are kept, so
// that the reader comes back to them as they were.

const MAX_KEPT_VIEWS = 6;
const SCROLL_PAUSE_MS = 150;

/** `put` places a view in the page. */
function navigation(data, put) {
  /** Each `{view, path, params, address, scrolls}`, the one left last at the end. */
  let kept = [];
  let current;
  const isList = ({ path }) => !path.includes("/");

  const leave = (address) => {
    const inner = [...current.view.element.querySelectorAll("*")].filter(
      (one) => one.scrollLeft || one.scrollTop,
    );
    const scrolls = [document.documentElement, ...inner].map((one) => [one, one.scrollLeft, one.scrollTop]);
    kept = [...kept.filter((one) => one.address !== address), { ...current, address, scrolls }];
    // The last overview and comparison outlast any number of runs.
    const oldest = kept.find((one) => !isList(one) || one !== kept.findLast(({ path }) => path === one.path));
    if (kept.length > MAX_KEPT_VIEWS) kept = kept.filter((one) => one !== oldest);
  };
  const show = () => {
    if (!readAddress().view) history.replaceState(null, "", addressOf(data.about.home));
    const address = readAddress();
    // A link to a run or a session opens it anew. Only Back and Forward find a state.
    const earlier = (isList(address) || history.state) && kept.find((one) => one.address === location.hash);
    const top = history.state?.top ?? 0;
    history.replaceState({ top }, "");
    kept = kept.filter((one) => one !== earlier);
    const shown = (current = earlier || { ...address, view: makeView(data, address) });
    put(shown.view);
    if (earlier) {
      for (const [element, ...position] of earlier.scrolls) element.scrollTo(...position);
      if (data.live) shown.view.refresh().catch(() => {}); // the next look at the server says what is wrong
      return;
    }
    scrollTo(0, 0);
    if (top) shown.view.ready?.then(() => current === shown && scrollY === 0 && scrollTo(0, top));
  };

  history.scrollRestoration = "manual";
  let scrolling;
  addEventListener("scroll", () => {
    clearTimeout(scrolling);
    scrolling = setTimeout(() => history.replaceState({ top: scrollY }, ""), SCROLL_PAUSE_MS);
  });
  addEventListener("hashchange", ({ oldURL }) => {
    if (tokenInAddress()) return;
    leave(new URL(oldURL).hash);
    show();
  });
  return {
    show,
    refresh: () => current.view.refresh(),

    /** The overview or the comparison as it was left, with the filters that were set last in either. */
    addressFor(path) {
      const lists = [...kept, current].filter(isList);
      const own = lists.findLast((one) => one.path === path)?.params ?? {};
      const filters = filtersOf(lists.at(-1)?.params ?? {});
      const same = queryString(filters) === queryString(filtersOf(own));
      return addressOf(path, { ...own, ...filters, page: same ? own.page : "" });
    },
  };
}

function makeView(data, { view, id, params }) {
  if (view === "run") return runView(data, id, params);
  if (view === "session") return sessionView(data, id, params);
  return (view === "compare" ? comparisonView : overviewView)(data, params);
}
