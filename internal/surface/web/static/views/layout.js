// Lays a run out from its goal to its result. The tasks on an entry stand side by side, each followed by the work on
// its outputs, and a gather follows all that it waits for. Wide fan-outs are folded, so the size is bounded.

import { notOpen } from "../format.js";

import { serial, sum } from "../format.js";

const mostNodes = 80;
const widest = 6;
const urgency = { failed: 3, escalated: 3, waiting: 3, leased: 2, retrying: 1 };

/**
 * layOut returns nodes, each with a column and a row, the edges between them, and the numbers of columns and rows.
 * The tasks whose ids are held are the last to be folded.
 */
export function layOut(live, held) {
  const first = live.entries.get(live.run.id) ?? { id: live.run.id, kind: "entry", text: notOpen };
  const result = live.entries.get(live.run.result);
  const tree = grow(live, [...held, result?.task]);
  for (let width = widest; ; width--) {
    const budget = { left: mostNodes, width };
    const block = series([single({ entry: first }), ...stages(tree, budget), result && single({ entry: result })]);
    if (budget.left > 0 || width === 2) return result ? credit(block) : block;
  }
}

/** credit joins the result to the task that wrote it alone, and not to every branch that ended. */
function credit(block) {
  const [end] = block.last;
  const writer = block.nodes.find(({ task }) => task && task.id === end.entry.task);
  return writer ? { ...block, edges: [...block.edges.filter(([, to]) => to !== end), [writer, end]] } : block;
}

/** grow returns the branches on the run's first entry. A branch is a task, with the branches on each of its outputs. */
function grow({ run, rules, tasks, entries }, held) {
  const gathers = new Set(rules.roles.filter((role) => role.gather).map((role) => role.name));
  const root = { below: [] };
  const branches = new Map();
  for (const task of [...tasks.values()].sort((a, b) => serial(a.id) - serial(b.id))) {
    let entry = entries.get(task.entry);
    while (entry?.parent && !entry.task) entry = entries.get(entry.parent); // No task wrote it.
    const above = branches.get(entry?.task) ?? root;
    const own = held.includes(task.id) ? 4 : (urgency[task.state] ?? 0);
    const branch = { task, above, on: entry?.id ?? run.id, gather: gathers.has(task.role), urgency: own, below: [] };
    above.below.push(branch);
    branches.set(task.id, branch);
  }
  for (const branch of [...branches.values()].reverse()) branch.above.urgency = Math.max(branch.above.urgency ?? 0, branch.urgency);
  return root.below;
}

/** stages orders the branches beneath one entry: plain tasks first, then each gather after those that feed it. */
function stages(branches, budget, on = branches[0]?.on) {
  const own = (branch) => branch.task.entry === on; // The others are on entries that were posted beneath it.
  const gathers = branches.filter((branch) => branch.gather && own(branch));
  const stage = (branch) => (gathers.includes(branch) ? 1 + gathers.filter(({ task }) => task.holds?.includes(branch.task.id)).length : 0);
  const group = (peers) => [...Map.groupBy(peers, (branch) => (own(branch) ? branch : branch.task.entry)).values()];
  const draw = (peers) => (own(peers[0]) ? chain(peers[0], budget) : series(stages(peers, budget, peers[0].task.entry)));
  return [...Map.groupBy(branches, stage)].sort(([a], [b]) => a - b).map(([, peers]) => fanOut(group(peers), budget, draw));
}

function chain({ task, below }, budget) {
  budget.left--;
  const outputs = [...Map.groupBy(below, (branch) => branch.on).values()];
  return series([single({ task }), outputs.length && fanOut(outputs, budget, (branches) => series(stages(branches, budget)))]);
}

/** fanOut draws the groups of branches that most need a look, and folds the rest into one node. */
function fanOut(groups, budget, draw) {
  const room = budget.left <= 0 ? 0 : groups.length <= budget.width ? groups.length : budget.width - 1;
  const need = (group) => group.reduce((most, branch) => Math.max(most, branch.urgency), 0);
  const shown = new Set(groups.toSorted((a, b) => need(b) - need(a)).slice(0, room));
  const folded = groups.filter((group) => !shown.has(group)).flat();
  for (let i = 0; i < folded.length; i++) for (const branch of folded[i].below) folded.push(branch);
  return parallel([...groups.filter((group) => shown.has(group)).map(draw), folded.length && single({ folded: folded.map(({ task }) => task) })]);
}

// A block is a part of the graph, with the nodes at which edges enter and leave it.
function single(content) {
  const node = { ...content, column: 0, row: 0 };
  return { nodes: [node], edges: [], first: [node], last: [node], columns: 1, rows: 1 };
}

function move(block, columns, rows) {
  for (const node of block.nodes) Object.assign(node, { column: node.column + columns, row: node.row + rows });
}

const all = (blocks, part) => blocks.flatMap((block) => block[part]);

function series(parts) {
  const blocks = parts.filter(Boolean);
  const rows = Math.max(...blocks.map((block) => block.rows));
  blocks.forEach((block, i) => move(block, sum(blocks.slice(0, i), (before) => before.columns), (rows - block.rows) / 2));
  const joins = blocks.slice(1).flatMap((block, i) => blocks[i].last.flatMap((from) => block.first.map((to) => [from, to])));
  return {
    nodes: all(blocks, "nodes"), edges: [...all(blocks, "edges"), ...joins], first: blocks[0].first, last: blocks.at(-1).last,
    columns: sum(blocks, (block) => block.columns), rows,
  };
}

function parallel(parts) {
  const blocks = parts.filter(Boolean);
  blocks.forEach((block, i) => move(block, 0, sum(blocks.slice(0, i), (above) => above.rows)));
  return {
    nodes: all(blocks, "nodes"), edges: all(blocks, "edges"), first: all(blocks, "first"), last: all(blocks, "last"),
    columns: Math.max(...blocks.map((block) => block.columns)), rows: sum(blocks, (block) => block.rows),
  };
}
