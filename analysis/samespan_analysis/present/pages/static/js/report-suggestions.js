// What a report's filters offer, and what they say of a name that none of its runs has.

const MAX_SUGGESTIONS = 30;
const MAX_CLOSE_NAMES = 3;

/** Those of most runs first. */
function knownValues(runs, valuesOf) {
  const groups = Map.groupBy(
    runs.flatMap((run) => [...new Set(valuesOf(run))]).filter(Boolean),
    (value) => value,
  );
  return [...groups.values()]
    .sort((a, b) => b.length - a.length || byCodePoint(a[0], b[0]))
    .map(([value]) => value);
}

function attributeNames(run) {
  return run.attributes.map(([name]) => name);
}

function suggestFrom(runs, field, typed) {
  const holding = (part, valuesOf) =>
    knownValues(runs, valuesOf)
      .filter((value) => value.toLowerCase().includes(part.trim().toLowerCase()))
      .slice(0, MAX_SUGGESTIONS);
  if (field === "score")
    return holding(typed, (run) => [
      ...run.scores.map(([name]) => `${name}<1`),
      ...run.labels.map((pair) => pair.join("=")),
    ]);
  if (field !== "attribute") return holding(typed, RUN_NAMES[field]);
  const [name, start] = typed.split(/=(.*)/s);
  if (start === undefined) return holding(name, attributeNames).map((one) => `${one}=`);
  return holding(start, attributeValues(name)).map((value) => `${name}=${value}`);
}

function nearMisses(runs, params) {
  const miss = (what, wanted, valuesOf) => {
    const known = knownValues(runs, valuesOf);
    if (known.includes(wanted)) return null;
    const close = closeNames(wanted, known).map((name) => `'${name}'`);
    return `No run has ${what}${close.length ? `; did you mean ${close.join(" or ")}?` : "."}`;
  };
  const names = Object.entries(RUN_NAMES).map(
    ([field, valuesOf]) => params[field] && miss(`the ${field} '${params[field]}'`, params[field], valuesOf),
  );
  const attributes = (params.attribute ?? [])
    .map(attributePair)
    .map(
      ([name, value]) =>
        miss(`an attribute named '${name}'`, name, attributeNames) ??
        miss(`'${value}' as its attribute '${name}'`, value, attributeValues(name)),
    );
  return [...names, ...attributes].filter(Boolean);
}

/** Those that hold `wanted`, or share at least half of their pairs of letters with it. The closest first. */
function closeNames(wanted, known) {
  const pairsOf = (text) =>
    new Set([...text.toLowerCase(), ""].map((letter, at, all) => `${all[at - 1]}${letter}`));
  const own = pairsOf(wanted);
  const likeness = (name) => {
    const its = pairsOf(name);
    const shared = (2 * [...its].filter((pair) => own.has(pair)).length) / (own.size + its.size);
    return name.toLowerCase().includes(wanted.toLowerCase()) ? Math.max(shared, 0.5) : shared;
  };
  const rated = known.map((name) => [name, likeness(name)]).filter(([, share]) => share >= 0.5);
  return rated
    .sort((a, b) => b[1] - a[1])
    .slice(0, MAX_CLOSE_NAMES)
    .map(([name]) => name);
}
