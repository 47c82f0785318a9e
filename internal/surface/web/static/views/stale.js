// Results that rest on something which has changed since.

import { get, getEntry, getStale, ifOpen } from "../api.js";
import { sideBySide } from "../diff.js";
import { h } from "../dom.js";
import { card, cursorPager, empty, idLink, paged, runLink, state } from "../parts.js";

const size = 10;

/** staleOf lists what a run's result rests on that has changed, if anything. Each output of a team that names no result counts as one. */
export async function staleOf(run) {
  const rows = run.result ? (await ifOpen(getEntry(run.result)))?.stale : run.state === "done" && (await ifOpen(getStale(run.id)));
  return rows?.length ? rows : null;
}

function change(row, withResult) {
  const text = (title, body) => (row.title === row.new_title || !row.new ? body : `${title ?? ""}\n${body}`);
  return h("div.stack.tight", { "data-key": `${row.result} ${row.passage}` },
    h("p.row", withResult && h("span", runLink(row.run), ", result ", idLink(row.result)),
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
  const none = empty("No result is stale", "This goes by what the boards hold. For files that have changed since they were read, use:", "coordinator stale");
  return card("", items.length ? h("div.stack", items.map((row) => change(row, true))) : none, cursorPager(route, next, ["First", "Next"]));
}
