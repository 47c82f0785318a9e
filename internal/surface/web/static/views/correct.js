// The form with which a person corrects a role's output.

import { get, getRules, getRun, ifOpen, may, post } from "../api.js";
import { h } from "../dom.js";
import { draftOf } from "../drafts.js";
import { dataFields } from "../fields.js";
import { discardButton, field, form, status, textBox } from "../forms.js";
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
  const data = (schema || entry.data !== undefined) && dataFields(name, schema, entry.data);
  const send = async ({ fields, key }) => {
    if (fields.text?.trim() === "") throw new Error("a correction cannot empty the text");
    const { id } = await post(`entries/${entry.id}/correct`, { text: fields.text, data: data ? data.read(fields) : undefined }, key);
    if (location.hash === itemHref(entry.id)) location.hash = itemHref(id);
    return `Saved as ${id}.`;
  };
  return form(name, { title: `Your correction of ${entry.id}`, send, attributes: { class: "stack correction", "aria-label": `Correct ${entry.id}` } },
    field(h("b", "text"), textBox({ name: "text" }, entry.text)), data?.nodes,
    h("div.row", h("button.primary", "Save the correction"), discardButton(name, "Undo my changes"), h("span.dim", "What rests on it is retracted, and worked again.")),
    status());
}
