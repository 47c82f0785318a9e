// The pieces that pages share.

import { h, svg } from "./dom.js";
import { moment, number, percent } from "./format.js";
import { amend, href, itemHref } from "./route.js";

/** pageSize bounds every list, whatever the size of the run. */
export const pageSize = 50;

export const state = (name) => h("span.state", { class: name }, name);

/** runState tells a run that is being worked from one that is only waiting to be. */
export const runState = (run) => state(run.lacks_agent ? "no agent" : run.state === "running" && run.behind ? "queued" : run.state);

/** time leaves out Go's zero time, which stands for one that the token may not know. */
export const time = (at) => at && !at.startsWith("0001") && h("time", { datetime: at, title: at }, moment(at));
export const idLink = (id) => id && h("a.id", { href: itemHref(id) }, id);
export const boardLink = (name) => h("a", { href: href(["boards", name]) }, name);
export const runLink = (id) => id && h("a", { href: href(["runs", id]) }, `run ${id}`);

/** itemName is the file or row of a batch that a task, a call or an entry is for. */
export const itemName = ({ item }) => item && h("span.place.whole", item);

/** itemLink is the link of a row, at which j and k stop. */
export const itemLink = (to, ...content) => h("a", { href: to, "data-item": true }, content);

export const heading = (crumbs, title, ...details) =>
  h("header.heading",
    crumbs.length > 0 && h("nav.crumbs", { "aria-label": "Breadcrumbs" }, crumbs),
    h("h1", title),
    h("div.row", details.filter(Boolean).map((detail) => h("span", detail))));

/** card is a titled box. The head is the title, or an array of the title and what stands beside it. */
export function card(head, ...content) {
  const [title, ...beside] = [head].flat();
  return h("section.card", title && h("header.row", h("h2", title), beside), content);
}

export const empty = (title, advice, command) =>
  h("div.empty", h("h2", title), advice && h("p", advice), command && h("pre.block", command));

/** facts lists the named values that are set. */
export const facts = (values) =>
  h("dl.facts", Object.entries(values).map(([name, value]) => (value || value === 0) && [h("dt", name), h("dd", value)]));

/** tabs takes [label, href, current, count] for each tab. */
export const tabs = (all) =>
  h("nav.tabs", { "aria-label": "Views" }, all.map(([label, to, current, count]) =>
    h("a", { href: to, "aria-current": current && "page" }, label, count > 0 && [" ", h("span.count", number(count))])));

/** table takes a [title, cell, class] for each column. A column with nothing in it is left out. */
export function table(rows, columns) {
  const filled = columns
    .filter(Boolean)
    .map(([title, cell, kind]) => ({ title, kind, cells: rows.map((row) => cell(row)) }))
    .filter(({ cells }) => cells.some(Boolean));
  return h("div.scroll", h("table",
    h("thead", h("tr", filled.map(({ title, kind }) => h("th", { scope: "col", class: kind }, title)))),
    h("tbody", rows.map((row, i) => h("tr", { "data-key": row.id }, filled.map(({ kind, cells }) => h("td", { class: kind }, cells[i])))))));
}

/** paged returns the rows on the page that the route's parameter names, and links to the pages beside it. */
export function paged(route, rows, { parameter = "page", size = pageSize } = {}) {
  const last = Math.max(Math.ceil(rows.length / size) - 1, 0);
  const page = Math.min(Math.max(parseInt(route.query[parameter]) || 0, 0), last);
  const shown = rows.slice(page * size, (page + 1) * size);
  const turn = (label, to) => h("a", { href: amend(route, { [parameter]: to }), "data-key": label }, label);
  return [shown, last > 0 && h("footer.row.pager", { "data-key": "pager" },
    `${number(page * size + 1)} to ${number(page * size + shown.length)} of ${number(rows.length)}`,
    h("span.push"), page > 0 && turn("Previous", page - 1), page < last && turn("Next", page + 1))];
}

/** cursorPager pages a list that the server sends a page at a time. */
export const cursorPager = (route, next, [first, further] = ["Newest", "Older"]) =>
  (next || route.query.cursor) && h("footer.row.pager", { "data-key": "pager" }, h("span.push"),
    route.query.cursor && h("a", { href: amend(route, { cursor: "" }), "data-key": "first" }, first),
    next && h("a", { href: amend(route, { cursor: next }), "data-key": "further" }, further));

/** filtered keeps the rows whose fields match the route's query, and offers each field's values as switches. One that is on stays, even with no rows. */
export function filtered(route, rows, fields) {
  const switches = fields.map((field) => {
    const groups = Map.groupBy(rows, (row) => row[field]);
    return [...new Set([...[...groups.keys()].slice(0, pageSize), route.query[field]])].filter(Boolean).map((value) => {
      const on = route.query[field] === value;
      return h("a.filter", { href: amend(route, { [field]: on ? "" : value, page: "" }), "aria-current": on && "true", "data-key": field + value },
        field === "state" ? state(value) : value, ` ${number(groups.get(value)?.length)}`);
    });
  });
  const kept = rows.filter((row) => fields.every((field) => !route.query[field] || route.query[field] === row[field]));
  return [kept, h("nav.row", { "aria-label": "Filters" }, switches)];
}

/** bar stacks [amount, class] parts against a total. */
export function bar(parts, total) {
  let before = 0;
  return svg("svg.bar.thin", { "aria-hidden": "true" }, parts.map(([amount, kind]) => {
    before += amount;
    return svg("rect", { class: kind, x: percent(before - amount, total), width: percent(amount, total), height: "100%" });
  }));
}

/** roleHue is the class that gives a role the same colour in every drawing of a run. */
export const roleHue = (rules, name) => `role${Math.max(rules.roles.findIndex((role) => role.name === name), 0) % 6}`;
