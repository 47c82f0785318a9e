// The list of boards, and one board with its entries, runs, conversations and stale results.

import { get, token } from "../api.js";
import { h } from "../dom.js";
import { number } from "../format.js";
import { card, empty, heading, itemLink, paged, table, tabs, time } from "../parts.js";
import { href } from "../route.js";
import { conversation } from "./conversation.js";
import { entryList } from "./entries.js";
import { runList } from "./runs.js";
import { staleList } from "./stale.js";

const views = [
  ["Entries", "", (route, board) => entryList(route, board.id), "entries"],
  ["Runs", "runs", (route, board) => runList(route, board.id), "runs"],
  ["Conversations", "conversation", conversation],
  ["Stale", "stale", (route, board) => staleList(route, board.id)],
];

export async function boardsPage(route) {
  const { items } = await get("boards");
  const counted = !token.scope; // The counts are those of all scopes.
  const [boards, pager] = paged(route, items.toSorted((a, b) => Date.parse(b.updated) - Date.parse(a.updated)));
  const list = table(boards, [
    ["Board", (board) => itemLink(href(["boards", board.id]), board.id), "wide"],
    ["Attached team", (board) => board.team],
    ["Entries", (board) => counted && number(board.entries), "figure"],
    ["Runs", (board) => counted && number(board.runs), "figure"],
    ["Updated", (board) => time(board.updated), "figure dim"],
  ]);
  const none = empty("No boards yet", "A board's first write creates it.", "coordinator import --board handbook docs");
  return [heading([], "Boards"), card("", items.length ? list : none, pager)];
}

export async function boardPage(route) {
  const board = await get(`boards/${encodeURIComponent(route.id)}`);
  const [, current, view] = views.find(([, tab]) => tab === route.tab) ?? views[0];
  return [
    heading([h("a", { href: href(["boards"]) }, "Boards")], board.id, board.team && `team ${board.team}`, time(board.updated) && ["updated ", time(board.updated)]),
    tabs(views.map(([label, tab, , count]) => [label, href(["boards", board.id, tab]), tab === current, board[count]])),
    h("div.stack", { "data-key": current }, await view(route, board)),
  ];
}
