// A run's outputs of one kind as a table, to sort, filter, query and download.

import { getEntry, getSheet, ifOpen } from "../api.js";
import { h } from "../dom.js";
import { number, plural, typeOf } from "../format.js";
import { form, status, textBox } from "../forms.js";
import { card, empty, itemLink, paged, state } from "../parts.js";
import { amend, href } from "../route.js";
import { arrange, readTable, textOf } from "../table.js";
import { rowPanel } from "./row.js";

/** rowKinds are the kinds that make a table: what roles wrote for a batch's items, or with data. */
export function rowKinds({ entries }) {
  const isRow = (entry) => entry.task && !entry.system && (entry.item || entry.data !== undefined || entry.data_start);
  return [...new Set([...entries.values()].filter(isRow).map((entry) => entry.kind))];
}

export async function rows(route, live) {
  const kinds = rowKinds(live);
  const { kind = kinds[0], sql } = route.query;
  if (!kind) return card("", empty("This run has no rows", "They are what roles write for the items of a batch, or with data."));
  const all = await readTable(live, kind, sql).catch((error) => (error.code === "invalid" ? { problem: error.message } : Promise.reject(error)));
  const shown = all.rows && arrange(all, route.query);
  const ids = shown?.map((row) => row.id).filter(Boolean) ?? [];
  return [
    route.query.row && (await rowPanel(route, ids)),
    h("div.row", { "data-key": "tools" },
      !sql && kinds.length > 1 && kinds.map((own) =>
        h("a.filter", { href: href(["runs", live.run.id, "rows"], { kind: own }), "aria-current": own === kind && "true" }, own)),
      filterForm(route, all.columns ?? []), shown && downloadForm(`${live.run.id}-${sql ? "query" : kind}`, all.columns, shown)),
    queryForm(route, kind),
    unfinished(live, kind),
    all.notes?.map((note) => h("p.note", note)),
    shown ? await grid(route, live, all, shown) : card("", empty("That query cannot be made", all.problem)),
  ];
}

async function grid(route, { run, entries }, { columns, rows }, shown) {
  const { sort, order, filter } = route.query;
  const [page, pager] = paged(route, shown);
  const isStale = await Promise.all(page.map(async ({ id }) => run.stale && id && (await ifOpen(getEntry(id)))?.stale));
  const figures = columns.map((_, i) => page.some(({ cells }) => typeOf(cells[i]) === "number"));
  const head = (name, i) => {
    const direction = name === sort && (order === "desc" ? "descending" : "ascending");
    return h("th", { scope: "col", class: figures[i] && "figure", "aria-sort": direction },
      h("a", { href: amend(route, { sort: name, order: direction === "ascending" ? "desc" : "", page: "", row: "" }) }, name));
  };
  const line = ({ id, cells }, n) =>
    h("tr", { "data-key": id, "aria-current": id && id === route.query.row && "true" }, cells.map((cell, i) => {
      const text = h("span.line.cell", { class: columns[i] === "source" && "tail", title: textOf(cell) }, h("bdi", textOf(cell)));
      const opens = id && ["id", "source"].includes(columns[i]) && amend(route, { row: id });
      return h("td", { class: figures[i] && "figure" }, columns[i] === "id" && id
        ? [itemLink(opens, h("span.id", id)), entries.get(id)?.corrects && [" ", h("span.tag", "corrected")], isStale[n] && [" ", state("stale")]]
        : opens ? h("a", { href: opens, tabindex: -1 }, text) : text);
    }));
  return card([filter ? `${number(shown.length)} of ${plural(rows.length, "row")}` : plural(rows.length, "row"),
    filter && h("a", { href: amend(route, { filter: "", column: "", page: "" }) }, "Remove the filter")],
    !shown.length && empty(rows.length ? "No row matches" : "No rows"),
    shown.length > 0 && h("div.scroll", h("table.rows", h("thead", h("tr", columns.map(head))), h("tbody", page.map(line)))), pager);
}

/** unfinished says that the table lacks the rows of tasks that have not written theirs. */
function unfinished({ run, rules, tasks }, kind) {
  const roles = rules.roles.filter((role) => role.writes === kind || role.name === "post-items").map((role) => role.name);
  const states = Map.groupBy([...tasks.values()].filter((task) => task.state !== "done" && (task.item || roles.includes(task.role))), (task) => task.state);
  return states.size > 0 && h("p.note.row", { "data-key": "unfinished" }, "Rows may be missing, since not every task is done:",
    [...states].map(([name, { length }]) => h("a", { href: href(["runs", run.id, "tasks"], { state: name }) }, state(name), ` ${number(length)}`)));
}

function filterForm(route, columns) {
  const { filter, column } = route.query;
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = amend(route, { ...Object.fromEntries(new FormData(event.target)), page: "", row: "" });
  };
  return h("form.row.grow", { role: "search", onsubmit },
    h("input", { type: "search", name: "filter", value: filter, placeholder: "Rows that contain…", "aria-label": "Filter the rows" }),
    h("select", { name: "column", "aria-label": "Column" }, h("option", { value: "" }, "In any column"),
      columns.map((name) => h("option", { value: name, selected: name === column }, name))),
    h("button", "Filter"));
}

function queryForm(route, kind) {
  const all = `select * from "${kind}"`;
  const { sql = all } = route.query;
  const show = (text) => amend(route, { sql: text, sort: "", order: "", column: "", page: "", row: "" });
  const send = ({ fields }) => void (location.hash = show(fields.sql ?? sql));
  return form(`query ${route.id}`, { title: "The query", send, attributes: { class: "row query" } },
    textBox({ name: "sql", class: "id grow", spellcheck: "false", "aria-label": "SQL" }, sql),
    h("button", "Run the query"), route.query.sql && h("a", { href: show("") }, "Back to the rows"), status());
}

/** downloadForm saves all the rows that the table has after sorting and filtering. */
function downloadForm(name, columns, rows) {
  const send = async ({ choice }) => {
    const file = await getSheet(choice, { columns, rows: rows.map(({ cells }) => cells) }).catch(({ message }) => Promise.reject(new Error(message)));
    const link = h("a", { href: URL.createObjectURL(file), download: `${name}.${choice}` });
    link.click();
    setTimeout(URL.revokeObjectURL, 60_000, link.href);
  };
  return form("download", { title: "The download", send, attributes: { class: "row" } },
    h("span.dim", "Download"), h("button", { value: "csv" }, "CSV"), h("button", { value: "xlsx" }, "Excel"), status());
}
