// A scope as a conversation: what was said and done, what waits for a person, the timers, and a box to post in.

import { get, getEntry, getRules, getRun, ifOpen, may, post, token } from "../api.js";
import { h } from "../dom.js";
import { content, gist, json, plural, serial } from "../format.js";
import { form, status, textBox } from "../forms.js";
import { inbox } from "../live.js";
import { card, cursorPager, empty, idLink, itemLink, runLink, runState, state, table, time } from "../parts.js";
import { conversationHref } from "../route.js";
import { howToFinish } from "./actions.js";
import { askList } from "./ask.js";
import { cited } from "./cited.js";

const mostEntries = 100;
const mostInTurn = 1000;
const clip = 20_000; // characters of one entry
const recentRuns = 200;

/** isSaid leaves out documents, and the summaries and checks that Chilpan makes for its own use. */
const isSaid = ({ kind, system, task }) => (system ? !["episode", "digest", "verdict"].includes(kind) : kind !== "passage" || task);

export async function conversation(route, board) {
  const scope = route.query.scope || token.scope;
  if (!scope) return scopeList(board);
  const query = { board: board.id, scope, order: "newest", limit: mostEntries, cursor: route.query.cursor };
  const [entries, runs, timers, rules, all] = await Promise.all([
    get("entries", { ...query, clip }), get("runs", query), get("timers", { board: board.id, scope }), board.rules && getRules(board.rules), inbox(),
  ]);
  const runsById = new Map(runs.items.map((run) => [run.id, run]));
  const concerns = (ask) => runsById.has(ask.run) || (ask.board === board.id && (ask.scope ?? ask.entry?.scope) === scope);
  const offered = all.filter(concerns);
  const turns = Map.groupBy(entries.items.filter(isSaid).reverse(), (entry) => entry.run ?? entry.id);
  const drawTurn = async ([id, own]) => {
    if (!own[0].run) return turn(route, id, own);
    const mayBeSplit = route.query.cursor || (entries.next && own[0].id !== id); // between this page and another
    const whole = mayBeSplit ? (await get("entries", { run: id, scope, clip, limit: mostInTurn })).items.filter(isSaid) : own;
    return turn(route, id, whole, runsById.get(id) ?? (await ifOpen(getRun(id))));
  };
  const [said, asks] = await Promise.all([
    Promise.all([...turns].sort(([a], [b]) => serial(a) - serial(b)).map(drawTurn)),
    askList(route, { all, offered, concerns, room: 10 }),
  ]);
  return h("div.columns.conversation", { "data-key": scope },
    card([scope, !token.scope && h("a.push", { href: conversationHref(board.id) }, "All scopes")],
      cursorPager(route, entries.next),
      said.length ? h("div.scroll.transcript", h("ol.stack.turns", said)) : empty("Nothing has been said"),
      may("post") && !route.query.cursor && h("footer", { "data-key": "post" }, postBox(board, scope, rules))),
    h("div.stack.beside", asks, timerCard(timers.items)));
}

async function turn(route, id, entries, run) {
  const isRunsReason = (entry) => entry.kind === "notice" && run?.reason.startsWith(`task ${entry.task} `); // It is given below.
  const resultKind = entries.find((entry) => entry.id === run?.result)?.kind;
  return h("li.stack.tight", { "data-key": id },
    await Promise.all(entries.filter((entry) => !isRunsReason(entry)).map((entry) => (entry.system ? step(entry) : message(route, entry, run, resultKind)))),
    run && h("p.row.dim", { "data-key": "run" }, runLink(id), runState(run), run.state !== "done" && !run.lacks_agent && h("span", run.reason)),
    run && howToFinish(run));
}

async function message(route, entry, run, resultKind) {
  const isResult = entry.id === run?.result;
  const whole = isResult ? ((await ifOpen(getEntry(entry.id))) ?? entry) : entry; // It says whether it is stale.
  const head = [h("b", entry.author), h("span.tag", entry.kind), idLink(entry.id), whole.stale && state("stale"), h("span.push", time(entry.time))];
  if (entry.task && resultKind && entry.kind !== resultKind) {
    return h("details.step", { "data-key": entry.id },
      h("summary.line", `${entry.author} wrote ${entry.kind}: ${gist(entry)}`), h("p.text", content(entry), " ", idLink(entry.id)));
  }
  return h("div.message.stack.tight", { class: entry.task ? "answer" : "posted", "data-key": entry.id },
    h("p.row.dim", head), isResult ? await cited(route, whole) : h("p.text.large", content(entry), whole.clipped && " …"));
}

