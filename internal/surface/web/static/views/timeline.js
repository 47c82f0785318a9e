// A run's tasks in time, with a lane for each agent. Where they are too many to tell apart, neighbours share a bar
// that zooms in.

import { h, svg } from "../dom.js";
import { duration, percent, plural, sum, took } from "../format.js";
import { card, empty, paged, roleHue } from "../parts.js";
import { amend, itemHref } from "../route.js";

const mostBars = 400;
const mostRows = 16; // of one lane; further tasks overlap in the last
const mostLanes = 12;

export function timeline(route, { run, rules, tasks }) {
  const origin = Date.parse(run.started);
  const all = [...tasks.values()].filter((task) => task.started).map((task) => span(task, origin)).sort((a, b) => a.from - b.from);
  if (!all.length) return card("", empty("No task has started", "A task appears here once an agent leases it."));

  const from = Number(route.query.from) || 0;
  const length = Math.max((Number(route.query.to) || end(all)) - from, 1);
  const spans = all.filter((s) => s.to > from && s.from < from + length);
  const [agents, pager] = paged(route, [...Map.groupBy(spans, ({ task }) => task.agent ?? "no agent")], { size: mostLanes });
  const lanes = agents.map(([agent, own]) => ({ agent, count: own.length, rows: pack(own) }));
  const crowded = spans.length > mostBars;
  const grain = length / Math.max(Math.floor(mostBars / sum(lanes, (lane) => lane.rows.length)), 2);
  const height = crowded ? 10 : 24;
  const x = (at) => percent(Math.min(Math.max(at - from, 0), length), length);

  const bar = (bunch, row) => {
    const { task } = bunch.find((s) => ["failed", "escalated"].includes(s.task.state)) ?? bunch[0];
    const [left, right] = [Math.max(bunch[0].from, from), Math.min(end(bunch), from + length)];
    const alone = bunch.length === 1;
    const label = alone ? `${task.role} ${task.id}${task.item ? ` on ${task.item}` : ""}, ${task.state} ${took(task)}` : `${plural(bunch.length, "task")}: zoom in`;
    const link = alone ? itemHref(task.id) : amend(route, { from: left, to: right, page: "" });
    const shape = { x: x(left), y: row * height, width: percent(Math.max(right - left, length / 400), length), height: height - 2 };
    return svg("a", { href: link, class: `${roleHue(rules, task.role)} ${task.state}`, "aria-label": label, "data-item": true, "data-key": task.id },
      svg("title", label),
      svg("rect", { ...shape, rx: 3 }),
      !crowded && right - left > length / 20 && svg("svg", shape, svg("text", { x: 7, y: 15 }, `${task.id} ${task.item ?? task.role}`, task.state !== "done" && ` · ${task.state}`)));
  };
  const marks = ticks(from, length);
  const lane = ({ agent, count, rows }) => [
    h("div", h("span.line.id", { title: agent }, agent), h("span.dim", plural(count, "task"))),
    h("div", svg("svg", { height: rows.length * height },
      svg("g", marks.map((at) => svg("line", { x1: x(at), x2: x(at), y1: -8, y2: rows.length * height + 8 }))),
      rows.map((row, i) => (crowded ? [...Map.groupBy(row, (s) => Math.floor((s.from - from) / grain)).values()] : row.map((s) => [s])).map((bunch) => bar(bunch, i))))),
  ];
  return card(
    ["Tasks by agent", h("span.row.legend", rules.roles.map(({ name }) => h("span.swatch", { class: roleHue(rules, name) }, name))),
      crowded && h("span.dim", "A bar may stand for several tasks. Choose one to zoom in."),
      route.query.to && h("a.push", { href: amend(route, { from: "", to: "" }) }, "Show the whole run")],
    h("div.scroll", h("div.lanes",
      h("div"), h("div", svg("svg", { height: 20, "aria-hidden": "true" }, marks.map((at) => svg("text", { x: x(at), y: 12 }, at ? offset(at, length) : "0")))),
      lanes.map(lane))),
    pager);
}

/** span is when a task was worked, in milliseconds from the start of its run. */
function span(task, origin) {
  const from = Date.parse(task.started) - origin;
  const to = task.finished ? Date.parse(task.finished) - origin : task.state === "leased" ? Date.now() - origin : from;
  return { task, from, to: Math.max(to, from + 1) };
}

const end = (spans) => spans.reduce((latest, s) => Math.max(latest, s.to), 0);

/** offset names a tick finely enough to tell it from the next. */
const offset = (at, length) => (length < 10_000 && at >= 1000 ? `${at / 1000} s` : duration(at));

/** pack puts each span in the first row that is free by then. */
function pack(spans) {
  const rows = [];
  for (const s of spans) {
    const free = rows.find((row) => row.at(-1).to <= s.from) ?? rows[mostRows - 1];
    if (free) free.push(s);
    else rows.push([s]);
  }
  return rows;
}

function ticks(from, length) {
  const power = 10 ** Math.max(Math.floor(Math.log10(length / 8)), 0);
  const step = [1, 2, 5, 10].map((n) => n * power).find((n) => length / n <= 8);
  return Array.from({ length: 9 }, (_, i) => (Math.ceil(from / step) + i) * step).filter((at) => at < from + 0.95 * length);
}
