// The state of the page lives in its address, after the #, so that Back, reload and bookmarks work.

function readAddress() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  const [view, id] = path.split("/");
  return { view, id, params: Object.fromEntries(new URLSearchParams(query)) };
}

function queryString(params) {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value)).toString();
  return query && `?${query}`;
}

function addressOf(path, params = {}) {
  return `#/${path}${queryString(params)}`;
}

/** Changes parameters of the current view, without a new entry in the history. */
function updateAddress(params, changes) {
  const { view, id } = readAddress();
  history.replaceState(null, "", addressOf(id ? `${view}/${id}` : view, Object.assign(params, changes)));
}
