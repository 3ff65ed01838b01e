// Ranked lists that keep their order while their figures change.

/**
 * A `loadingArea` whose `draw(answer, hold)` passes each list through `hold(name, items, keyOf)`.
 *
 * That gives `entries`, each `{item, key, rank}`, in the order that they had on the screen, and `offer`, a button to
 * sort them again, if that would change anything. An entry without a rank is no longer in the list.
 */
function steadyArea(load, draw) {
  const shown = new Map();
  let answer;
  const hold = (name, items, keyOf) => {
    const entries = inTheirPlaces(shown.get(name) ?? [], ranked(items, keyOf), isBeingRead(area.element));
    shown.set(name, entries);
    const onclick = () => {
      shown.delete(name);
      updateChildren(area.element, draw(answer, hold));
    };
    const due = entries.some(({ rank }, at) => rank !== at) || entries.length !== items.length;
    return { entries, offer: due && el("button.sort", { onclick }, "Sort again") };
  };
  const receive = ([fresh, quietly]) => {
    const { top, bottom } = area.element.getBoundingClientRect();
    if (!quietly || bottom < 0 || top > innerHeight) shown.clear();
    answer = fresh;
    return draw(answer, hold);
  };
  const area = loadingArea(async (quietly) => [await load(quietly), quietly], receive, updateChildren);
  return area;
}

/** Items with the same key are told apart by their order. */
function ranked(items, keyOf) {
  const counts = new Map();
  return items.map((item, rank) => {
    const key = keyOf(item);
    counts.set(key, (counts.get(key) ?? 0) + 1);
    return { item, rank, key: `${counts.get(key)} ${key}` };
  });
}

/** A new entry takes the place of one that has left, or else goes last. With `keepAll`, it waits for that place. */
function inTheirPlaces(before, now, keepAll) {
  const current = new Map(now.map((entry) => [entry.key, entry]));
  const added = now.filter(({ key }) => before.every((old) => old.key !== key));
  const successor = ({ item, key }) => {
    const next = added.shift();
    return keepAll ? { item, key } : next;
  };
  const kept = before.map((old) => current.get(old.key) ?? successor(old));
  return [...kept.filter(Boolean), ...added];
}

function isBeingRead(element) {
  const selection = getSelection();
  return (
    element.matches(":hover, :focus-within") ||
    (!selection.isCollapsed && selection.containsNode(element, true))
  );
}
