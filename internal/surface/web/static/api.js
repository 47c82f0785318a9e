// The HTTP API. An answer is remembered until a change could have made it stale, so drawing a page again is cheap.

import { notOpen, parseExactly, place } from "./format.js";
import { queryString } from "./route.js";

export const base = "api/v1/";
const mostRecords = 1000;
const pingTimeout = 5_000;
const writeTimeout = 30_000;
const readTimeout = 90_000; // A query may take 40 seconds.
const records = new Map(); // each stands until a change names it
const lists = new Map(); // these stand until any change

/** pageKey goes with the cookie, which is useless without it. A browser sends a cookie to every port of its host, and keeps storage for one. */
export const pageKey = () => (localStorage.pageKey ??= crypto.getRandomValues(new Uint32Array(4)).join("-"));

function noAnswer() {
  throw Object.assign(new Error("The inspector's server does not answer."), { code: "unavailable" });
}

async function request(path, options, read = (response) => response.text().then(parseExactly)) {
  const headers = { "Chilpan-Page-Key": pageKey(), ...options?.headers };
  const response = await fetch(base + path, { signal: AbortSignal.timeout(readTimeout), ...options, headers }).catch(noAnswer);
  if (response.ok) return response.status === 204 ? null : read(response).catch(noAnswer);
  // What is not the API's own error comes from a proxy, which cannot say what the server did.
  const { error } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error?.message ?? `The server answered ${response.status}.`), { code: error?.code ?? "unavailable" });
}

function remember(cache, path) {
  if (!cache.has(path)) {
    if (cache.size >= mostRecords) cache.delete(cache.keys().next().value);
    const answer = request(path);
    answer.catch(() => cache.delete(path));
    cache.set(path, answer);
  }
  return cache.get(path);
}

const posting = (body, headers) => ({ method: "POST", headers: { "Content-Type": "application/json", ...headers }, body: JSON.stringify(body) });

export const get = (path, query = {}) => remember(lists, path + queryString(query));
export const getFresh = (path, query) => request(path + queryString(query));
export const getRun = (id) => get(`runs/${encodeURIComponent(id)}`);
export const getEntry = (id) => remember(records, `entries/${encodeURIComponent(id)}`);
export const getReceipt = (id) => remember(records, `calls/${encodeURIComponent(id)}`);
export const getRules = (digest) => remember(records, `rules/${digest}`);
export const getInbox = async () => (await remember(records, "inbox")).items;
export const getStale = async (run) => (await remember(records, `stale?run=${run}`)).items;
export const getGraph = (run) => request(`runs/${encodeURIComponent(run)}/graph`);
export const query = (run, sql) => request("query", posting({ run, sql }));
export const getSheet = (format, table) => request(`sheets?format=${format}`, posting(table), (response) => response.blob());

/** post makes a write, which lands once however often it is sent with that key. */
export const post = (path, body, key) =>
  request(path, { ...posting(body, { "Idempotency-Key": key }), signal: AbortSignal.timeout(writeTimeout) }).finally(() => {
    forgetLists();
    forgetInbox();
  });

export const signIn = (code) => request("session", { method: "POST", headers: { Authorization: `Bearer ${code}` } });
export const signOut = () => request("session", { method: "DELETE", signal: AbortSignal.timeout(writeTimeout) });

/** token is what this browser signed in with, as of the last ping. It is null if it has not. The folder's own has no name. */
export let token = null;
export const may = (right) => Boolean(token?.can.some((own) => own === right || own === "admin"));

/** removals changes when records have been erased or pruned, which no event tells of. */
export let removals;

let pinging;

/** ping fails unless the coordinator itself answers soon. After a removal, or if the token has ended or is another, all that was read is forgotten. */
export async function ping() {
  pinging?.abort(); // Its answer may be about another cookie.
  pinging = new AbortController();
  try {
    const status = await request("status", { signal: AbortSignal.any([pinging.signal, AbortSignal.timeout(pingTimeout)]) });
    if (status.removals !== removals) forgetAll();
    removals = status.removals;
    setToken(status.token ?? { name: "", can: ["admin"] });
  } catch (error) {
    if (error.code === "unauthorized") setToken(null);
    throw error;
  }
}

function setToken(now) {
  if (JSON.stringify(now) !== JSON.stringify(token)) forgetAll();
  token = now;
}

/** ifOpen gives null for a record that is gone, or that the token may not see. */
export const ifOpen = (answer) => answer.catch((error) => (["not_found", "forbidden"].includes(error.code) ? null : Promise.reject(error)));

/** getEntryOrStub gives such an entry as one that says so. */
export const getEntryOrStub = async (id) => (await ifOpen(getEntry(id))) ?? { id, kind: "entry", text: notOpen };

/** itemAbove is the file or row of a batch that an entry is or is beneath, if any. An item's scope starts with its run's id. */
export async function itemAbove(entry) {
  while (entry?.parent && entry.kind !== "item" && entry.scope?.startsWith(`${entry.run}/`)) entry = await ifOpen(getEntry(entry.parent));
  return entry?.kind === "item" ? entry : null;
}

/** withItem adds the name of that file or row to an entry. */
export async function withItem(entry) {
  if (may("read")) return { ...entry, item: place((await itemAbove(entry)) ?? {}) };
  return { ...entry, item: entry.scope?.startsWith(`${entry.run}/`) && !entry.source && entry.scope.slice(entry.run.length + 1) }; // its key
}

export const forgetLists = () => lists.clear();

export function forget(change) {
  forgetLists();
  records.delete(`entries/${change.entry}`);
  records.delete(`calls/${change.call}`);
  if (change.replaces || ["replaced", "retracted"].includes(change.state)) { // Any other entry may now be stale.
    for (const path of records.keys()) if (/^(entries|stale)/.test(path)) records.delete(path);
  }
}

export const forgetInbox = () => records.delete("inbox");

/** epoch counts the times that everything was forgotten, so that other caches can follow. */
export let epoch = 0;

export function forgetAll() {
  epoch++;
  lists.clear();
  records.clear();
}
