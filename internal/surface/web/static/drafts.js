// What has been typed into a form, and how its sending went. A draft is kept in the tab's session storage, apart for each
// token, until it is sent or discarded.
//
// A draft is {fields, title, href, about, key, state, message, wasShown}. Its fields are those that were changed, by name. Its about is
// whatever its view needs to show it again. Its key makes a second sending land once.
// Its state is "sending", "unconfirmed", "refused" or none.

import { token } from "./api.js";
import { parseExactly } from "./format.js";

let owner; // the token's name
let drafts = new Map(); // by the name of the form

/** allDrafts returns the drafts of whoever is signed in. */
export function allDrafts() {
  if (owner !== token?.name) {
    owner = token?.name;
    drafts = new Map(parseExactly(sessionStorage.getItem(`drafts ${owner}`)));
    for (const draft of drafts.values()) if (draft.state === "sending") draft.state = "unconfirmed"; // The page was left meanwhile.
    announce(drafts.size > 0);
  }
  return token ? drafts : new Map();
}

export const draftOf = (name) => allDrafts().get(name);
export const typedIn = (name) => draftOf(name)?.fields ?? {};

/** editDraft changes a draft. One that has no fields and no state is dropped. */
export function editDraft(name, changes) {
  const draft = { fields: {}, ...draftOf(name), ...changes };
  if (draft.state || Object.keys(draft.fields).length) allDrafts().set(name, draft);
  else allDrafts().delete(name);
  save();
}

export const discardDraft = (name) => editDraft(name, { fields: {}, state: null });

/** discardAllDrafts discards this tab's, whoever typed them. */
export function discardAllDrafts() {
  drafts.clear();
  for (const key of Object.keys(sessionStorage)) if (key.startsWith("drafts ")) sessionStorage.removeItem(key);
  announce(false);
}

// While a tab has drafts it says so in local storage, which the others can read.
const flag = `has drafts ${Math.random()}`;
const announce = (has) => (has ? localStorage.setItem(flag, "yes") : localStorage.removeItem(flag));
addEventListener("pagehide", () => announce(false));

export const anyTabHasDrafts = () => allDrafts().size > 0 || Object.keys(localStorage).some((key) => key.startsWith("has drafts "));

function save() {
  announce(drafts.size > 0);
  try {
    sessionStorage.setItem(`drafts ${owner}`, JSON.stringify([...drafts]));
    onbeforeunload = null;
  } catch { // It is full, so the browser asks before the page goes.
    onbeforeunload = (event) => event.preventDefault();
  }
}
