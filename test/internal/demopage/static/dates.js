// @ts-check
// Times as Slack writes them, in the reader's own zone.

const DAY_MS = 86_400_000;
const relative = new Intl.RelativeTimeFormat("en", { numeric: "auto" });

/** @param {string} seconds A Unix time, or a message's ts. */
export function toDate(seconds) {
  return new Date(Number(seconds) * 1000);
}

/** @param {Date} date */
export function clockTime(date) {
  return date.toLocaleTimeString([], { hour: "numeric", minute: "2-digit" });
}

/**
 * Says "today", "yesterday" or "tomorrow" if one of them fits.
 * @param {Date} date
 */
function nearDay(date) {
  const days = Math.round((new Date(date).setHours(0, 0, 0, 0) - new Date().setHours(0, 0, 0, 0)) / DAY_MS);
  return Math.abs(days) <= 1 ? relative.format(days, "day") : undefined;
}

/** @param {Date} date */
function ago(date) {
  const minutes = Math.trunc((date.getTime() - Date.now()) / 60_000);
  if (minutes === 0) return "just now";
  if (Math.abs(minutes) < 60) return relative.format(minutes, "minute");
  const hours = Math.trunc(minutes / 60);
  return Math.abs(hours) < 24 ? relative.format(hours, "hour") : relative.format(Math.trunc(hours / 24), "day");
}

/** @type {Map<string, (date: Date) => string>} */
const TOKENS = new Map([
  ["date_num", (date) => date.toLocaleDateString("sv")], // Swedish dates are year-month-day
  ["date", (date) => date.toLocaleDateString([], { dateStyle: "long" })],
  ["date_short", (date) => date.toLocaleDateString([], { dateStyle: "medium" })],
  ["date_long", (date) => date.toLocaleDateString([], { dateStyle: "full" })],
  ["time", clockTime],
  ["time_secs", (date) => date.toLocaleTimeString()],
  ["ago", ago],
]);

/**
 * Fills in date tokens such as {date_short_pretty} and {time}.
 * @param {Date} date
 * @param {string} template
 */
export function formatDate(date, template) {
  return template.replace(
    /\{(\w+?)(_pretty)?\}/g,
    (token, name, pretty) => (pretty && nearDay(date)) || (TOKENS.get(name)?.(date) ?? token),
  );
}
