// One call: the exact prompt and reply, and what was kept, cut and left out.

import { get, getEntryOrStub, getReceipt, getRules, getRun, ifOpen, itemAbove } from "../api.js";
import { h } from "../dom.js";
import { cost, number, place, plural, tokens, took } from "../format.js";
import { replySoFar } from "../live.js";
import { bar, boardLink, card, empty, heading, idLink, itemLink, itemName, paged, runLink, state, table, time } from "../parts.js";
import { amend, itemHref } from "../route.js";
import { contextBar, fates, placementTable, removal } from "./context.js";
import { entryTable } from "./entries.js";

const mostPieces = 500;

export async function callPage(route) {
  const receipt = await getReceipt(route.id);
  const { usage } = receipt;
  const [run, task] = await Promise.all([receipt.run && ifOpen(getRun(receipt.run)), receipt.task && ifOpen(get(`tasks/${receipt.task}`))]);
  const [rules, item] = await Promise.all([run && getRules(run.rules), task && getEntryOrStub(task.entry).then(itemAbove)]);
  const boards = [...new Set([receipt.board, ...(rules?.reads ?? [])])];
  return [
    heading([boardLink(receipt.board), runLink(receipt.run), receipt.task && h("a", { href: itemHref(receipt.task) }, `${receipt.role} ${receipt.task}`)],
      `call ${receipt.id}${item ? `: ${place(item)}` : ""}`, state(receipt.state), `purpose ${receipt.purpose}`, `model ${receipt.model}`, took(receipt),
      usage.cost && `cost ${cost(usage.cost)}`,
      h("span.boards", "read ", boards.map((name, i) => [i > 0 && ", ", boardLink(name)]), !receipt.pruned && ` at seq ${receipt.seq}`), time(receipt.started)),
    receipt.reuses && h("p.note.ready", "Reuses call ", idLink(receipt.reuses), `: nothing was sent or charged, which saved ${plural(tokens(receipt.saved), "token")}.`),
    usage.unreported_tokens && h("p.note", `The server reported ${plural(tokens(usage) - usage.unreported_tokens, "token")}, which cannot be right, `,
      `so the call is charged the ${number(tokens(usage))} that it reserved.`),
    [receipt.reason, ...(receipt.notes ?? [])].map((note) => note && h("p.note", note)),
    await (receipt.pruned ? remains : wholeReceipt)(route, receipt),
  ];
}

/** remains is the little that is left of a receipt that has been pruned or erased. */
async function remains(route, receipt) {
  const [ids, pager] = paged(route, receipt.ids ?? []);
  return [
    card("", empty(`Its receipt has been ${removal(receipt)}`,
      `The prompt, the reply and what was left out are no longer stored. It was charged ${plural(tokens(receipt.usage), "token")}.`)),
    ids.length > 0 && card("Sources that it was shown", entryTable(await Promise.all(ids.map(getEntryOrStub))), pager),
  ];
}

async function wholeReceipt(route, receipt) {
  const { layer } = route.query;
  const { usage } = receipt;
  const counts = `${number(receipt.tokens)} prompt tokens by our count` +
    (usage.prompt_tokens && !usage.unreported_tokens ? `, ${number(usage.prompt_tokens)} charged` : "") +
    (usage.cached_tokens ? `, ${number(usage.cached_tokens)} from the cache` : "") +
    (usage.cache_write_tokens ? `, ${number(usage.cache_write_tokens)} written to the cache` : "");
  const [kept, leftOut] = await Promise.all([placements(route, receipt.included, "kept"), placements(route, receipt.omitted, "omitted")]);
  return [
    card([`Budget of ${number(receipt.budget)} tokens`, h("span.dim", fates(receipt)), h("span.push.dim", counts)],
      h("div.stack.tight", contextBar(receipt, { chosen: layer, tall: true }))),
    h("div.columns",
      h("div.stack", (!layer || layer === "reply") && reply(receipt), layer !== "reply" && prompt(route, receipt)),
      h("div.stack",
        card(["In the view", receipt.query && h("span.line.dim.grow", { title: receipt.query }, `searched for: ${receipt.query}`)], kept ?? empty("No entries")),
        card("Left out", leftOut ?? empty("Nothing was left out", "All that the search and the history offered had room."), await whyNot(route)))),
  ];
}

/** whyNot asks about any entry, since a receipt lists only those that the search and the history offered. */
async function whyNot(route) {
  const { entry } = route.query;
  const path = `calls/${route.id}/entries/${encodeURIComponent(entry)}`;
  const cause = entry && (await get(path).catch((error) => ({ text: error.message })));
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = amend(route, { entry: new FormData(event.target).get("entry") });
  };
  return h("footer.stack.tight", { "data-key": "why" },
    h("form.row", { onsubmit },
      h("label", "Why did it not see ", h("input", { name: "entry", value: entry, size: 7, placeholder: "e12", required: true, pattern: "e[0-9]+" })),
      h("button", "Explain")),
    h("p.note.ready", { role: "status", "data-reveal": Boolean(cause) }, cause?.text, cause?.setting && [". See ", h("code", cause.setting), "."]));
}

