// Forms that keep what is typed, and say how their sending went. Both are put into the page by syncForms and not by
// the views, so that a slow drawing cannot undo a key press, and a page that cannot be read still shows a failure.

import { h, patch, redraw } from "./dom.js";
import { allDrafts, discardDraft, draftOf, editDraft, typedIn } from "./drafts.js";
import { admit } from "./guard.js";

const sent = new Map(); // what to say of each form that was sent from this page
addEventListener("hashchange", () => sent.clear());

export const wasSent = (name) => sent.has(name);

/** textBox is a field that grows with its text, and starts with exactly that text. */
export const textBox = (attributes, text = "") => h("textarea", { rows: 1, ...attributes }, new Text(text));

export const field = (label, ...content) => h("label.stack.tight", h("span.dim", label), content);

/**
 * form makes a form whose draft has that name. The title names what it sends, as in "Your reply to t9".
 *
 * send({fields, choice, key}) gets the changed fields, the pressed button's value and an idempotency key. It returns what to
 * say once it has succeeded. The form is then cleared, unless it is sent only once. If more was typed meanwhile,
 * leftOver(sent, now) gives the fields that stay.
 */
export function form(name, { title, send, once, leftOver = keepAll, about, attributes }, ...content) {
  const href = location.hash;
  const edit = (changes) => editDraft(name, { title, about, href, ...changes });
  const oninput = ({ target }) => {
    const fields = { ...typedIn(name), [target.name]: target.value };
    if (target.value === target.defaultValue) delete fields[target.name];
    const isAbandoned = !Object.keys(fields).length && draftOf(name)?.state !== "sending"; // What is typed next is another message.
    edit({ fields, ...(isAbandoned && { state: null, key: null }) });
    if (!once) sent.delete(name);
    syncForms();
  };
  const onsubmit = async (event) => {
    event.preventDefault();
    const { target, submitter } = event;
    if (draftOf(name)?.state === "sending" || !admit(target)) return;
    const fields = typedIn(name);
    const key = draftOf(name)?.key ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
    sent.delete(name);
    edit({ key, state: "sending", wasShown: false });
    syncForms();
    try {
      sent.set(name, await send({ fields, key, choice: submitter?.value }));
      const now = typedIn(name);
      edit({ key: null, state: null, fields: JSON.stringify(now) === JSON.stringify(fields) ? {} : leftOver(fields, now) });
      if (!once) target.reset();
    } catch (error) {
      edit({ state: error.code === "unavailable" ? "unconfirmed" : "refused", message: error.message });
    }
    syncForms();
    redraw();
  };
  return h("form", { ...attributes, "data-key": name, "data-draft": name, oninput, onsubmit }, content);
}

const keepAll = (_, now) => now;

/** status is where a form says how its sending went. */
export const status = () => h("p.note", { role: "status", "data-managed": true, "data-key": "status" });

export const discardButton = (name, label = "Discard") =>
  h("button", { type: "button", "data-key": "discard", onclick: ({ target }) => (discardDraft(name), target.form.reset(), syncForms(), redraw()) }, label);

function describe({ title, state, message }) {
  if (state === "sending") return ["sent", "Sending…"];
  if (state === "refused") return ["failed", `${title} was not taken: ${message}`];
  return ["waiting", `${title} was not confirmed. Nothing sends it again by itself. If it has not arrived, send it again: unchanged, it cannot count twice.`];
}

/** syncForms gives each form its draft and its status. A failure that no form has shown, and any doubt, gets a banner. */
export function syncForms() {
  const elsewhere = new Map(allDrafts());
  for (const form of document.querySelectorAll("form[data-draft]")) {
    const name = form.dataset.draft;
    const draft = draftOf(name);
    for (const element of form.elements) {
      const value = draft?.fields[element.name] ?? (sent.has(name) ? undefined : element.defaultValue);
      if (value !== undefined && element.value !== value) element.value = value;
    }
    const [tone, text] = draft?.state ? describe(draft) : ["done", sent.get(name) ?? ""];
    const line = form.querySelector("[data-key=status]");
    if (line.textContent !== text) Object.assign(line, { className: `note ${tone}`, textContent: text });
    form.classList.toggle("sending", draft?.state === "sending");
    if (!form.checkVisibility()) continue;
    elsewhere.delete(name);
    if (draft?.state === "refused" && !draft.wasShown) editDraft(name, { wasShown: true });
  }
  const banner = ([name, draft]) =>
    h("p.row", { "data-key": name }, h("span.grow", describe(draft)[1]), draft.href !== location.hash && h("a", { href: draft.href }, "Go back to it"),
      h("button", { onclick: () => (editDraft(name, { state: null }), syncForms(), redraw()) }, "Close"));
  const isNews = ([, { state, wasShown }]) => state === "unconfirmed" || (state === "refused" && !wasShown);
  patch(document.querySelector("#unsent"), [...elsewhere].filter(isNews).map(banner));
}