const oneLine = (data = {}) => json(data).replace(/\n\s*/g, " ");

/** step is a request for approval, a tool's call or result, a decision, or a notice. */
function step(entry) {
  const { kind, author, data, text, title, tags = [] } = entry;
  const flags = tags.slice(1).filter((tag) => tag !== "repeatable").map((tag) => [" ", h("span.tag", tag.replace("_", " "))]);
  const [label, body] = {
    approval: data?.may_have_run
      ? [`The call of ${data.tool} may have run, so a person was asked`, `${oneLine(data.arguments)}\n${data.may_have_run}`]
      : [`${author} asked to call ${data?.tool ?? "a tool"}`, data && oneLine(data.arguments)],
    tool_call: [`${author} called ${text}`, entry.data_start ? `${entry.data_start}…` : oneLine(data)],
    tool_result: [tags.includes("reported") ? `${author} gave the outcome` : "The result", content(entry)],
    decision: [author === "coordinator" ? `The call of ${title} was not made` : `${author} ${data?.approved ? "approved" : "refused"} the call of ${title}`, text],
  }[kind] ?? [`${kind} from ${author}`, content(entry)];
  return h("div.step.stack.tight", { class: kind, "data-key": entry.id },
    h("p", h("b", label), " ", idLink(entry.id), kind.startsWith("tool_") && flags), body && h("pre", body));
}

/** startingKinds are those that wake a role of the team, and that neither a role nor a timer writes. */
function startingKinds({ roles = [], timers = [] } = {}) {
  const written = [...roles.map((role) => role.writes), ...timers.map((timer) => timer.post.kind), "item"];
  const kinds = [...new Set(roles.flatMap((role) => role.when))].filter((kind) => !written.includes(kind));
  return kinds.length ? kinds : ["goal"];
}

function postBox(board, scope, rules) {
  const kinds = startingKinds(rules);
  const send = async ({ fields, key }) => {
    const { run } = await post("entries", { board: board.id, scope, kind: fields.kind ?? kinds[0], text: fields.text }, key);
    document.querySelector(".transcript")?.scrollTo(0, 0); // which is its end
    return run ? "" : "It was posted, and started no run.";
  };
  const leftOver = (sent, { text = "" }) => {
    const next = text.startsWith(sent.text) ? text.slice(sent.text.length) : text;
    return next ? { text: next } : {};
  };
  const onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    event.target.form.requestSubmit();
  };
  return form(`post ${board.id} ${scope}`, { title: `Your message in ${scope}`, send, leftOver, attributes: { class: "stack tight post" } },
    !rules && h("p.note", "No team is attached to this board, so a message starts no run. Attach one with ",
      h("code", `coordinator attach --board ${board.id} --team FILE`), "."),
    h("div.row",
      textBox({ name: "text", class: "grow", required: true, onkeydown, placeholder: `Write as ${token.name || "user"}`, "aria-label": "Message" }),
      kinds.length > 1 && h("select", { name: "kind", "aria-label": "Kind" }, kinds.map((kind) => h("option", kind))),
      h("button.primary", "Post")),
    status());
}

const timerCard = (timers) =>
  h("div", { "data-key": "timers" }, card("Timers", timers.length ? table(timers, [
    ["Timer", (timer) => timer.name, "wide"], ["Armed by", (timer) => idLink(timer.since)], ["Fires", (timer) => time(timer.due), "figure"],
  ]) : h("p.stack.dim", "None is armed in this scope.")));

async function scopeList(board) {
  const { items, next } = await get("runs", { board: board.id, order: "newest", limit: recentRuns });
  const scopes = [...Map.groupBy(items.filter((run) => run.scope), (run) => run.scope)].map(([id, runs]) => ({ id, run: runs[0] }));
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = conversationHref(board.id, new FormData(event.target).get("scope").trim());
  };
  return [
    h("form.row", { onsubmit },
      h("input", { type: "search", name: "scope", required: true, placeholder: "A scope, old or new, such as a customer's name", "aria-label": "Scope" }),
      h("button", "Open")),
    card(next ? `The scopes of the last ${plural(recentRuns, "run")}` : "", scopes.length ? table(scopes, [
      ["Scope", ({ id }) => itemLink(conversationHref(board.id, id), h("span.line.short", id))],
      ["State", ({ run }) => runState(run)],
      ["Last message", ({ run }) => run.goal, "wide"],
      ["At", ({ run }) => time(run.started), "figure dim"],
    ]) : empty("No run here has a scope", "Name one above to start a conversation in it.")),
  ];
}
