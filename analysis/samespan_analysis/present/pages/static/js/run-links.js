// What leads from a run to others: its session, the turns around it, its pause, and what it drew on.

function runAddress({ run, span }) {
  return addressOf(`run/${encodeURIComponent(run)}`, { span });
}

/** A run's `neighbours` or `origins`. */
async function aboutRun(data, id, what) {
  return data.live ? data.get(`runs/${encodeURIComponent(id)}/${what}`) : embedded(`${what}-${id}`);
}

/** Without the label, a screen reader would pause where a long name can be cut. */
function namedLink(name, href) {
  return nameText("a", name, { href, "aria-label": name });
}

function runLinks(run, neighbours) {
  const { turn, turns, previous, next, resumes = [], resumed_by: resumedBy = [] } = neighbours ?? {};
  const link = (key, target, ...text) => el("a", { href: runAddress(target), "data-key": key }, text);
  const resumption = (one) =>
    el("span.line", link(one.run, one, "Resumed in a later run"), statusBadge(one.status, one.error_type));
  const links = [
    run.is_run &&
      run.session &&
      namedLink(`Session ${run.session}`, sessionAddress(run.session, { turn: run.id })),
    turns > 1 && turn && el("span.muted", `turn ${turn} of ${turns}`),
    previous && link("previous", { run: previous }, "← Previous turn"),
    next && link("next", { run: next }, "Next turn →"),
    resumes.map((pause) => link(pause.run, pause, "Resumes a paused run")),
    resumedBy.map(resumption),
  ].flat();
  return links.some(Boolean) && el("div.run-links", links);
}

function originsCard(origins, memory) {
  const draw = (origin) =>
    el(
      "div.origin",
      el("div.line", namedLink(origin.speaker, runAddress(origin)), el("span.took", origin.when)),
      el("div.prose", { dir: "auto" }, origin.text),
      el("div.muted.prose", `Both have: ${origin.shared}`),
    );
  const aside = el("span.muted", "inferred from text");
  return origins?.length > 0 && card("From earlier turns", aside, inBatches(origins, 3, draw, memory));
}
