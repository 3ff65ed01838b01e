// The frame of the page, and which view it shows. A view is `{title, element, refresh}`.

async function start() {
  const main = document.getElementById("view");
  addEventListener("hashchange", () => location.hash.startsWith("#token=") && location.reload());
  let data;
  try {
    data = document.getElementById("report") ? reportData() : await serverData();
  } catch (error) {
    setChildren(main, el("h1", "samespan"), el("p.notice.bad", { role: "alert" }, error.message));
    return;
  }

  const nav = el("nav", { "aria-label": "Views" });
  const state = el("span.state", { role: "status" }, data.live ? el("span.live", "Live") : data.about.made);
  const role = !data.about.content && el("span.badge", "figures only");
  setChildren(document.getElementById("top"), brand(), nav, state, role, themeButton());

  const damage = el("p.notice.bad.damage", { role: "alert" }, data.about.damaged);
  let current;
  const show = () => {
    if (!readAddress().view) history.replaceState(null, "", addressOf(data.about.home));
    const { view, id, params } = readAddress();
    if (view === "run") current = runView(data, id, params);
    else if (view === "session") current = sessionView(data, id, params);
    else current = (view === "compare" ? comparisonView : overviewView)(data, params);
    document.title = `${current.title} · samespan`;
    setChildren(nav, navLink("Overview", "runs", view), navLink("Comparison", "compare", view));
    setChildren(main, damage, current.element);
  };
  show();
  addEventListener("hashchange", () => {
    if (location.hash.startsWith("#token=")) return;
    show();
    scrollTo(0, 0);
    main.focus({ preventScroll: true });
  });

  let lastProblem = null;
  data.watch?.(
    () => current.refresh(),
    ({ problem, damaged = damage.textContent }) => {
      if ((damaged ?? "") !== damage.textContent) setChildren(damage, damaged);
      if (problem === lastProblem) return;
      lastProblem = problem;
      setChildren(state, problem ? el("span.stalled", problem) : el("span.live", "Live"));
    },
  );
}

function brand() {
  const mark = svg(
    "svg",
    { viewBox: "0 0 16 16", "aria-hidden": true },
    svg("path", { d: "M2 3h12M4 8h5M9 13h5" }),
  );
  return el("span.brand", mark, "samespan");
}

/** The filters come along from one view to the other. */
function navLink(text, path, currentPath) {
  const onclick = ({ target }) => (target.href = addressOf(path, filtersOf(readAddress().params)));
  return el(
    "a",
    { href: addressOf(path), "aria-current": path === currentPath ? "page" : null, onclick },
    text,
  );
}

function themeButton() {
  const root = document.documentElement;
  const onclick = () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  };
  const label = "Switch between light and dark";
  return el("button.theme", { onclick, title: label, "aria-label": label });
}
