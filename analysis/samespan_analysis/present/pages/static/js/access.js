// The dashboard's tokens. One is stored only once the server has accepted it, and all tabs share the stored ones.

const MAX_STORED_TOKENS = 20;

/** Each `{token, role}`, the newest first. Old ones stay to tell which role an old address was for. */
function storedTokens() {
  return JSON.parse(localStorage.getItem("tokens")) ?? [];
}

function storeTokens(...accepted) {
  const others = storedTokens().filter((old) => accepted.every(({ token }) => token !== old.token));
  localStorage.setItem("tokens", JSON.stringify([...accepted, ...others].slice(0, MAX_STORED_TOKENS)));
}

/** The token arrives after the #, which browsers do not send. */
function tokenInAddress() {
  return location.hash.match(/^#token=([\w.~-]+)$/)?.[1];
}

/** The tokens that this tab may try, the best first. A tab for figures only never gets content by itself. */
function tokensToTry(given) {
  const stored = storedTokens();
  const role =
    stored.find(({ token }) => token === given)?.role ?? sessionStorage.getItem("role") ?? stored[0]?.role;
  const roles = role === "figures" ? ["figures"] : ["content", "figures"];
  const newest = roles.map((wanted) => stored.find((one) => one.role === wanted)?.token);
  return [...new Set([given, ...newest].filter(Boolean))];
}

/** The first token that `ask` gets the server's `about` with, and that answer. Else it throws the refusal. */
async function signIn(ask) {
  const given = tokenInAddress();
  let refusal;
  for (const token of [...tokensToTry(given), ""]) {
    try {
      const about = await ask(token);
      const role = about.content ? "content" : "figures";
      if (token === given) {
        storeTokens(
          { token, role },
          ...(about.content ? [{ token: about.figures_token, role: "figures" }] : []),
        );
        sessionStorage.setItem("role", role);
      } else if (!sessionStorage.getItem("role")) sessionStorage.setItem("role", role);
      return { token, about };
    } catch (error) {
      if (error.status !== 401) throw error;
      refusal = error;
    }
  }
  throw refusal;
}
