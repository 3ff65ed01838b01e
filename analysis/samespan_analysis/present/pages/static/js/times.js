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

/** Reads a date, or a date and time as `momentText` or ISO 8601 writes it. The dashboard's server reads more. */
function parseMoment(text) {
  const [, day, clock = "00:00", offset = ""] =
    text
      .trim()
      .match(/^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|UTC|[+-]\d\d:\d\d)?)?$/) ?? [];
  const ms = Date.parse(`${day}T${clock}${offset.replace("UTC", "Z")}`);
  if (!day || Number.isNaN(ms))
    throw new Error("In a report, write a time like 2026-05-01 or 2026-05-01 15:00.");
  return ms;
}
