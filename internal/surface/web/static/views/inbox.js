// What waits for a person, who answers, approves or refuses it here.

import { getEntryOrStub, getInbox, post } from "../api.js";
import { h } from "../dom.js";
import { clip, gist, json, notOpen, parseExactly } from "../format.js";
import { dismissed, inbox } from "../live.js";
import { card, empty, facts, heading, idLink, paged, runLink, time } from "../parts.js";
import { href } from "../route.js";

const titles = { person: "needs your answer", approval: "asks to call a tool", escalation: "cannot go on", unknown: "has a call that may have run" };
const mostInputs = 10;

export async function inboxPage(route) {
  await getInbox(); // A token that may not reply is told so, and not that nothing waits.
  const all = await inbox();
  const wanted = all.filter((ask) => (!route.id || ask.id === route.id) && (!route.query.run || ask.run === route.query.run));
  const [asks, pager] = paged(route, wanted, { size: 10 });
  const none = route.id
    ? empty(`Task ${route.id} asks nothing now`, ["If it did, it has had its answer. See ", h("a", { href: href(["tasks", route.id]) }, "the task"), "."])
    : empty("Nothing waits for you", "Questions for a person, tools that need approval, calls whose outcome is unknown and escalations arrive here.");
  return [
    heading(route.id || route.query.run ? [h("a", { href: href(["inbox"]) }, "Inbox")] : [], route.id || (route.query.run ? `Run ${route.query.run}` : "Inbox")),
    h("div.stack.inbox", asks.length ? await Promise.all(asks.map(askForm)) : card("", none), pager),
  ];
}

// What is being sent, or why it was refused, by ask. A live update must not wipe either.
const sending = new Set();
const problems = new Map();

/** formOf gives the label of an ask's text box, and its buttons. A button with no value sends the text as the answer. */
function formOf(ask) {
  const button = (label, value) => h("button", { value, formnovalidate: true, "data-key": value }, label);
  if (ask.may_have_run) {
    return ["Find out whether it happened. Write its outcome if it did, or your reason not to run it",
      [h("button.primary", "It happened; give its outcome"), !ask.stopped && button("Run it now, with this key", "approve"), button("Do not run it", "refuse")]];
  }
  if (ask.tool) {
    return ["If you refuse, the reason that the model is given", [h("button.primary", { value: "approve" }, "Approve"), button("Refuse", "refuse")]];
  }
  if (ask.writes) return [`Your ${ask.writes}`, h("button.primary", "Reply")];
  return ["Your answer, with which the role tries again, or which stands in its place",
    [h("button.primary", "Reply"), h("button", { value: "as_result", "data-key": "as_result" }, "Answer in its place"), button("Dismiss", "refuse")]];
}

async function askForm(ask) {
  const key = `${ask.id}.${ask.token}`;
  const onlyChoice = ask.tool && !ask.may_have_run;
  const inputs = await Promise.all((ask.inputs ?? []).filter((id) => id !== ask.entry.id).slice(0, mostInputs).map(getEntryOrStub));
  const [label, buttons] = formOf(ask);
  const onsubmit = (event) => {
    event.preventDefault();
    send(ask, key, event.target, event.submitter.value);
  };
  return h("form", { "data-key": key, onsubmit, "aria-label": `Reply to ${ask.id}` }, card(
    [h("span.state", { class: ask.reason === "escalation" ? "escalated" : "waiting" }, `${ask.role} ${titles[ask.may_have_run ? "unknown" : ask.reason]}`),
      h("a.id", { href: href(["inbox", ask.id]), "data-item": true }, ask.id), h("span.push", runLink(ask.run)), h("span.dim", time(ask.since))],
    h("div.stack",
      ask.tool ? h("pre.block", h("b", ask.tool), " ", json(ask.arguments ?? {})) : h("p.text.large", ask.text),
      ask.ran_before && h("p.note.waiting", ask.ran_before_unconfirmed
        ? ["Another turn started this same call, in ", idLink(ask.ran_before), ". Its tool never confirmed that it took effect."]
        : ["Another turn has already made this same call, in ", idLink(ask.ran_before), "."]),
      ask.may_have_run && facts({
        Why: ask.may_have_run,
        Key: h("code", ask.key),
        Task: ask.stopped && "cancelled, so your reply is only recorded",
      }),
      h("div.source.stack.tight",
        h("p.dim", `${ask.entry.kind} `, idLink(ask.entry.id), ask.entry.author && ` by ${ask.entry.author}`),
        h("p.text", ask.entry.text || ask.entry.data !== undefined ? clip(ask.entry.text, 5000) : notOpen),
        ask.entry.data !== undefined && h("pre", clip(json(ask.entry.data), 5000)),
        inputs.map((entry) => h("p.line.dim", `${entry.kind} `, idLink(entry.id), " ", gist(entry)))),
      ask.later && h("div.source.later.stack.tight",
        h("p.dim", ask.more_later ? `Said since, of which these are the last ${ask.later.length}` : "Said since"),
        ask.later.map((entry) => h("p.text", idLink(entry.id), " ", entry.text))),
      ask.deadline && h("p.dim", `Without a reply it ${ask.tool ? "is refused" : "escalates"} at ${new Date(ask.deadline).toLocaleString()}.`),
      h("label.stack.tight", h("span.dim", label), h("textarea", { name: "text", rows: onlyChoice ? 1 : 3, required: !onlyChoice && !ask.schema })),
      ask.schema && h("label.stack.tight", h("span.dim", "Its data, as JSON that fits ", h("code", JSON.stringify(ask.schema))),
        h("textarea.id", { name: "data", rows: 3, required: true, spellcheck: "false" })),
      h("p.note.failed", { role: "alert" }, problems.get(key)),
      h("div.row", { onclick: singleClicks }, buttons))));
}

/** singleClicks drops the second half of a double click, by when the next ask may have moved under the pointer. */
function singleClicks(event) {
  if (event.detail > 1) event.preventDefault();
}

async function send(ask, key, form, choice) {
  if (sending.has(key)) return;
  sending.add(key);
  const { text, data } = Object.fromEntries(new FormData(form));
  try {
    const approve = { approve: true, refuse: false }[choice];
    await post(`tasks/${ask.id}/reply`, { token: ask.token, text, approve, as_result: choice === "as_result" || undefined, data: data ? parseExactly(data) : undefined });
    problems.delete(key);
    if (ask.reason === "escalation" && approve === false) dismissed();
  } catch (error) {
    problems.set(key, error instanceof SyntaxError ? `The data is not valid JSON: ${error.message}` : error.message);
    form.querySelector("[role=alert]").textContent = problems.get(key);
    sending.delete(key);
  }
}
