// The frame of the page.

async function start() {
  const main = document.getElementById("view");
  addEventListener("hashchange", () => tokenInAddress() && location.reload());
  addEventListener("copy", copyNamesWhole);
  let data;
  try {
    data = document.getElementById("report") ? reportData() : await serverData();
  } catch (error) {
    setChildren(main, el("h1", "samespan"), el("p.notice.bad", { role: "alert" }, error.message));
    addEventListener("storage", () => location.reload()); // another tab was opened with a token
    return;
  }

  const nav = el("nav", { "aria-label": "Views" });
  const state = el("span.state", { role: "status" }, data.live ? el("span.live", "Live") : data.about.made);
  const role = !data.about.content && el("span.badge", "figures only");
  setChildren(document.getElementById("top"), brand(), nav, state, role, themeButton());

  const damage = el("p.notice.bad.damage", { role: "alert" }, data.about.damaged);
  const views = navigation(data, ({ title, element }) => {
    document.title = `${title} · samespan`;
    updateChildren(nav, navLink("Overview", "runs", views), navLink("Comparison", "compare", views));
    setChildren(main, damage, element);
  });
  views.show();
  addEventListener("hashchange", () => main.focus({ preventScroll: true }));

  let lastProblem = null;
  data.watch?.(views.refresh, ({ problem, delay, damaged = damage.textContent }) => {
    problem ??= delay;
    if ((damaged ?? "") !== damage.textContent) holdingStill(() => setChildren(damage, damaged));
    if (problem === lastProblem) return;
    lastProblem = problem;
    holdingStill(() => setChildren(state, problem ? el("span.stalled", problem) : el("span.live", "Live")));
  });
}

function brand() {
  const mark = svg(
    "svg",
    { viewBox: "0 0 16 16", "aria-hidden": true },
    svg("path", { d: "M2 3h12M4 8h5M9 13h5" }),
  );
  return el("span.brand", mark, "samespan");
}

function navLink(text, path, views) {
  // Filters change without a new drawing of the link.
  const aim = ({ target }) => (target.href = views.addressFor(path));
  const current = path === readAddress().view ? "page" : null;
  const handlers = { onclick: aim, onpointerdown: aim };
  return el("a", { href: views.addressFor(path), "aria-current": current, ...handlers }, text);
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
