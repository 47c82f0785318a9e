// Numbers, times and names as a person reads them.

const whole = new Intl.NumberFormat("en");

export const number = (n) => whole.format(n ?? 0);
export const plural = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;
export const cost = (n) => (n ? n.toFixed(n < 0.001 ? 6 : n < 1 ? 4 : 2) : "");
export const tokens = (usage) => (usage?.prompt_tokens ?? 0) + (usage?.completion_tokens ?? 0) + (usage?.unreported_tokens ?? 0);
export const percent = (part, total) => `${((100 * part) / (total || 1)).toFixed(3)}%`;
export const sum = (items, of) => items.reduce((total, item) => total + (of(item) ?? 0), 0);
export const clip = (text, length) => (text.length > length ? `${text.slice(0, length).toWellFormed()}…` : text);

/** serial is the number in an id such as t9. */
export const serial = (id) => Number(id.slice(1));

/** milliseconds converts one of the API's durations, which are nanoseconds. */
export const milliseconds = (nanoseconds) => (nanoseconds ?? 0) / 1e6;

export function duration(ms) {
  const seconds = Math.round(ms / 1000);
  if (ms < 999.5) return `${Math.max(0, Math.round(ms))} ms`;
  if (seconds < 60) return `${Number((ms / 1000).toFixed(1))} s`;
  const [large, small, unit, subunit] =
    seconds < 3600 ? [seconds / 60, seconds % 60, "min", "s"] : [seconds / 3600, Math.floor(seconds / 60) % 60, "h", "min"];
  return `${Math.floor(large)} ${unit}${small ? ` ${small} ${subunit}` : ""}`;
}

/** took is how long a finished task or call lasted. */
export const took = ({ started, finished }) => (started && finished ? duration(Date.parse(finished) - Date.parse(started)) : "");

/** moment gives the time of day for today, and the date too for any other. */
export function moment(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(undefined, today ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" });
}

/** place is an entry's file and its lines, page or row, if it has them. */
export function place({ source, part, line, end_line: end, unit }) {
  const lead = unit ? ` ${unit}${end > line ? "s" : ""} ` : ":";
  return source && source + (part ? ` ${part}` : "") + (line ? lead + line : "") + (end > line ? `–${end}` : "");
}

/**
 * parseExactly is JSON.parse, except that a number which JavaScript would write otherwise stays as raw JSON, and so keeps
 * its digits. Only a writer's data has such numbers, since Go writes its own as JavaScript does.
 */
export const parseExactly = (text) =>
  JSON.parse(text, (_, value, { source }) => (typeof value === "number" && String(value) !== source ? JSON.rawJSON(source) : value));

/** typeOf is the JSON type of what parseExactly gave. */
export const typeOf = (value) => (JSON.isRawJSON(value) ? "number" : Array.isArray(value) ? "array" : value === null ? "null" : typeof value);

/** json spells out invisible characters, so that what a person approves is what they read. */
export const json = (data) =>
  JSON.stringify(data, null, 2).replace(/\p{Cf}/gu, (unseen) => `\\u{${unseen.codePointAt(0).toString(16)}}`);

export const notOpen = "(not open to this token, or gone)";

/** content is an entry's text and then its data. */
export const content = ({ text, data }) => [text, data !== undefined && json(data)].filter(Boolean).join("\n");

/** gist is enough of an entry for one line. */
export function gist(entry = { text: notOpen }) {
  const data = entry.data_start ? `${entry.data_start}…` : JSON.stringify(entry.data);
  return clip(entry.text || data || entry.title || (entry.replaced_by ? "(replaced)" : "(empty)"), 240);
}

/** named is the gist of an entry, after the file or row of a batch that it is for. */
export const named = (entry) => (entry?.item ? `${entry.item}: ${gist(entry)}` : gist(entry));
