// The state of the page lives in its address, after the #, so that Back, reload and bookmarks work.

function readAddress() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split(/\?(.*)/s);
  const [view, id] = path.split("/");
  const given = new URLSearchParams(query);
  const params = { ...Object.fromEntries(given), attribute: given.getAll("attribute") };
  return { path, view, id: id && decoded(id), params };
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // typed by hand, with a stray %
  }
}

/** A list repeats its name. The names are sorted, so that one state has one address. */
function queryString(params) {
  const pairs = Object.entries(params).flatMap(([name, values]) =>
    [values].flat().map((value) => [name, value]),
  );
  const given = new URLSearchParams(pairs.filter(([, value]) => value));
  given.sort();
  const query = given.toString();
  return query && `?${query}`;
}

function addressOf(path, params = {}) {
  return `#/${path}${queryString(params)}`;
}

function sessionAddress(id, params) {
  return addressOf(`session/${encodeURIComponent(id.toWellFormed())}`, params);
}

/** Changes parameters of the current view, without a new entry in the history. */
function updateAddress(params, changes) {
  history.replaceState(history.state, "", addressOf(readAddress().path, Object.assign(params, changes)));
}
