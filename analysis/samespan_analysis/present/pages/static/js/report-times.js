// Times as people type them, for a report, which has no server to ask. A test holds it to base/times.py.

const LENGTH_MS = { ms: 1, s: 1000, m: 60_000, min: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };
const DAY_LAST = /^(\d[\d:]*(?: ?[ap]m)?),? (today|yesterday)\b/;
const TYPED_MOMENT = new RegExp(
  [
    /^(?:(?<day>today|yesterday|\d{4}-\d\d-\d\d)(?:t|,? (?:at )?|$))?/,
    /(?:(?<clock>\d\d?(?::\d\d){0,2}(?:\.\d+)?) ?(?<half>[ap]m)?)?/,
    / ?(?<zone>z|(?:utc|gmt)?(?<sign>[+-])(?<hours>\d\d?)(?::?(?<minutes>\d\d))?(?: \S+)?|utc|gmt)?$/,
  ]
    .map(({ source }) => source)
    .join(""),
);

/** Both ends in milliseconds. An end such as `3pm` follows a start with a time of day, and is else today's. */
function parseRange(since, until) {
  const [from, to] = [since, until].map((text) => text && readMoment(text));
  const now = Date.now();
  const start = from ? from.on(now, from.on(now, 0) > now ? -1 : 0) : -Infinity;
  if (!to) return [start, Infinity];
  return [start, from?.hasClock ? to.on(start, to.on(start, 0) > start ? 0 : 1) : to.on(now, 0)];
}

/** `on(ms, days)` is that time, so many days after the day of `ms` unless it names its own day. */
function readMoment(text) {
  const words = text.trim().toLowerCase().replace(/\s+/g, " ").replace(DAY_LAST, "$2 $1");
  const [, amount, unit] = words.match(/^(\d+(?:\.\d+)?) ?(ms|s|m|min|h|d|w)$/) ?? [];
  if (unit) return { on: () => Date.now() - amount * LENGTH_MS[unit] };
  const { day, clock, half, zone, sign, hours = 0, minutes = 0 } = words.match(TYPED_MOMENT)?.groups ?? {};
  const [hour = 0, minute = 0, second = 0] = clock?.split(":").map(Number) ?? [];
  const isDate = /^\d/.test(day);
  const isClock = half ? hour >= 1 && hour <= 12 : hour < 24 && (!clock || clock.includes(":"));
  if (!(day || clock) || !isClock || minute > 59 || second >= 60 || (isDate && !isRealDate(day)))
    throw new Error(
      `'${text}' is not a time: write it like 2h, 3pm, 'yesterday 15:00' or 2026-05-01T09:00Z.`,
    );
  const time = [half ? (hour % 12) + 12 * (half === "pm") : hour, minute, 0, Math.round(second * 1000)];
  const eastMs = (sign === "-" ? -1 : 1) * (hours * 60 + Number(minutes)) * 60_000;
  const dayOf = (ms) => (zone ? new Date(ms + eastMs).toISOString() : momentText(ms)).slice(0, 10);
  const on = (ms, days) => {
    const [year, month, date] = (isDate ? day : dayOf(day ? Date.now() : ms)).split("-").map(Number);
    const parts = [year, month - 1, date + (day === "yesterday" ? -1 : day ? 0 : days), ...time];
    return zone ? Date.UTC(...parts) - eastMs : new Date(...parts).getTime();
  };
  return { on, hasClock: Boolean(clock) };
}

function isRealDate(day) {
  return new Date(day).toJSON()?.startsWith(day);
}
