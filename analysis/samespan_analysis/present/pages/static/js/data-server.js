// The dashboard's data, from `samespan serve`.

const POLL_MS = 2000;
const LONGEST_PAUSE_MS = 30_000;

/** Throws an error with the server's message and `status`. */
async function askServer(token, path, params = {}) {
  const headers = { Authorization: `Bearer ${token}` };
  const query = queryString({ ...params, zone: READER_ZONE, offset: momentText(Date.now()).slice(-6) });
  const response = await fetch(`api/${path}${query}`, { headers }).catch(() => {
    throw new Error("The server does not answer. Is samespan serve still running?");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  const message = error ?? `The server answered with status ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

/** Whether the server could not answer. Any other error is its answer, such as that no run is in the range. */
function isOutage({ status = 500 }) {
  return status === 401 || status >= 500;
}

async function serverData() {
  const askAbout = async (token) => (await askServer(token, "about")).json();
  // Once the server has judged the token, it leaves the address, so that links are safe to share.
  const dropToken = () => tokenInAddress() && history.replaceState(null, "", location.pathname);
  let { token, about } = await signIn(askAbout).catch((error) => {
    if (error.status === 401) dropToken();
    throw error;
  });
  dropToken();

  /** After a restart, another tab may have stored the new token. */
  const ask = (path, params) =>
    askServer(token, path, params).catch(async (error) => {
      if (error.status !== 401) throw error;
      ({ token } = await signIn(askAbout));
      return askServer(token, path, params);
    });
  const get = async (path, params) => (await ask(path, params)).json();
  const runPath = (id) => `runs/${encodeURIComponent(id)}`;
  return {
    about,
    live: true,
    get,
    overview: (params) => get("overview", params),
    periods: (params) => get("periods", params),
    acrossRuns: (params) => get("across-runs", params),
    runs: (params) => get("runs", params),
    suggestions: (field, params, typed) => get("suggestions", { ...params, field, typed }),
    comparison: (params) => get("comparison", params),
    run: (id) => get(runPath(id)),
    size: (id) => get(`${runPath(id)}/size`),
    span: (id, spanId) => get(`${runPath(id)}/spans/${spanId}`),
    file: async (name, params) => (await ask(name, params)).blob(),

    /** A view that is slow to load is asked for less often, so that an open page leaves the server mostly idle. */
    async watch(onChange, onState) {
      const setup = ({ content, fixed }) => JSON.stringify([content, fixed]);
      let [seen, took] = [about, 0];
      while (true) {
        await new Promise((resolve) => setTimeout(resolve, Math.max(POLL_MS, 2 * took)));
        if (document.hidden) continue;
        const began = performance.now();
        try {
          const now = await get("about");
          if (setup(now) !== setup(about)) return location.reload();
          // A range such as the last hour moves on without new spans.
          const { since, until } = readAddress().params;
          const moved = now.clock !== seen.clock && [since, until].some((end) => end && !isFixedTime(end));
          if (now.version !== seen.version || moved) await onChange();
          seen = now;
          onState(now);
        } catch (error) {
          seen = {};
          onState({ problem: error.message });
        }
        took = Math.min(performance.now() - began, LONGEST_PAUSE_MS / 2);
      }
    },
  };
}
