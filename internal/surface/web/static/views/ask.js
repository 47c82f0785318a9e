// The things that wait for a person, each with its form. An ask that has been answered keeps its place and says what
// happened, so that nothing slides under the pointer and no draft leaves the screen.

import { get, getRun, ifOpen, may, post, removals, token, withItem } from "../api.js";
import { h, redraw } from "../dom.js";
import { allDrafts, draftOf, typedIn } from "../drafts.js";
import { dataFields } from "../fields.js";
import { json, notOpen, number, place } from "../format.js";
import { discardButton, field, form, status, textBox, wasSent } from "../forms.js";
import { guardNote } from "../guard.js";
import { card, facts, idLink, pageSize, runLink, runState, state, time } from "../parts.js";
import { href } from "../route.js";
import { finishAdvice, howToFinish } from "./actions.js";
import { draftCard } from "./draft.js";

const titles = { person: "needs your answer", approval: "asks to call a tool", escalation: "cannot go on", unknown: "has a call that may have run" };
const mostAnswered = 30;

/**
 * nameOf stays the same for as long as a task asks the same thing. Its token does not: that of a call changes when another
 * turn makes the call, and that of a person's role grows by one at its deadline.
 */
function nameOf({ id, tool, since, token, reason, writes, entry }) {
  const isOverdue = reason === "escalation" && writes;
  return `ask ${id} ${tool ? since : isOverdue ? token - 1 : token} ${entry.time}`;
}

let visit = null;
let listed = new Map(); // what this visit has shown, in order, by name: {ask, wanted, inputs}

/**
 * askList draws the asks that this visit has shown, and then as many of the offered ones as there is room for. Before them
 * come the drafts for asks that have gone, if the page is concerned with them.
 */
export async function askList(route, { all, offered, concerns, room }) {
  const now = `${route.visit} ${removals} ${token.name}`; // What has been erased must not stay.
  if (visit !== now) [visit, listed] = [now, new Map()];
  const open = new Map(all.map((ask) => [nameOf(ask), ask]));
  const isOpen = (name) => open.has(name) && !wasSent(name);
  for (const [name, item] of listed) item.ask = open.get(name) ?? item.ask;
  for (const ask of offered) {
    if (!listed.has(nameOf(ask)) && [...listed.keys()].filter(isOpen).length < room) listed.set(nameOf(ask), { ask, wanted: pageSize });
  }
  const answered = [...listed.keys()].filter((name) => !open.has(name) && !draftOf(name));
  answered.slice(0, -mostAnswered).forEach((name) => listed.delete(name));

  const left = [...allDrafts()].filter(([name, { about }]) => name.startsWith("ask ") && !open.has(name) && !listed.has(name) && concerns(about));
  const leftover = async ([name, { about }]) =>
    draftCard(name, [`Your draft for ${about.role}`, idLink(about.id), h("span.push", runLink(about.run))], await outcomeOf(about));
  return Promise.all([...left.map(leftover), ...[...listed].map(([name, item]) => askForm(name, item, isOpen(name)))]);
}

/** outcomeOf says what became of an ask, or with no token of the last thing that the task asked. */
export async function outcomeOf({ id, token }) {
  const found = await ifOpen(get(`inbox/${encodeURIComponent(id)}`, { token }));
  return found ? found.outcome : `task ${id} is gone, or not open to this token`;
}

/** choicesOf gives the label of an ask's text box, and a [label, choice] for each of its buttons. */
function choicesOf(ask) {
  if (ask.may_have_run) {
    return ["Find out whether it happened. Write its outcome if it did, or your reason not to run it",
      [["It happened; give its outcome", "answer"], !ask.stopped && ["Run it now, with this key", "approve"], ["Do not run it", "refuse"]]];
  }
  if (ask.tool) return ["If you refuse, the reason that the model is given", [["Approve", "approve"], ["Refuse", "refuse"]]];
  const dismiss = ask.reason === "escalation" && ["Dismiss", "refuse"];
  if (ask.writes) return [`Your ${ask.writes}`, [["Reply", "answer"], dismiss]];
  return ["Your answer, with which the role tries again, or which stands in its place", [["Reply", "answer"], ["Answer in its place", "as_result"], dismiss]];
}

