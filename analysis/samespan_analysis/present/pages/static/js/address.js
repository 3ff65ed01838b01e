// The state of the page lives in its address, after the #, so that Back, reload and bookmarks work.

function readAddress() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  const [view, id] = path.split("/");
  return { path, view, id: id && decoded(id), params: Object.fromEntries(new URLSearchParams(query)) };
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // typed by hand, with a stray %
  }
}

function queryString(params) {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value)).toString();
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
