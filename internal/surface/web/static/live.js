// One stream of events keeps the page current: the run on show, the replies being written, and the inbox.

import * as api from "./api.js";
import { redraw } from "./dom.js";
import { parseExactly, place } from "./format.js";

const pingEvery = 1000;
const inboxPings = 3; // between two readings of an inbox that may change with no event
const mostReplies = 200;
const replies = new Map(); // by call
let followed = null; // the run on show
let asking = new Set(); // the tasks in the inbox

/**
 * liveRun is a run with its rules, and with its tasks, calls and clipped entries as maps by id. Each of those has as
 * its item the name of the file or row that it is for, if any. The version is a new object whenever an entry has changed.
 */
export async function liveRun(id) {
  if (followed?.id !== id || followed.epoch !== api.epoch) followed = { id, epoch: api.epoch, changes: [], graph: api.getGraph(id).then(index) };
  const { graph, changes } = followed;
  const [state, run] = await Promise.all([graph, api.getRun(id)]).catch((error) => {
    followed = null;
    throw error;
  });
  for (const { seq, task, call, entry, record } of changes.splice(0)) {
    if (seq <= state.seq) continue;
    if (entry) state.version = {};
    if (record && (task || call || entry)) put(state, task ? "tasks" : call ? "calls" : "entries", record);
    else state.entries.delete(entry); // It has ended, and the token sees only what is current.
  }
  return { ...state, run, rules: await api.getRules(run.rules) };
}

function index(graph) {
  const state = { seq: graph.seq, version: {}, entries: new Map(), tasks: new Map(), calls: new Map() };
  for (const table of ["entries", "tasks", "calls"]) for (const record of graph[table]) put(state, table, record);
  return state;
}

function put(state, table, record) {
  const above = table === "calls" ? state.tasks.get(record.task) : state.entries.get(record.entry ?? record.parent);
  state[table].set(record.id, { ...record, item: record.kind === "item" ? place(record) : above?.item });
}

/** blockers are the open tasks that a gather waits for. Its own count of them changes with no event. */
export const blockers = ({ tasks }, gather) =>
  [...tasks.values()].filter((task) => task.holds?.includes(gather.id) && !["done", "failed", "escalated", "cancelled"].includes(task.state));

export async function inbox() {
  const asks = api.may("reply") ? await api.getInbox() : [];
  asking = new Set(asks.map((ask) => ask.id));
  return asks;
}

/** replySoFar is what this page has heard of a call's reply. An ellipsis stands for what it missed. */
export const replySoFar = (call) => replies.get(call)?.text ?? "";

function hear({ call, offset, end, text }) {
  const before = replies.get(call) ?? { end: 0, text: "" };
  replies.set(call, { end, text: before.text + (offset === before.end ? "" : "…") + text });
  if (replies.size > mostReplies) replies.delete(replies.keys().next().value);
}

function apply(change) {
  api.forget(change);
  if (change.record?.corrects && change.run === followed?.id) followed = null; // Its task has other outputs, and no change says so.
  const ofRun = !change.entry && !change.task && !change.call;
  // A task that is cancelled during an action asks too, and a reply to it changes no state: it only writes an entry.
  const asks = ["waiting", "escalated"].includes(change.state) || (change.record?.action && change.state !== "leased");
  const mayRepeatAsk = asking.size > 0 && change.kind?.startsWith("tool_");
  if (ofRun || asks || mayRepeatAsk || asking.has(change.task ?? change.record?.task)) api.forgetInbox();
  // A run that has left the screen would pile up changes, so it is dropped and read again if need be.
  if (followed && change.run === followed.id && followed.changes.push(change) > 20_000) followed = null;
}

/** poll forgets what changes with no event: clocks, agents, and what a dismissal or a hidden entry does to the inbox. */
function poll(pings) {
  const ticking = document.querySelector("main :is(.running, .leased, .queued, .no.agent)");
  const reread = !api.may("read") || (asking.size > 0 && pings % inboxPings === 0);
  if (reread) api.forgetInbox();
  if (ticking || !api.may("read")) api.forgetLists();
  if (ticking || reread) redraw();
}

/**
 * follow redraws the page when there is something new, and calls onLink with "live", "offline" or "signed out". It pings,
 * because a stream stays open when its server or the coordinator has frozen. A hidden tab lets go of its stream, because
 * a browser allows a host only six. It returns a function that starts afresh.
 */
export function follow(onLink) {
  let source, timer, link;
  let pings = 0;
  const report = (state) => {
    if (state !== link) onLink((link = state));
    redraw();
  };
  const close = () => {
    source?.close();
    source = null;
  };
  const lose = (state) => {
    close();
    report(state);
  };
  function listen() {
    source = new EventSource(`${api.base}events?records=true&clip=160&page_key=${api.pageKey()}`);
    const on = (event, handle) =>
      source.addEventListener(event, ({ data }) => {
        handle(parseExactly(data));
        redraw();
      });
    on("ready", () => {
      api.forgetAll(); // Anything may have happened since the last stream.
      report("live");
    });
    on("change", apply);
    on("text", hear);
    on("failure", ({ error }) => (error.code === "unauthorized" ? restart() : lose("offline")));
    source.onerror = () => lose("offline");
  }
  async function ping() {
    const [own, name, epoch] = [++pings, api.token?.name, api.epoch];
    const error = await api.ping().catch((error) => error);
    if (own !== pings) return;
    if (name !== api.token?.name) close(); // Another tab has signed in as someone else.
    if (error) lose(error.code === "unauthorized" ? "signed out" : "offline");
    else if (document.hidden) return redraw();
    else if (!source && api.may("read")) listen();
    else if (link !== "live" && !source) report("live"); // It may still answer the inbox.
    else if (epoch !== api.epoch) redraw();
    else poll(pings);
    timer = setTimeout(ping, pingEvery);
  }
  function restart() {
    clearTimeout(timer);
    close();
    return ping();
  }
  document.addEventListener("visibilitychange", restart);
  restart();
  return () => {
    replies.clear();
    return restart();
  };
}