async function askForm(name, item, isOpen) {
  const { ask } = item;
  const [label, choices] = choicesOf(ask);
  const schema = ask.schema ?? (!ask.tool && ask.output_schema);
  const data = schema && dataFields(name, schema);
  const send = async ({ fields, choice, key }) => {
    const approve = { approve: true, refuse: false }[choice];
    const hasData = data && (choice === "as_result" || (choice === "answer" && ask.writes) || Object.keys(fields).some((field) => field !== "text"));
    const reply = { token: ask.token, text: fields.text, data: hasData ? data.read(fields) : undefined, approve, as_result: choice === "as_result" };
    await post(`tasks/${ask.id}/reply`, reply, key);
    if (approve === undefined) return "Your reply was taken.";
    return approve ? `You approved this call of ${ask.tool}.` : ask.tool ? `You refused this call of ${ask.tool}.` : "You dismissed this.";
  };
  const subject = { "data-subject": isOpen && JSON.stringify([ask.token, ask.reason, ask.may_have_run, ask.stopped, ask.ran_before, ask.later?.at(-1).id]) };
  const isInUse = isOpen || Object.keys(typedIn(name)).length > 0 || document.activeElement.form?.dataset.draft === name;
  const buttons = choices.filter(Boolean).map(([text, value], i) => h("button", { value, class: !i && "primary", "data-key": value }, text));
  const about = { id: ask.id, token: ask.token, role: ask.role, run: ask.run, board: ask.board, scope: ask.entry.scope };
  const [inputs, ending] = await Promise.all([inputsOf(item, isOpen), !isOpen && endOf(name, ask)]);

  const attributes = { class: isOpen ? "ask" : "ask answered", "aria-label": `Reply to ${ask.id}` };
  return form(name, { title: `Your reply to ${ask.id}`, about, send, once: true, attributes }, card(headOf(ask, isOpen),
    h("div.stack",
      !ask.tool && h("p.text.large", ask.text),
      h("div.source.stack", { "data-key": "inputs" }, input(ask.entry), inputs),
      ask.later && h("div.source.later.stack.tight", { "data-key": "later" },
        h("p.dim", ask.more_later ? `Said since, of which these are the last ${ask.later.length}` : "Said since"),
        ask.later.map((entry) => h("p.text", idLink(entry.id), " ", entry.text))),
      ask.tool && h("div.stack.tight", { ...subject, "data-key": "call" }, callOf(ask)),
      h("fieldset.stack", { disabled: !isInUse },
        field(label, textBox({ name: "text", class: !ask.tool && "tall" })),
        data && [!ask.writes && h("p.dim", "To answer in its place, also give its data:"), data.nodes]),
      isOpen ? h("div.row.buttons", { ...(!ask.tool && subject), "data-key": "buttons" }, buttons,
        ask.deadline && h("span.dim", `Without a reply it ${ask.tool ? "is refused" : "escalates"} at ${new Date(ask.deadline).toLocaleString()}.`)) : ending.row,
      isOpen && guardNote(), status(), ending?.advice)));
}

function headOf(ask, isOpen) {
  const tone = !isOpen ? "cancelled" : ask.reason === "escalation" ? "escalated" : "waiting";
  return [
    h("span.state", { class: tone }, `${ask.role} ${isOpen ? titles[ask.may_have_run ? "unknown" : ask.reason] : "no longer waits"}`),
    h("a.id", { href: href(["inbox", ask.id]), "data-item": true }, ask.id), ask.item && h("b.place.whole", ask.item),
    h("span.push", runLink(ask.run)), h("span.dim", time(ask.since)),
  ];
}

const callOf = (ask) => [
  h("pre.block", h("b", ask.tool), " ", json(ask.arguments ?? {})),
  ask.ran_before && h("p.note.waiting", ask.ran_before_unconfirmed
    ? ["Another turn started this same call, in ", idLink(ask.ran_before), ". Its tool never confirmed that it took effect."]
    : ["Another turn has already made this same call, in ", idLink(ask.ran_before), "."]),
  ask.may_have_run && facts({ Why: ask.may_have_run, Key: h("code", ask.key), Task: ask.stopped && "cancelled, so your reply is only recorded" }),
];

/** endOf is what stands in the place of the buttons, and how the run goes on. */
async function endOf(name, ask) {
  const isOwn = wasSent(name);
  const draft = draftOf(name);
  const [outcome, run] = await Promise.all([!isOwn && outcomeOf(ask), may("read") && ifOpen(getRun(ask.run))]);
  const hasText = Object.keys(typedIn(name)).length > 0;
  return {
    row: h("div.row.ending", { "data-key": "ending" },
      outcome && outcome !== draft?.message && h("p.note.outcome.grow", outcome, hasText && !draft.state && ". What you typed was not sent."),
      run && h("span.row.push", runLink(run.id), runState(run)),
      hasText && draft.state !== "sending" && discardButton(name, "Discard the draft"),
      !hasText && draft?.state && draft.state !== "sending" && discardButton(name, "Close")),
    advice: run ? howToFinish(run) : isOwn && finishAdvice(ask.run, "The run goes on only if an agent is running."),
  };
}

const input = (entry) =>
  h("div.stack.tight", { "data-key": entry.id },
    h("p.dim", `${entry.kind} `, idLink(entry.id),
      [entry.item || place(entry), entry.title, entry.author && `by ${entry.author}`].filter(Boolean).map((text) => ` · ${text}`),
      entry.retracted && [" ", state("retracted")]),
    (entry.text || entry.data === undefined) && h("p.text", entry.text || notOpen),
    entry.data !== undefined && h("pre", json(entry.data)));

/** inputsOf shows as many inputs as the reader has asked for. They are kept with the item, since an answered ask has none. */
async function inputsOf(item, isOpen) {
  const { ask, wanted } = item;
  const ids = ask.inputs?.slice(0, wanted) ?? [];
  if (isOpen && ids.join() !== item.inputs?.map((entry) => entry.id).join()) {
    // After a conflict the ask or its inputs have just changed, so the page is about to be drawn again.
    item.inputs = await readInputs(ask, ids.length).catch((error) => (error.code === "conflict" ? item.inputs : Promise.reject(error)));
  }
  const { inputs = [] } = item;
  const onclick = () => ((item.wanted = inputs.length + pageSize), redraw());
  return [
    inputs.filter((entry) => entry.id !== ask.entry.id).map(input),
    inputs.length < ask.inputs?.length && h("p.row", { "data-key": "more" },
      h("b", `These are ${number(inputs.length)} of its ${number(ask.inputs.length)} inputs.`), isOpen && h("button", { type: "button", onclick }, "Show more")),
  ];
}

async function readInputs({ id }, count) {
  const inputs = [];
  for (let next = ""; inputs.length < count && next !== undefined; ) {
    const page = await get(`inbox/${id}/inputs`, { cursor: next, limit: pageSize });
    inputs.push(...page.items);
    next = page.next;
  }
  return Promise.all(inputs.slice(0, count).map(withItem));
}
