// A run: its heading, and a tab for each way to look at it.

import { getEntry, ifOpen } from "../api.js";
import { h } from "../dom.js";
import { clip, cost, duration, gist, milliseconds, plural, tokens } from "../format.js";
import { inbox, liveRun } from "../live.js";
import { boardLink, card, empty, filtered, heading, idLink, paged, runLink, runState, state, tabs, time } from "../parts.js";
import { conversationHref, href } from "../route.js";
import { howToFinish, runActions } from "./actions.js";
import { callTable } from "./call.js";
import { cited } from "./cited.js";
import { compare } from "./compare.js";
import { entryTable } from "./entries.js";
import { graph } from "./graph.js";
import { rowKinds, rows } from "./rows.js";
import { spend } from "./spend.js";
import { changedFiles, filesNote, filesOf, staleCard, staleOf, staleState } from "./stale.js";
import { taskCard, taskTable } from "./task.js";
import { timeline } from "./timeline.js";

const list = (name, fields, draw) => (route, live) => {
  const [kept, switches] = filtered(route, [...live[name].values()], fields);
  const [shown, pager] = paged(route, kept);
  return [switches, card("", shown.length ? draw(shown, live) : empty(live[name].size ? `No ${name} match` : `This run has no ${name}`), pager)];
};

const views = [
  ["Graph", "", overview],
  ["Timeline", "timeline", timeline],
  ["Tasks", "tasks", list("tasks", ["role", "state"], taskTable)],
  ["Calls", "calls", list("calls", ["role", "state"], callTable)],
  ["Entries", "entries", list("entries", ["kind"], entryTable)],
  ["Spend", "spend", spend],
  ["Compare", "compare", compare],
  ["Rows", "rows", rows],
];

export async function runPage(route) {
  const live = await liveRun(route.id);
  const files = filesOf(live.run, changedFiles({ run: live.run.id }));
  live.run = { ...live.run, files, stale: await staleOf(live.run, files) };
  const { run } = live;
  const [, current, view] = views.find(([, tab]) => tab === route.tab) ?? views[0];
  const offered = views.filter(([, tab]) => tab !== "rows" || tab === current || rowKinds(live).length > 0);
  const asks = (await inbox()).filter((ask) => ask.run === run.id);
  const unknown = asks.filter((ask) => ask.may_have_run).length;
  const needsPerson = unknown > 0 || (asks.length > 0 && run.state !== "limit");
  return [
    heading([h("a", { href: "#/" }, "Runs"), boardLink(run.board), h("span", run.id)], clip(gist(live.entries.get(run.id)), 160),
      runState(run), staleState(run), `team ${run.team}`, run.scope && h("a", { href: conversationHref(run.board, run.scope) }, `scope ${run.scope}`),
      run.rerun_of && ["rerun of ", runLink(run.rerun_of)], run.replaced_by && ["replaced by ", runLink(run.replaced_by)],
      plural(run.tasks, "task"), run.saved && `${plural(run.saved.calls, "call")} reused`,
      run.usage.calls && plural(run.usage.calls, "call") + (run.saved ? " sent" : ""), run.usage.calls && plural(tokens(run.usage), "token"),
      run.usage.cost && `cost ${cost(run.usage.cost)}`, duration(milliseconds(run.worked)), ["started ", time(run.started)]),
    (needsPerson || (run.reason && run.state !== "done" && !run.lacks_agent)) && h("p.note.row", { class: unknown ? "waiting" : run.state, "data-key": "reason" },
      h("span", run.reason), unknown > 0 && h("b", `${plural(unknown, "tool call")} may have run`),
      needsPerson && h("a.push", { href: href(["inbox"], { run: run.id }) }, "Answer in the inbox")),
    howToFinish(run),
    filesNote(files),
    run.dropped && h("p.note", { "data-key": "dropped" }, "A correction or a retry retracted what people had written: ", run.dropped.map((id) => [idLink(id), " "])),
    h("div.toolbar", { "data-key": "toolbar" },
      tabs(offered.map(([label, tab]) => [label, href(["runs", run.id, tab]), tab === current, live[tab]?.size])), runActions(live)),
    h("div.stack", { "data-key": current }, await view(route, live)),
  ];
}

async function overview(route, live) {
  const task = live.tasks.get(route.query.task) ?? foremost(live);
  const [result, chosen] = await Promise.all([answer(route, live), task && taskCard(live, task, { reveal: Boolean(route.query.task && !route.query.cite) })]);
  return [staleCard(route, live.run.stale), graph(route, live, task), h("div.columns", result, chosen)];
}

/** foremost is the task to show until the reader chooses one. */
function foremost({ run, tasks, entries }) {
  const all = [...tasks.values()];
  const first = (...states) => all.find((task) => states.includes(task.state));
  return first("leased") ?? tasks.get(entries.get(run.result)?.task) ?? first("waiting", "failed", "escalated") ?? all.at(-1);
}

async function answer(route, { run, rules }) {
  if (run.result) {
    const result = await ifOpen(getEntry(run.result));
    if (!result) return card("Result", empty("The result is not open to this token", "It is visible only to some roles, or was retracted."));
    return card(["Result", run.stale && state("stale"), h("span.dim", `${result.kind} by ${result.author}`), h("span.push", idLink(result.id))],
      h("div.stack.answer", await cited(route, result)));
  }
  if (!rules.result) return card("Result", empty("This team names no result", "What it writes is under Entries."));
  return card("Result", run.open ? empty(`No ${rules.result} yet`, `${plural(run.open, "task")} to go.`) : empty(`No ${rules.result} was written`, run.reason));
}
