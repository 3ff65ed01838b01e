// The dashboard's data, from `samespan serve`.

const POLL_MS = 2000;
const LONGEST_PAUSE_MS = 30_000;

/** The token arrives after the #, which browsers do not send, and leaves the address so that links are safe to share. */
function takeToken() {
  const given = location.hash.match(/^#token=([\w.~-]+)$/)?.[1];
  if (given) {
    localStorage.setItem("token", given); // for tabs opened later
    history.replaceState(null, "", location.pathname);
  }
  const token = given ?? sessionStorage.getItem("token") ?? localStorage.getItem("token") ?? "";
  if (token) sessionStorage.setItem("token", token); // this tab keeps its role
  return token;
}

async function serverData() {
  const headers = { Authorization: `Bearer ${takeToken()}` };
  const get = async (path, params = {}) => {
    const response = await fetch(`api/${path}${queryString(params)}`, { headers }).catch(() => {
      throw new Error("The server does not answer. Is samespan serve still running?");
    });
    const body = await response.json().catch(() => ({}));
    if (!response.ok) throw new Error(body.error ?? `The server answered with status ${response.status}.`);
    return body;
  };
  const about = await get("about");
  return {
    about,
    live: true,
    get,
    overview: (params) => get("overview", params),
    acrossRuns: (params) => get("across-runs", params),
    runs: (params) => get("runs", params),
    comparison: (params) => get("comparison", params),
    run: (id) => get(`runs/${encodeURIComponent(id)}`),
    size: (id) => get(`runs/${encodeURIComponent(id)}/size`),
    span: (id, spanId) => get(`runs/${encodeURIComponent(id)}/spans/${spanId}`),

    /** A view that is slow to load is asked for less often, so that an open page leaves the server mostly idle. */
    async watch(onChange, onState) {
      let [version, took] = [about.version, 0];
      while (true) {
        await new Promise((resolve) => setTimeout(resolve, Math.max(POLL_MS, 2 * took)));
        if (document.hidden) continue;
        const began = performance.now();
        try {
          const now = await get("about");
          if (now.version !== version) await onChange();
          version = now.version;
          onState(now);
        } catch (error) {
          onState({ problem: error.message });
        }
        took = Math.min(performance.now() - began, LONGEST_PAUSE_MS / 2);
      }
    },
  };
}
