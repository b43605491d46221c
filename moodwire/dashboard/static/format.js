// Numbers and times, as people read them. Times are in the browser's zone, but whole days are those of UTC.
export const DAY = 86400;

export const number = (value) => Math.round(value).toLocaleString("en");
export const compact = new Intl.NumberFormat("en", { notation: "compact" }).format;
export const counted = (count, noun) => `${number(count)} ${noun}${Math.round(count) === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;
export const interval = ({ low, high }) => `${Math.round(100 * low)}–${percent(high)}`;
export const points = (change, digits = 0) => `${change < 0 ? "−" : "+"}${Math.abs(100 * change).toFixed(digits)}`;
export const megabytes = (bytes) => `${number(bytes / 2 ** 20)} MB`;
export const sum = (values) => values.reduce((total, value) => total + value, 0);

export function duration(seconds) {
  if (seconds < 1) return `${Math.round(1000 * seconds)} ms`;
  const [size, unit] = [[DAY, "day"], [3600, "hour"], [60, "minute"]].find(([size]) => Math.round((10 * seconds) / size) >= 20) ?? [1, "second"];
  return counted(seconds / size, unit);
}

const DATE = { day: "numeric", month: "short", year: "numeric" };
const CLOCK = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const formats = new Map();

// A date with no time of day is stored as midnight in UTC. In another zone, such posts would show on the wrong day.
let timeZone;
export const useUtc = (isUtc) => { timeZone = isUtc ? "UTC" : undefined; };
export const zoneName = () => format({}).resolvedOptions().timeZone.replaceAll("_", " ");
export const zoneOffset = (seconds) => (timeZone ? 0 : -60 * new Date(1000 * seconds).getTimezoneOffset());

function format(given) {
  const options = { timeZone, ...given };
  const key = JSON.stringify(options);
  if (!formats.has(key)) formats.set(key, new Intl.DateTimeFormat([], options));
  return formats.get(key);
}

export const moment = (seconds) => format({ ...DATE, ...CLOCK }).format(1000 * seconds);
export const postTime = (seconds) => (seconds % DAY ? moment(seconds) : format({ ...DATE, timeZone: "UTC" }).format(1000 * seconds));
export const isoTime = (seconds) => new Date(1000 * seconds).toISOString();

// `until` is excluded, and null for a span that goes on.
export function spanName({ since, until }) {
  if (until !== null && since % DAY === 0 && until % DAY === 0) {
    return `${format({ ...DATE, timeZone: "UTC" }).formatRange(1000 * since, 1000 * (until - 1))} (UTC)`;
  }
  const precise = format({ ...DATE, ...CLOCK, second: since % 60 || until % 60 ? "2-digit" : undefined });
  return until === null ? `${precise.format(1000 * since)} to now` : precise.formatRange(1000 * since, 1000 * until);
}

// An axis label, as a main line and the date or year that goes under it whenever that changes.
export function tickName(seconds, step) {
  const shown = (options) => format(options).format(1000 * seconds);
  if (step >= 360 * DAY) return [shown({ year: "numeric", timeZone: "UTC" }), ""];
  if (step >= DAY) {
    const day = step < 28 * DAY ? "numeric" : undefined;
    return [shown({ month: "short", day, timeZone: "UTC" }), shown({ year: "numeric", timeZone: "UTC" })];
  }
  return [shown({ ...CLOCK, second: seconds % 60 ? "2-digit" : undefined }), shown(DATE)];
}

// To and from the value of a datetime-local field.
export const fieldTime = (seconds) => isoTime(seconds + zoneOffset(seconds)).slice(0, 16);
export const fieldSeconds = (value) => Date.parse(timeZone ? `${value}Z` : value) / 1000;
