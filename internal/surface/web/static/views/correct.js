// The form with which a person corrects a role's output.

import { get, getRules, getRun, ifOpen, may, post } from "../api.js";
import { sideBySide } from "../diff.js";
import { h } from "../dom.js";
import { draftOf } from "../drafts.js";
import { dataFields } from "../fields.js";
import { content } from "../format.js";
import { discardButton, field, form, status, textBox } from "../forms.js";
import { guardNote } from "../guard.js";
import { itemHref } from "../route.js";
import { isClosed } from "./actions.js";

/** correctionName is the same for every version of an output, so a draft outlasts someone else's correction. */
export const correctionName = (entry) => `correct ${entry.corrects ?? entry.id}`;

/** correctionForm is null for an entry that this token cannot correct, unless there is a draft for it. */
export async function correctionForm(entry) {
  const name = correctionName(entry);
  const run = may("reply") && entry.task && !entry.system && (await ifOpen(getRun(entry.run)));
  if (!run || ((entry.retracted || entry.replaced_by || isClosed(run) || run.state === "limit") && !draftOf(name))) return null;

  const [task, rules] = await Promise.all([get(`tasks/${entry.task}`), getRules(run.rules)]);
  const role = rules.roles.find((role) => role.name === task.role);
  const { schema } = role.person ?? role.external ?? role.output ?? {};
  // A draft goes on from the version that it began with, since its fields stand for places in that one's data. Its target is the
  // version that saving replaces, which must stay the same while a save is in doubt. Its saved is the version that it has made.
  const draft = draftOf(name);
  const isInDoubt = ["sending", "unconfirmed"].includes(draft?.state);
  const base = { id: entry.id, text: entry.text, data: entry.data, ...draft?.about, ...(!isInDoubt && { target: { id: entry.id, text: entry.text } }) };
  const isOvertaken = ![base.id, base.saved].includes(entry.id) && !isInDoubt;
  const data = (schema || base.data !== undefined) && dataFields(name, schema, base.data);
  const send = async ({ fields: { text = base.text, ...fields }, key }) => {
    const { target } = base;
    if (target.text && !text.trim()) throw new Error("a correction cannot empty the text");
    const correction = { text: text === target.text ? undefined : text, data: data ? data.read(fields) : undefined };
    base.saved = (await post(`entries/${target.id}/correct`, correction, key)).id;
    if (location.hash === itemHref(entry.id)) location.hash = itemHref(base.saved);
    return `Saved as ${base.saved}.`;
  };
  const attributes = { class: "stack correction", "aria-label": `Correct ${entry.id}` };
  return form(name, { title: `Your correction of ${entry.id}`, about: base, send, attributes },
    h("div.stack", { "data-key": base.id }, field(h("b", "text"), textBox({ name: "text" }, base.text)), data?.nodes),
    isOvertaken && h("div.note.stack.tight", { "data-subject": entry.id, "data-key": "overtaken" },
      h("p", `${entry.author} has corrected this since you began. Saving puts the form above in the place of their version.`),
      sideBySide(["What you began with", content(base)], ["Their version", content(entry)])),
    h("div.row.buttons", { "data-key": "buttons" },
      h("button.primary", isOvertaken ? "Save over theirs" : "Save the correction"), discardButton(name, "Undo my changes"),
      h("span.dim", "What rests on it is retracted, and worked again.")),
    isOvertaken && guardNote(), status());
}
