// The list of boards, and one board with its entries and runs.

import { get, getToken } from "../api.js";
import { h } from "../dom.js";
import { number } from "../format.js";
import { card, empty, heading, itemLink, paged, table, tabs, time } from "../parts.js";
import { href } from "../route.js";
import { entryList } from "./entries.js";
import { runList } from "./runs.js";

export async function boardsPage(route) {
  const { items } = await get("boards");
  const counted = !(await getToken())?.scope; // The counts are those of all scopes.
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
  const onRuns = route.tab === "runs";
  return [
    heading([h("a", { href: href(["boards"]) }, "Boards")], board.id, board.team && `team ${board.team}`, ["updated ", time(board.updated)]),
    tabs([
      ["Entries", href(["boards", board.id]), !onRuns, board.entries],
      ["Runs", href(["boards", board.id, "runs"]), onRuns, board.runs],
    ]),
    await (onRuns ? runList : entryList)(route, board.id),
  ];
}