async function placements(route, all, parameter) {
  const { layer } = route.query;
  const narrowed = ["system", "memory", "sources", "task"].includes(layer);
  const [rows, pager] = paged(route, (all ?? []).filter((p) => !narrowed || p.layer === layer), { parameter, size: 15 });
  if (!rows.length) return all?.length ? empty(`None in the ${layer} layer`) : null;
  return [await placementTable(rows), pager];
}

function prompt(route, { request, reuses }) {
  const { layer } = route.query;
  const all = sections(request);
  const raw = layer === "framing" || !all.length;
  const shown = raw ? [{ layer: "framing", title: reuses ? "the body, which was not sent" : "the body as sent", text: request }] : all.filter((part) => !layer || part.layer === layer);
  const other = h("a.push", { href: amend(route, { layer: layer ? "" : "framing" }) }, layer ? "Whole prompt" : "Request body");
  return card(["Exact prompt", other], h("div.prompt", { class: !layer && "whole" }, shown.map((part) =>
    h("div.section", { class: `layer-${part.layer}` }, h("h3", part.title), h("pre", markers(part.text))))));
}

/** markers picks out where each entry starts, and changes no character. */
function markers(text) {
  const pieces = text.split(/^((?:SOURCE|EARLIER|ENTRY): \[e\d+\])/m);
  return pieces.length > mostPieces ? text : pieces.map((piece, i) => (i % 2 ? h("mark", piece) : piece));
}

/** plain is a message's content or one part of it: text as it is, and anything else as JSON. */
const plain = (content) => (Array.isArray(content) ? content.map(plain).join("\n") : typeof content === "string" ? content : content?.text ?? (content && JSON.stringify(content, null, 2)));

/** sections splits the messages of a request to any API into layers. Entry text cannot start a line, so it cannot forge a heading. */
function sections(request) {
  const { system, messages, input } = parse(request) ?? {};
  const all = [system && { role: "system", content: system }, ...(messages ?? input ?? [])].filter(Boolean);
  return all.flatMap((message, i) => {
    const role = message.role ?? message.type;
    const text = (message.role ? [message.content, message.tool_calls] : [message]).map(plain).filter(Boolean).join("\n");
    if (i !== 1) return { layer: i ? "framing" : "system", title: `${role} message`, text };
    return text.split(/^(?=## (?:Memory|Sources|Task|Output)$)/m).map((part) => {
      const layer = part.match(/^## (\w+)/)?.[1].toLowerCase() ?? "task";
      return { layer, title: `${role} message: ${layer}`, text: part };
    });
  });
}

function reply({ id, state: fate, reply: body, text: said, tool_calls: calls, usage, reserved, reuses }) {
  if (fate === "sent") return card("Reply", h("div.stack", h("p.text.streaming", replySoFar(id))));
  const text = [said, ...(calls ?? []).map((call) => `${call.Name} ${call.Arguments}`)].filter(Boolean).join("\n").trim();
  if (reuses) return card(["Reply", h("span.push.dim", "from ", idLink(reuses), ", with this run's ids")], text ? h("div.stack", h("pre", text)) : empty("It was empty"));
  const [reasoning, allowance] = [usage, reserved].map((spend) => spend.reasoning_tokens ?? 0);
  const counts = `${number(usage.completion_tokens - reasoning)} tokens` + (reasoning + allowance ? `, and ${number(reasoning)} of reasoning with an allowance of ${number(allowance)}` : "");
  return card(["Reply", body && !usage.unreported_tokens && h("span.push.dim", counts)],
    body ? h("div.stack", h("pre", text || body), text && h("details", h("summary.dim", "The body as received"), h("pre.block", body))) : empty("None arrived"));
}

function parse(json) {
  try {
    return JSON.parse(json);
  } catch {
    return null;
  }
}

export const callTable = (calls) =>
  table(calls, [
    ["Call", (call) => itemLink(itemHref(call.id), h("span.id", call.id))],
    ["State", (call) => state(call.state)],
    ["Role", (call) => call.role],
    ["Item", itemName],
    ["Purpose", (call) => call.purpose],
    ["Reuses", (call) => idLink(call.reuses)],
    ["Reason", (call) => call.reason && h("span.line.short", { title: call.reason }, call.reason), "dim"],
    ["Of its budget", ({ usage, budget }) =>
      bar([[tokens(usage) - usage.completion_tokens], [usage.completion_tokens - (usage.reasoning_tokens ?? 0), "faint"]], budget), "wide"],
    ["Tokens", (call) => [number(tokens(call.usage) - (call.usage.reasoning_tokens ?? 0)), h("span.dim", ` of ${number(call.budget)}`)], "figure"],
    ["Cost", (call) => cost(call.usage.cost), "figure"],
    ["Took", took, "figure"],
  ]);
