// Two runs side by side: what they spent and reused, and how their outputs differ.

import { get, getEntryOrStub, getRun, ifOpen } from "../api.js";
import { sideBySide } from "../diff.js";
import { h } from "../dom.js";
import { content, cost, duration, milliseconds, number, serial, tokens } from "../format.js";
import { card, empty, idLink, paged, runLink, runState, table } from "../parts.js";
import { amend } from "../route.js";

const figures = {
  State: runState,
  Tasks: (run) => number(run.tasks),
  "Calls sent": (run) => number(run.usage.calls),
  "Calls reused": (run) => number(run.saved?.calls),
  Tokens: (run) => number(tokens(run.usage)),
  "Tokens saved": (run) => number(tokens(run.saved)),
  Cost: (run) => cost(run.usage.cost) || "none recorded",
  "Cost saved": (run) => cost(run.saved?.cost) || "0",
  Worked: (run) => duration(milliseconds(run.worked)),
};

export async function compare(route, { run }) {
  const latest = (run.last_rerun && (await ifOpen(getRun(run.last_rerun)))) || run;
  const related = [latest.id, ...(latest.replaces ?? [])].filter((id) => id !== run.id);
  const chosen = route.query.with || run.rerun_of || related[0];
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = amend(route, { with: new FormData(event.target).get("with"), page: "" });
  };
  const chooser = h("form.row", { onsubmit }, h("span.dim", "Compare with"),
    related.map((id) => h("a.filter", { href: amend(route, { with: id, page: "" }), "aria-current": id === chosen && "true", "data-key": id }, `run ${id}`)),
    h("input", { name: "with", value: related.includes(chosen) ? null : chosen, size: 14,
      placeholder: "Any run, as e7", "aria-label": "Another run", required: true, pattern: "e[0-9]+" }),
    h("button", "Compare"));
  const other = chosen && (await ifOpen(getRun(chosen)));
  if (!other) return [chooser, card("", chosen ? empty(`There is no run ${chosen}`) : empty("This goal has not been rerun", "Give the id of another run of it."))];

  const [before, after] = [run, other].sort((a, b) => serial(a.id) - serial(b.id));
  const [outputs, ...goals] = await Promise.all([get(`runs/${after.id}/compare`, { with: before.id }), getEntryOrStub(before.id), getEntryOrStub(after.id)]);
  const [changes, pager] = paged(route, outputs.outputs, { size: 10 });
  const differing = outputs.changed + outputs.new + outputs.gone;
  return [
    chooser,
    content(goals[0]) !== content(goals[1]) && card("These runs have different goals", h("div.stack", await pair(before, after, { was: before.id, entry: after.id }))),
    card("", table(Object.keys(figures).map((id) => ({ id })), [
      ["", ({ id }) => id, "dim"], ...[before, after].map((side) => [runLink(side.id), ({ id }) => figures[id](side), "figure"]),
    ])),
    card(["Outputs", h("span.dim", `${number(outputs.same)} the same, ${number(outputs.changed)} changed, ${number(outputs.new)} new, ${number(outputs.gone)} gone`),
      differing > outputs.outputs.length && h("span.dim", `The first ${number(outputs.outputs.length)} are listed.`)],
      outputs.dropped && h("div.stack", h("p.note", "These corrections and posts of people's were not kept: ", outputs.dropped.map((id) => [idLink(id), " "]))),
      differing ? h("div.stack", await Promise.all(changes.map(async (change) =>
        h("div.stack.tight", { "data-key": change.entry ?? change.was },
          h("p.row", h("span.tag", change.kind), change.item && h("b.place.whole", change.item), h("span.dim", change.state)), await pair(before, after, change)))))
        : empty("No output differs"),
      pager),
  ];
}

async function pair(before, after, { was, entry }) {
  const side = async (run, id) => (id ? [[idLink(id), ` in run ${run.id}`], content(await getEntryOrStub(id))] : [`None in run ${run.id}`]);
  return sideBySide(...(await Promise.all([side(before, was), side(after, entry)])));
}
