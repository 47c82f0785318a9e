// One task: what woke it, what its model saw, and what it wrote or is writing.

import { get, getReceipt, ifOpen, may } from "../api.js";
import { h } from "../dom.js";
import { gist, named, number, plural, took } from "../format.js";
import { blockers, inbox, liveRun, replySoFar } from "../live.js";
import { boardLink, card, facts, heading, idLink, itemLink, itemName, paged, runLink, state, table, time } from "../parts.js";
import { href, itemHref } from "../route.js";
import { retryTask } from "./actions.js";
import { callTable } from "./call.js";
import { contextBar, fates, placementTable, removal } from "./context.js";
import { entryTable } from "./entries.js";

const mostListed = 5;

const callsOf = ({ calls }, task) => [...calls.values()].filter((call) => call.task === task.id);
const entryLine = (entry) => entry && h("span.line", idLink(entry.id), " ", entry.corrects && h("span.dim", `as corrected by ${entry.author}: `), named(entry));
const some = (items, draw) => items.length > 0 && [items.slice(0, mostListed).map(draw), items.length > mostListed && `and ${number(items.length - mostListed)} more`];

export async function taskPage(route) {
  const stored = await get(`tasks/${encodeURIComponent(route.id)}`);
  const live = await liveRun(stored.run);
  const task = live.tasks.get(stored.id) ?? stored;
  const [calls, moreCalls] = paged(route, callsOf(live, task), { parameter: "calls" });
  const [written, moreEntries] = paged(route, [...live.entries.values()].filter((entry) => entry.task === task.id));
  return [
    heading([boardLink(task.board), runLink(task.run)], `${task.role} ${task.id}${task.item ? `: ${task.item}` : ""}`, task.agent && `agent ${task.agent}`,
      task.started && ["started ", time(task.started)], h("a", { href: href(["runs", task.run], { task: task.id }) }, "Show in the graph")),
    await taskCard(live, task, { title: "Task" }),
    calls.length > 0 && card("Calls", callTable(calls), moreCalls),
    written.length > 0 && card("Entries and notes", entryTable(written), moreEntries),
  ];
}

export async function taskCard(live, task, { title = task.role, reveal }) {
  const calls = callsOf(live, task);
  const last = calls.findLast((call) => call.state === "sent" || call.purpose === "task") ?? calls.at(-1);
  const receipt = last && may("admin") && (await ifOpen(getReceipt(last.id)));
  const asks = (await inbox()).some((ask) => ask.id === task.id);
  const holders = task.state === "gathering" ? blockers(live, task) : [];
  return card([title, itemName(task), state(task.state), task.dismissed && h("span.tag", "dismissed"),
    h("span.dim", took(task)), h("span.push", { "data-reveal": reveal }, idLink(task.id))],
    h("div.stack",
      task.reason && h("p.note", { class: task.state, "data-key": "reason" }, task.reason),
      facts({
        "Woken by": entryLine(live.entries.get(task.entry)),
        "Waits for": some(holders, (other) => h("span.line", idLink(other.id), ` ${other.role} `, other.item)),
        Wrote: some(task.outputs ?? [], (id) => entryLine(live.entries.get(id))),
        Attempts: task.attempts > 1 && task.attempts,
        Calls: calls.length > 1 && some(calls, (call) => h("span.line", idLink(call.id), ` ${call.purpose} `, state(call.state), " ", h("span.dim", call.reason))),
      }),
      asks && h("p", h("a.button", { href: href(["inbox", task.id]) }, "Answer in the inbox")),
      retryTask(live, task),
      receipt?.pruned && h("p.dim", { "data-key": "pruned" }, "The prompt and reply of ", idLink(receipt.id), ` have been ${removal(receipt)}.`),
      receipt && !receipt.pruned && h("div.stack.tight", { "data-key": "context" },
        h("div.row", h("h3", "Context of ", idLink(receipt.id)), h("a.push", { href: itemHref(receipt.id) }, fates(receipt))),
        contextBar(receipt)),
      last && !receipt && h("p.dim", { "data-key": "closed" }, "This token may not see what the model was shown, or its reply."),
      receipt && last.state === "sent" && h("p.block.text.streaming", { "data-key": "reply" }, replySoFar(last.id))),
    receipt && last.state !== "sent" && (await evidence(receipt)));
}

/** evidence is the best of what a call's search found, on both sides of the budget. */
async function evidence({ included, omitted }) {
  const best = (placements, fate, most) =>
    (placements ?? []).filter((p) => p.layer === "sources").slice(0, most).map((p) => ({ ...p, fate: p.cut ? "cut" : fate }));
  const rows = [...best(included, "kept", 6), ...best(omitted, "left out", 3)];
  return rows.length > 0 && h("div.evidence", await placementTable(rows));
}

export const taskTable = (tasks, { entries }) =>
  table(tasks, [
    ["Task", (task) => h("span.id.dim", task.id)],
    ["State", (task) => state(task.state)],
    ["Role", (task) => task.role],
    ["Item", (task) => task.item && h("a", { href: itemHref(task.id), tabindex: -1 }, itemName(task))],
    ["Woken by", (task) => itemLink(itemHref(task.id), entries.has(task.entry) ? gist(entries.get(task.entry)) : task.entry), "wide"],
    ["Reason", (task) => task.reason && h("span.line.short", { title: task.reason }, task.reason), "dim"],
    ["Wrote", (task) => task.outputs && plural(task.outputs.length, "entry", "entries"), "figure"],
    ["Attempts", (task) => task.attempts > 1 && task.attempts, "figure"],
    ["Agent", (task) => task.agent && h("span.line.short", task.agent), "dim"],
    ["Took", took, "figure"],
  ]);
