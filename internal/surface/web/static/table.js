// A run's entries of one kind, or the result of a query, as a table: {columns, rows, notes}. A row is {id, cells}.

import { query } from "./api.js";
import { parseExactly, typeOf } from "./format.js";

const collator = new Intl.Collator(undefined, { numeric: true });
let last = {}; // the last table that was read

export const textOf = (cell) => (cell === null ? "" : typeof cell === "string" ? cell : JSON.stringify(cell));

/** readTable reads again only when the run's entries have changed. */
export function readTable(live, kind, sql) {
  if (last.version === live.version && last.kind === kind && last.sql === sql) return last.table;
  last = { version: live.version, kind, sql, table: sql ? readQuery(live, sql) : readKind(live, kind) };
  last.table.catch((error) => error.code !== "invalid" && (last = {}));
  return last.table;
}

async function readQuery({ run }, sql) {
  const { columns, rows, notes } = await query(run.id, sql);
  const at = columns.indexOf("id");
  return { columns, notes, rows: rows.map((cells) => ({ cells, id: /^e\d+$/.test(textOf(cells[at] ?? null)) ? cells[at] : null })) };
}

/** readKind gives each field of the data a column. It takes the data apart itself, since SQL would turn true into 1 and "5%" into 5. */
async function readKind({ run, entries }, kind) {
  if (![...entries.values()].some((entry) => entry.kind === kind && !entry.ended)) return { columns: [], rows: [] }; // SQL has no such table.
  const { rows } = await query(run.id, `select id, source, text, data from "${kind}"`);
  const fields = rows.map(([, , , data]) => fieldsOf(typeof data === "string" ? parseExactly(data) : data));
  const names = [...new Set(fields.flatMap((own) => [...own.keys()]))];
  return {
    columns: ["id", "source", ...names, "text"],
    rows: rows
      .map(([id, source, text], i) => ({ id, cells: [id, entries.get(id)?.item || source, ...names.map((name) => fields[i].get(name) ?? null), text] }))
      .sort((a, b) => collator.compare(textOf(a.cells[1]), textOf(b.cells[1]))), // by file and row, not by which finished first
  };
}

/** fieldsOf names each field as `export` does. */
function fieldsOf(data) {
  if (typeOf(data) !== "object") return new Map(data === null ? [] : [["data", data]]);
  const isTaken = (name) => ["id", "kind", "source", "text", "data"].includes(name);
  return new Map(Object.entries(data).map(([name, value]) => [isTaken(name) ? `data.${name}` : name, value]));
}

/** arrange filters and sorts the rows. Numbers come before text, and blanks last either way. */
export function arrange({ columns, rows }, { filter, column, sort, order }) {
  const fold = (text) => text.normalize().toLowerCase();
  const within = columns.indexOf(column);
  const matches = ({ cells }) => (within < 0 ? cells : [cells[within]]).some((cell) => fold(textOf(cell)).includes(fold(filter)));
  const kept = filter ? rows.filter(matches) : rows;
  const at = columns.indexOf(sort);
  if (at < 0) return kept;
  const rank = (cell) => ({ number: 0, null: 2 })[typeOf(cell)] ?? 1;
  const ascending = (a, b) => (rank(a) === 0 && textOf(a) - textOf(b)) || collator.compare(textOf(a), textOf(b));
  return kept.toSorted(({ cells: a }, { cells: b }) => rank(a[at]) - rank(b[at]) || (order === "desc" ? -1 : 1) * ascending(a[at], b[at]));
}
