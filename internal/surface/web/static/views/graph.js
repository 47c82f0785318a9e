// The live graph of a run.

import { h, svg } from "../dom.js";
import { gist, number, plural, took } from "../format.js";
import { blockers } from "../live.js";
import { card, state } from "../parts.js";
import { amend, href, itemHref } from "../route.js";
import { layOut } from "./layout.js";

const box = { height: 46, down: 54, margin: 16, narrowest: 132, widest: 280 };

export function graph(route, live, chosen) {
  const focused = document.activeElement.closest("foreignObject")?.dataset.key;
  const { nodes, edges, columns, rows } = layOut(live, [chosen?.id, focused]);
  const room = document.querySelector(".graph")?.clientWidth ?? document.querySelector("main").clientWidth - 60;
  const gap = room / columns < 220 ? 24 : 44;
  const width = Math.floor(Math.min(Math.max((room - 2 * box.margin + gap) / columns - gap, box.narrowest), box.widest));
  const x = (node) => box.margin + node.column * (width + gap);
  const y = (node) => box.margin + node.row * box.down;

  const edge = ([from, to]) => {
    const [y1, y2, x2] = [y(from) + box.height / 2, y(to) + box.height / 2, x(to)];
    const bend = x2 - gap / 2;
    const kind = ["gathering", "queued", "ready"].includes(to.task?.state) ? "pending" : chosen && [from.task, to.task].includes(chosen) && "chosen";
    return svg("path", { class: kind, d: `M${x(from) + width} ${y1}H${x2 - gap}C${bend} ${y1} ${bend} ${y2} ${x2} ${y2}` });
  };
  const place = (node) =>
    svg("foreignObject", { x: x(node), y: y(node), width, height: box.height, "data-key": (node.task ?? node.entry)?.id ?? "fold" },
      node.task ? taskNode(route, live, node.task, chosen) : node.entry ? entryNode(node.entry) : foldNode(live.run, node.folded));

  const size = { width: 2 * box.margin + columns * (width + gap) - gap, height: 2 * box.margin + (rows - 1) * box.down + box.height };
  const counts = [...Map.groupBy(live.tasks.values(), (task) => task.state)].map(([name, { length }]) =>
    h("a", { href: href(["runs", live.run.id, "tasks"], { state: name }), "data-key": name }, state(name), ` ${number(length)}`));
  return card("",
    h("div.graph.scroll", svg("svg", { ...size, role: "group", "aria-label": "The run from goal to result" }, svg("g", edges.map(edge)), nodes.map(place))),
    counts.length > 1 && h("footer.row.legend", counts));
}

function taskNode(route, live, task, chosen) {
  const entry = live.entries.get(task.entry);
  const doing = task.state === "gathering" ? `waits for ${plural(blockers(live, task).length, "task")}` : task.reason || (entry && gist(entry));
  const about = [task.item, doing].filter(Boolean).join(": ");
  return h("a.node", { class: task.state, href: amend(route, { task: task.id, cite: "" }), title: about, "aria-current": task === chosen && "true", "data-item": true },
    h("span.row", h("span.state", { class: task.state, role: "img", "aria-label": task.state }), h("b.line", task.role), h("span.id.dim", task.id),
      h("span.push.dim.aside", task.state === "done" ? took(task) : task.state)),
    task.item ? h("span.line.dim.tail", h("bdi", task.item)) : h("span.line.dim", about));
}

const entryNode = (entry) =>
  h("a.node.end", { href: itemHref(entry.id), title: gist(entry), "data-item": true },
    h("span.row", h("b.line", entry.kind), h("span.id.dim", entry.id)),
    h("span.line.dim", gist(entry)));

function foldNode(run, tasks) {
  const role = tasks.every((task) => task.role === tasks[0].role) ? tasks[0].role : "";
  const states = [...Map.groupBy(tasks, (task) => task.state)];
  return h("a.node.fold", { href: href(["runs", run.id, "tasks"], { role }), "data-item": true },
    h("b.line", plural(tasks.length, `more ${role} task`)),
    h("span.line.dim", states.map(([name, { length }]) => h("span.state", { class: name }, `${number(length)} ${name}`))));
}
