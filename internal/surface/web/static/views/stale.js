// Results that rest on something which has changed since.

import { epoch, get, getEntry, getFresh, getStale, ifOpen, may, token } from "../api.js";
import { sideBySide } from "../diff.js";
import { h, redraw } from "../dom.js";
import { plural } from "../format.js";
import { card, cursorPager, empty, idLink, paged, runLink, state } from "../parts.js";

const size = 10;
const rereadFilesAfter = 10_000;
const comparisons = new Map(); // by query

/**
 * changedFiles lists the runs whose --each or --docs have changed, as far as is known. No event tells of that, and
 * reading files can take long. So it gives the last answer at once, and redraws the page when it has a newer one.
 */
export function changedFiles(query) {
  if (!may("admin") || token.board || token.scope) return { items: [] };
  const key = JSON.stringify(query);
  if (comparisons.get(key)?.epoch !== epoch) comparisons.set(key, { epoch, due: 0, page: { items: [], pending: true } });
  const known = comparisons.get(key);
  if (known.due <= Date.now()) {
    known.due = Infinity;
    getFresh("stale/files", query).catch((error) => ({ items: [], problem: error.message })).then((page) => {
      Object.assign(known, { page, due: Date.now() + rereadFilesAfter });
      redraw();
    });
  }
  return known.page;
}

/** filesOf is what a page of changedFiles says of one run. */
export const filesOf = (run, { items, problem }) => (run.replaced_by ? {} : (items.find((changes) => changes.run === run.id) ?? { problem }));

/** staleState marks a run whose result is stale, or may be. */
export const staleState = ({ stale, files }) => (stale ? state("stale") : files.unread_docs && state("maybe stale"));

/** filesNote says what to do about a run's changed files. The button Rerun does not read them. */
export function filesNote({ run, stale, unread_docs: unread, problem }) {
  const note = (name, ...text) => h("p.note", { "data-key": `${name} ${run}` }, text);
  return [
    stale && note("each", "The files of ", runLink(run), " have changed. To read them again: ", h("code", `coordinator rerun ${run}`)),
    unread && note("docs", `${plural(unread.length, "file")} of the documents of `, runLink(run), ` changed since they were read, such as ${unread[0]}. `,
      "To see what that puts in doubt: ", h("code", "coordinator stale --sync")),
    problem && note("problem", "The files ", run && ["of ", runLink(run), " "], `cannot be compared: ${problem}`),
  ];
}

/** staleOf lists what a run's result rests on that has changed, if anything. Each output of a team that names no result counts as one. */
export async function staleOf(run, files) {
  const onBoard = run.result ? (await ifOpen(getEntry(run.result)))?.stale : run.state === "done" && (await ifOpen(getStale(run.id)));
  const rows = [...(onBoard || []), ...(files.stale ?? [])];
  return rows.length ? rows : null;
}

function change(row, withResult) {
  const text = (title, body) => (row.title === row.new_title || !row.new ? body : `${title ?? ""}\n${body}`);
  return h("div.stack.tight", { "data-key": `${row.result || row.run} ${row.passage ?? row.place}` },
    h("p.row", withResult && h("span", runLink(row.run), row.result && [", result ", idLink(row.result)]),
      h("b.place.whole", row.place || `${row.kind} ${row.passage}`), state(row.state)),
    sideBySide([["Then ", idLink(row.passage)], text(row.title, row.old)],
      row.state === "retracted" ? ["Now it is gone"] : [["Now ", idLink(row.replaced_by)], text(row.new_title, row.new)]));
}

/** staleCard shows each thing that a result rested on beside what it is now. */
export function staleCard(route, rows) {
  if (!rows?.length) return null;
  const [shown, pager] = paged(route, rows, { parameter: "changes", size });
  const several = rows.some((row) => row.result !== rows[0].result);
  return h("div.changes", { "data-key": "stale" },
    card([state("stale"), h("span.dim", "What this rests on has changed since it was written.")], h("div.stack", shown.map((row) => change(row, several))), pager));
}

export async function staleList(route, board) {
  const { items, next } = await get("stale", { board, limit: size, cursor: route.query.cursor });
  const files = changedFiles({ board, order: "newest", limit: size });
  const rows = [...items, ...(route.query.cursor ? [] : files.items.flatMap((changes) => changes.stale?.slice(0, size) ?? []))];
  const none = files.pending ? empty("Comparing files…") : empty("No result is stale by what the boards hold", "To check every run and its files:", "coordinator stale");
  return [
    [...files.items, { problem: files.problem }].map(filesNote),
    card("", rows.length ? h("div.stack", rows.map((row) => change(row, true))) : none, cursorPager(route, next, ["First", "Next"])),
  ];
}
