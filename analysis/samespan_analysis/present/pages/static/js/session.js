// A session: all its turns as one conversation. The address may name a turn, by its run's id.

function sessionView(data, id = "", params) {
  let [session, size, whole] = [null, null, false];
  const currentSize = () => data.get("session/size", { id });
  const load = async () => {
    if (!data.live) return embeddedSession(id);
    size = await currentSize();
    return data.get("session", { id });
  };
  const toggleWhole = () => {
    whole = !whole;
    keepingFocus(area.element, () => setChildren(area.element, draw(session)));
  };
  const draw = (answer) => {
    session = answer;
    const turn = (one, index) => sessionTurn(data, one, index + 1, whole, one.run.id === params.turn);
    return [
      el(
        "div.run-head",
        el("div.line", nameText("h1", `Session ${id}`)),
        el(
          "div.facts.muted",
          momentElement(session.turns[0].run.start_ms),
          el("a", { href: addressOf("runs", { session: id }) }, "List its runs"),
        ),
      ),
      tiles(session.tiles),
      !session.has_content && contentNotice(data, "session"),
      el(
        "section.card.session",
        el("div.card-head", el("h2", "Conversation"), session.has_content && expandButton(whole, toggleWhole)),
        session.turns.map(turn),
      ),
    ];
  };
  const area = loadingArea(load, draw, updateChildren);
  const ready = area.ready.then(() => area.element.querySelector(".turn[aria-current]")?.scrollIntoView());
  const refresh = async () => (!session || (await currentSize()) !== size) && area.refresh();
  return { title: `Session ${id}`, element: area.element, refresh, ready };
}

function embeddedSession(id) {
  const session = embedded(`session-${embedded("sessions").indexOf(id)}`);
  if (!session) throw new Error("That session is not in this report. samespan serve opens every session.");
  return session;
}

function sessionTurn(data, { run, resumes, scores, messages }, number, whole, isCurrent) {
  const opens = data.live || document.getElementById(`run-${run.id}`);
  const title = `Turn ${number.toLocaleString("en")}`;
  const block = (message) =>
    messageBlock(
      message,
      whole,
      opens && el("a.to-step", { href: runAddress({ run: run.id, span: message.span }) }, "Step"),
    );
  const history = messages.filter((message) => message.is_earlier);
  const score = ({ name, verdict }) => el("span.badge", { title: `${name} ${verdict}` }, `${name} ${verdict}`);
  return el(
    "article.turn",
    { "data-key": run.id, "aria-label": title, "aria-current": isCurrent ? "true" : null },
    el(
      "div.turn-head",
      el("b", opens ? el("a", { href: runAddress({ run: run.id }) }, title) : title),
      statusBadge(run.status, run.error_type),
      scores.map(score),
      resumes.map((pause) => el("a", { href: runAddress(pause) }, "Resumes a pause")),
      el("span.figures.muted", momentElement(run.start_ms), el("span", run.duration), el("span", `cost ${run.cost}`)),
    ),
    messages.map((message) =>
      message.is_earlier ? message === history[0] && earlierMessages(history, whole) : block(message),
    ),
    scores.map(({ name, explanation }) => explanation && el("div.muted", longText(`${name}: ${explanation}`, whole))),
  );
}
