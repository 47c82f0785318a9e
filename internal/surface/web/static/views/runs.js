// The list of runs, newest first.

import { get } from "../api.js";
import { h } from "../dom.js";
import { cost, duration, milliseconds, number, tokens } from "../format.js";
import { boardLink, card, cursorPager, empty, heading, itemLink, pageSize, runState, state, table, time } from "../parts.js";
import { conversationHref, href } from "../route.js";
import { changedFiles, filesOf, staleOf, staleState } from "./stale.js";

export const runsPage = async (route) => [heading([], "Runs"), await runList(route)];

export async function runList(route, board) {
  const query = { board, order: "newest", limit: pageSize, cursor: route.query.cursor };
  const { items, next } = await get("runs", query);
  if (!items.length) return card("", empty("No runs yet", "Start one, and it appears here.", 'coordinator run --docs docs "What is a lease?"'));
  const changed = changedFiles(query);
  const runs = await Promise.all(items.map(async (run) => {
    const files = filesOf(run, changed);
    return { ...run, files, stale: !run.replaced_by && (await staleOf(run, files)) };
  }));
  return card("", table(runs, [
    ["Run", (run) => h("span.id.dim", run.id)],
    ["State", (run) => [runState(run), " ", staleState(run), run.replaced_by && [" ", state("replaced")]]],
    ["Goal", (run) => itemLink(href(["runs", run.id]), run.goal || run.id), "wide"],
    ["Team", (run) => run.team],
    ["Board", (run) => !board && boardLink(run.board)],
    ["Scope", (run) => run.scope && h("a.line.short", { href: conversationHref(run.board, run.scope) }, run.scope)],
    ["Tasks", (run) => (run.open ? `${number(run.tasks - run.open)} of ` : "") + number(run.tasks), "figure"],
    ["Tokens", (run) => tokens(run.usage) > 0 && number(tokens(run.usage)), "figure"],
    ["Cost", (run) => cost(run.usage.cost), "figure"],
    ["Worked", (run) => duration(milliseconds(run.worked)), "figure"],
    ["Started", (run) => time(run.started), "figure dim"],
  ]), cursorPager(route, next));
}
