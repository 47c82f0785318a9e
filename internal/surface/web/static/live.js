// One stream of events keeps the page current: the run on show, the replies being written, and the inbox.

import * as api from "./api.js";

const reconnectAfter = 1500;
const mostReplies = 200;
const replies = new Map(); // by call
let followed = null; // the run on show
let asking = new Set(); // the tasks in the inbox

/** runState is a run with its rules, and with its tasks, calls and clipped entries as maps by id. */
export async function runState(id) {
  if (followed?.id !== id) followed = { id, changes: [], graph: api.getGraph(id).then(index) };
  const { graph, changes } = followed;
  const [state, run] = await Promise.all([graph, api.get(`runs/${encodeURIComponent(id)}`)]).catch((error) => {
    followed = null;
    throw error;
  });
  for (const { seq, task, call, entry, record } of changes.splice(0)) {
    const table = task ? state.tasks : call ? state.calls : entry && state.entries;
    if (record && seq > state.seq) table?.set(record.id, record);
  }
  return { ...state, run, rules: await api.getRules(run.rules) };
}

function index({ seq, tasks, calls, entries }) {
  const byId = (records) => new Map(records.map((record) => [record.id, record]));
  return { seq, tasks: byId(tasks), calls: byId(calls), entries: byId(entries) };
}

export async function inbox() {
  const asks = (await api.may("reply")) ? await api.getInbox() : [];
  asking = new Set(asks.map((ask) => ask.id));
  return asks;
}

let redraw = () => {};

/** dismissed reads the inbox again, since a dismissal changes no state and so is in no event. */
export function dismissed() {
  api.forgetInbox();
  redraw();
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
  if (ofRun || asks || asking.has(change.task ?? change.record?.task)) api.forgetInbox();
  // A run that has left the screen would pile up changes, so it is dropped and read again if need be.
  if (followed && change.run === followed.id && followed.changes.push(change) > 20_000) followed = null;
}

/**
 * follow calls onChange when there is something new to draw, and onLink as the stream comes and goes. A hidden tab lets
 * go of its stream, because a browser allows a host only six. It returns a function that starts afresh.
 */
export function follow(onChange, onLink) {
  let source, retry;
  let attempts = 0;
  redraw = onChange;
  const on = (event, handle) =>
    source.addEventListener(event, ({ data }) => {
      handle(data && JSON.parse(data));
      onChange();
    });
  const close = () => {
    clearTimeout(retry);
    source?.close();
  };
  const lose = () => {
    close();
    onLink(false);
    retry = setTimeout(connect, reconnectAfter);
  };
  const forgetAll = () => {
    api.forgetAll();
    followed = null;
  };
  async function connect() {
    const attempt = ++attempts;
    close();
    if (document.hidden) return onChange();
    const mayFollow = await api.mayFollow();
    if (attempt !== attempts) return;
    if (!mayFollow) { // It may still answer the inbox, so that is read again and again.
      forgetAll();
      onLink(true);
      retry = setTimeout(connect, reconnectAfter);
      return onChange();
    }
    source = new EventSource(`${api.base}events?records=true&clip=160`);
    on("ready", () => {
      forgetAll(); // Anything may have happened since the last stream.
      onLink(true);
    });
    on("change", apply);
    on("text", hear);
    on("failure", ({ error }) => {
      if (error.code === "unauthorized") forgetAll();
      lose();
    });
    on("error", lose);
  }
  document.addEventListener("visibilitychange", connect);
  connect();
  return () => {
    forgetAll();
    replies.clear();
    connect();
  };
}
