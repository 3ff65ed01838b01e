// Times, in the reader's zone.

const READER_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

/** Such as `2026-05-01 15:00:00 +08:00`, which the range and `--since` take back. */
function momentText(ms) {
  if (!ms) return "unknown";
  const east = Math.round(-new Date(ms).getTimezoneOffset());
  const clock = new Date(Math.floor(ms) + east * 60_000).toISOString().slice(0, 19).replace("T", " ");
  const offset = new Date(Math.abs(east) * 60_000).toISOString().slice(11, 16);
  return `${clock} ${east < 0 ? "-" : "+"}${offset}`;
}

function momentElement(ms) {
  return el("time", { title: READER_ZONE }, momentText(ms));
}

function isFixedTime(text) {
  return /^\s*\d{4}-\d\d-\d\d/.test(text);
}
