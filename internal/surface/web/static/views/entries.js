// A board's entries: the newest, or the best for a search.

import { get, withItem } from "../api.js";
import { h } from "../dom.js";
import { gist, place } from "../format.js";
import { card, cursorPager, empty, itemLink, itemName, pageSize, state, table, time } from "../parts.js";
import { amend, itemHref } from "../route.js";

export async function entryList(route, board) {
  const { q, kind, history, cursor } = route.query;
  const common = { board, kind, clip: 240, limit: pageSize, cursor };
  const form = searchForm(route);
  try {
    const { items, next } = await (q ? get("search", { ...common, q }) : get("entries", { ...common, history, order: "newest" }));
    const none = empty("No entries match", q ? "Search finds current entries by their words. Try others." : "Try another kind, or include history.");
    const entries = await Promise.all(items.map(withItem));
    return [form, card("", !items.length ? none : q ? h("ol.hits", entries.map(hit)) : entryTable(entries), cursorPager(route, next, q && ["Best", "Next"]))];
  } catch (error) {
    if (error.code !== "invalid") throw error;
    return [form, card("", empty("That search cannot be made", error.message))]; // The form stays, to be put right.
  }
}

const hit = (entry) =>
  h("li.stack.tight", { "data-key": entry.id },
    h("p.row", itemLink(itemHref(entry.id), h("b.place.whole", place(entry) || entry.item || `${entry.kind} ${entry.id}`)), entry.title && h("span.title", entry.title),
      h("span.row.push.dim", entry.scope && !entry.item && h("span.line.short", entry.scope),
        h("span.tag", entry.kind), h("span.id", entry.id), h("span", { title: entry.signal }, entry.score.toFixed(2)))),
    h("p.match", entry.match.map((text, i) => (i % 2 ? h("mark", text) : text))));

function searchForm(route) {
  const { q, kind, history } = route.query;
  const onsubmit = (event) => {
    event.preventDefault();
    const fields = new FormData(event.target);
    location.hash = amend(route, { q: fields.get("q").trim(), kind: fields.get("kind").trim(), cursor: "" });
  };
  return h("form.row", { role: "search", onsubmit },
    h("input", { type: "search", name: "q", value: q, placeholder: "Search this board", "aria-label": "Search this board" }),
    h("input", { name: "kind", value: kind, size: 12, placeholder: "Any kind", "aria-label": "Kind" }),
    h("button", "Search"),
    !q && h("a.filter", { href: amend(route, { history: history ? "" : "true", cursor: "" }), "aria-current": history && "true" }, "Include history"));
}

/** standing says that an entry is no longer current. */
export const standing = (entry) => (entry.retracted ? state("retracted") : entry.replaced_by && state("replaced"));

export const entryTable = (entries) =>
  table(entries, [
    ["Entry", (entry) => h("span.id.dim", entry.id)],
    ["Kind", (entry) => [h("span.tag", entry.kind), entry.pinned && [" ", h("span.tag", "pinned")]]],
    ["Item", itemName],
    ["Text", (entry) => itemLink(itemHref(entry.id), gist(entry)), "wide"],
    ["Standing", standing],
    ["From", (entry) => (entry.source ? !entry.item && h("span.place.whole", place(entry)) : entry.author && h("span.line.short", entry.author)), "dim"],
    ["Key", (entry) => entry.key && !entry.source && h("span.line.short", `${entry.key} v${entry.version}`), "dim"],
    ["Scope", (entry) => entry.scope && !entry.item && h("span.line.short", entry.scope), "dim"],
    ["Written", (entry) => time(entry.time), "figure dim"],
  ]);
