// The HTTP API. An answer is remembered until a change could have made it stale, so drawing a page again is cheap.

import { notOpen, parseExactly } from "./format.js";
import { queryString } from "./route.js";

export const base = "api/v1/";
const mostRecords = 1000;
const records = new Map(); // each stands until a change names it
const lists = new Map(); // these stand until any change

async function request(path, options) {
  const response = await fetch(base + path, options).catch(() => {
    throw Object.assign(new Error("The inspector's server does not answer. This page keeps trying."), { code: "unavailable" });
  });
  const body = await response.text().then(/^(entries\/|inbox)/.test(path) ? parseExactly : JSON.parse).catch(() => null);
  if (response.ok) return body;
  throw Object.assign(new Error(body?.error?.message ?? `The server answered ${response.status}.`), { code: body?.error?.code });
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

export const get = (path, query = {}) => remember(lists, path + queryString(query));
export const getEntry = (id) => remember(records, `entries/${encodeURIComponent(id)}`);
export const getReceipt = (id) => remember(records, `calls/${encodeURIComponent(id)}`);
export const getRules = (digest) => remember(records, `rules/${digest}`);
export const getInbox = async () => (await remember(records, "inbox")).items;
export const getGraph = (run) => request(`runs/${encodeURIComponent(run)}/graph`);
export const signIn = (code) => request("session", { method: "POST", headers: { Authorization: `Bearer ${code}` } });
export const signOut = () => request("session", { method: "DELETE" });

/** getToken is the token that this browser signed in with. The folder's own has no record. */
export const getToken = async () => (await remember(records, "status")).token;
const has = (token, right) => !token || token.can.includes(right) || token.can.includes("admin");
export const may = async (right) => has(await getToken(), right);

/** mayFollow asks afresh whether the token may read events. If it has ended, all that it read is forgotten. */
export const mayFollow = () =>
  request("status").then(({ token }) => has(token, "read"), (error) => {
    if (error.code === "unauthorized") forgetAll();
    return true; // The stream reports the trouble.
  });

/** ifOpen gives null for a record that is gone, or that the token may not see. */
export const ifOpen = (answer) => answer.catch((error) => (["not_found", "forbidden"].includes(error.code) ? null : Promise.reject(error)));

/** getEntryOrStub gives such an entry as one that says so. */
export const getEntryOrStub = async (id) => (await ifOpen(getEntry(id))) ?? { id, kind: "entry", text: notOpen };

export const post = (path, body = {}) =>
  request(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

export const forgetLists = () => lists.clear();

export function forget(change) {
  forgetLists();
  records.delete(`entries/${change.entry}`);
  records.delete(`calls/${change.call}`);
}

export const forgetInbox = () => records.delete("inbox");

export function forgetAll() {
  lists.clear();
  records.clear();
}
