// Signing in and out, and what the token may open.

import * as api from "./api.js";
import { h } from "./dom.js";
import { anyTabHasDrafts, discardAllDrafts } from "./drafts.js";
import { empty } from "./parts.js";
import { parseRoute } from "./route.js";

let refusal = ""; // why the link or the token that was given did not get in

const signIn = async (code) => (refusal = await api.signIn(code).then(() => "", (error) => error.message));

/** signInByLink trades the code in a link from `coordinator ui` for a cookie, and takes it out of the address bar. It reports whether there was one. */
export async function signInByLink() {
  const code = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!code) return false;
  history.replaceState(null, "", "#/");
  await signIn(code);
  return true;
}

/** noteSignedIn leaves a mark that only signing out removes. So a sign-in that has ended can be told from none. */
export function noteSignedIn() {
  localStorage.signedIn = "yes";
  refusal = "";
}

export function signInPage(onTried) {
  const onsubmit = async (event) => {
    event.preventDefault();
    const token = new FormData(event.target).get("token").trim();
    event.target.reset();
    await signIn(token);
    onTried();
  };
  const ended = localStorage.signedIn && "Your sign-in has ended: its token was changed or revoked, or it expired. ";
  return h("section.card",
    empty(ended || refusal ? "Sign in again" : "Not signed in", [ended, "Open the link that this prints:"], "coordinator ui"),
    h("form.stack.tight.sign-in", { onsubmit },
      h("div.row",
        h("input", { type: "password", name: "token", required: true, autocomplete: "off", placeholder: "Or paste a token", "aria-label": "Token" }),
        h("button", "Sign in")),
      h("p.note.failed", { role: "alert" }, refusal)));
}

/** signOut also discards the drafts, which the next person at this browser could read. */
export async function signOut() {
  if (anyTabHasDrafts() && !confirm("Sign out, and discard what you have typed and not sent, in every tab?")) return;
  try {
    await api.signOut();
  } catch (error) {
    if (error.code !== "unauthorized") return alert(`You are still signed in. ${error.message}`);
  }
  for (const key of Object.keys(localStorage)) if (key !== "theme" && key !== "pageKey") localStorage.removeItem(key);
  discardAllDrafts();
}

// Another tab may sign out, while this one is open or away.
addEventListener("storage", ({ key, newValue }) => key === "signedIn" && !newValue && discardAllDrafts());
addEventListener("pageshow", () => localStorage.signedIn || discardAllDrafts());

/** mayOpen reports whether the token may see the page of a link. */
export function mayOpen(hash) {
  const { section, id } = parseRoute(hash);
  const otherBoard = section === "boards" && id && api.token?.board && id !== api.token.board;
  return !otherBoard && api.may(section === "calls" ? "admin" : section === "inbox" ? "reply" : "read");
}
