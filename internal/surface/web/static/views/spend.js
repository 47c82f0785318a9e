// What a run has spent: against its limits, by role, and in its largest calls.

import { h } from "../dom.js";
import { cost, duration, milliseconds, number, plural, sum, tokens } from "../format.js";
import { bar, card, empty, itemLink, roleHue, table } from "../parts.js";
import { href } from "../route.js";
import { callTable } from "./call.js";

export function spend(route, live) {
  const { run, rules, tasks, calls } = live;
  const { limits } = rules;
  const roles = [...Map.groupBy(calls.values(), (call) => call.role)].map(([id, own]) => {
    const total = (field) => sum(own, (call) => call.usage[field]);
    return {
      id, hue: roleHue(rules, id), calls: own.length, reused: own.filter((call) => call.reuses).length,
      wasted: own.filter((call) => !["sent", "done"].includes(call.state)).length,
      prompt: total("prompt_tokens"), reply: total("completion_tokens"), unreported: total("unreported_tokens"), cost: total("cost"),
    };
  });
  const byRole = (amount) => roles.map((role) => [amount(role), role.hue]);
  const depth = [...tasks.values()].reduce((deepest, task) => Math.max(deepest, task.depth), 0);
  const largest = [...calls.values()].sort((a, b) => tokens(b.usage) - tokens(a.usage)).slice(0, 5);
  return [
    run.usage.unreported_tokens && h("p.note", "A server reported counts that cannot be right. ",
      `Those calls are charged what they reserved, which adds ${plural(run.usage.unreported_tokens, "token")}.`),
    h("div.meters",
      meter("Tokens", tokens(run.usage), limits.tokens, number, [...byRole((role) => role.prompt + role.reply + role.unreported), [tokens(run.reserved), "faint"]]),
      meter("Cost", run.usage.cost ?? 0, limits.cost, (n) => cost(n) || "none recorded", [...byRole((role) => role.cost), [run.reserved?.cost ?? 0, "faint"]]),
      meter("Tasks", run.tasks, limits.tasks, number),
      meter("Time", milliseconds(run.worked), milliseconds(limits.time), duration),
      meter("Depth", depth, limits.depth, number)),
    card("By role", roles.length ? roleTable(run, roles) : empty("No model has been called")),
    largest.length > 0 && card("Largest calls", callTable(largest)),
  ];
}

const meter = (name, used, limit, format, parts = [[used, used >= limit && "limit"]]) =>
  card("", h("div.stack.tight",
    h("h2.dim", name),
    h("p", h("strong", format(used)), h("span.dim", limit ? ` of ${format(limit)}` : " with no limit")),
    bar(limit ? parts : [], limit)));

const roleTable = (run, roles) =>
  table(roles, [
    ["Role", (role) => itemLink(href(["runs", run.id, "calls"], { role: role.id }), h("span.swatch", { class: role.hue }, role.id))],
    ["Share of tokens", (role) => bar([[role.prompt + role.unreported, role.hue], [role.reply, `${role.hue} faint`]], tokens(run.usage)), "wide"],
    ["Calls", (role) => number(role.calls), "figure"],
    ["Reused", (role) => role.reused > 0 && number(role.reused), "figure"],
    ["Rejected or failed", (role) => role.wasted > 0 && number(role.wasted), "figure"],
    ["Prompt", (role) => number(role.prompt), "figure"],
    ["Reply", (role) => number(role.reply), "figure"],
    ["Unreported", (role) => role.unreported > 0 && number(role.unreported), "figure"],
    ["Cost", (role) => cost(role.cost), "figure"],
  ]);
