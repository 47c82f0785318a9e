// A board's entries: the newest, or the best for a search.

import { get } from "../api.js";
import { h } from "../dom.js";
import { gist, place } from "../format.js";
import { card, empty, itemLink, older, pageSize, state, table, time } from "../parts.js";
import { amend, itemHref } from "../route.js";

export async function entryList(route, board) {
  const { q, kind, history, cursor } = route.query;
  const common = { board, kind, clip: 240, limit: pageSize };
  const form = searchForm(route);
  try {
    const { items, next } = await (q ? get("search", { ...common, q }) : get("entries", { ...common, history, cursor, order: "newest" }));
    const none = empty("No entries match", q ? "Search finds current entries by their words. Try others." : "Try another kind, or include history.");
    return [form, card("", items.length ? entryTable(items) : none, older(route, next))];
  } catch (error) {
    if (error.code !== "invalid") throw error;
    return [form, card("", empty("That search cannot be made", error.message))]; // The form stays, to be put right.
  }
}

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
    ["Score", (entry) => entry.score && h("span", { title: entry.signal }, entry.score.toFixed(2)), "figure"],
    ["Kind", (entry) => [h("span.tag", entry.kind), entry.pinned && [" ", h("span.tag", "pinned")]]],
    ["Text", (entry) => itemLink(itemHref(entry.id), gist(entry)), "wide"],
    ["Standing", standing],
    ["From", (entry) => h("span.line.short", place(entry) || entry.author), "dim"],
    ["Key", (entry) => entry.key && !entry.source && h("span.line.short", `${entry.key} v${entry.version}`), "dim"],
    ["Scope", (entry) => entry.scope && h("span.line.short", entry.scope), "dim"],
    ["Written", (entry) => time(entry.time), "figure dim"],
  ]);
