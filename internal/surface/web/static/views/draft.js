// Drafts that have outlasted their forms.

import { getEntry, ifOpen } from "../api.js";
import { h } from "../dom.js";
import { allDrafts, draftOf, editDraft } from "../drafts.js";
import { labelOf } from "../fields.js";
import { discardButton, form, status } from "../forms.js";
import { card } from "../parts.js";

/** draftCard shows what was typed, beside what became of the thing that it was for. */
export function draftCard(name, head, outcome) {
  const draft = draftOf(name);
  if (!draft) return null; // It was discarded meanwhile.
  const typed = Object.entries(draft.fields).filter(([field]) => !field.startsWith("items "));
  return form(name, { title: draft.title, about: draft.about, send() {} }, card(head,
    h("div.stack",
      typed.map(([field, text]) => h("div.stack.tight", h("span.dim", labelOf(field)), h("p.text.block", text))),
      h("div.row", h("p.note.outcome.grow", outcome), discardButton(name)), status())));
}

/** lostCorrections are the drafts for entries that have been erased or pruned, or that the token can no longer see. */
export const lostCorrections = () =>
  Promise.all([...allDrafts()].filter(([name]) => name.startsWith("correct ")).map(async ([name, { about: { id } }]) => {
    if (await ifOpen(getEntry(id))) return null;
    editDraft(name, { about: { id, text: "" } }); // Its copy of the entry must go too.
    return draftCard(name, `Your correction of ${id}`, `entry ${id} is gone, or not open to this token`);
  }));
