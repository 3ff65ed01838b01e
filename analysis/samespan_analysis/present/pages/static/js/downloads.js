// The dashboard's CSV files.

/** `question()` gives the parameters at the time of the click. A failure is shown beside the button. */
function downloadButton(data, text, name, question) {
  const problem = el("span.stalled", { role: "status" });
  const onclick = async ({ currentTarget: button }) => {
    setChildren(problem);
    button.disabled = true;
    try {
      // A plain link could not carry the token.
      const href = URL.createObjectURL(await data.file(name, question()));
      el("a", { href, download: `samespan-${name}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    } catch (error) {
      setChildren(problem, error.message);
    }
    button.disabled = false;
  };
  return [el("button", { onclick }, text), problem];
}

function downloadMenu(data, params) {
  const names = (text) => text.split(",").map((name) => name.trim());
  // Only the last of several names is completed.
  const suggest = async (typed) => {
    const before = typed.match(/^.*,\s*/)?.[0] ?? "";
    const found = await data.suggestions("group", filtersOf(params), names(typed).at(-1));
    return found.map((name) => before + name);
  };
  const [by, suggestions] = suggestingField("Totals by", "", suggest, () => {}, "day, model");
  const runs = () => ({ ...filtersOf(params), order: params.order || "session" });
  const totals = () => ({ ...filtersOf(params), by: names(by.value).filter(Boolean) });
  const items = el(
    "div.card.stack",
    el("div.controls", downloadButton(data, "Download runs", "runs.csv", runs)),
    el("div.controls", el("label", "Totals by ", by), suggestions),
    el("div.controls", downloadButton(data, "Download totals", "summary.csv", totals)),
  );
  return el("details.menu", el("summary", "CSV"), items);
}
