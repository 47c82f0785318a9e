// One row of a table, beside the passages that it rests on.

import { getEntry, getEntryOrStub, ifOpen, itemAbove } from "../api.js";
import { h } from "../dom.js";
import { content, place } from "../format.js";
import { card, empty, idLink } from "../parts.js";
import { amend, itemHref } from "../route.js";
import { passage } from "./cited.js";
import { correctionForm } from "./correct.js";
import { lostCorrections } from "./draft.js";
import { standing } from "./entries.js";
import { staleCard } from "./stale.js";

const mostFollowed = 50;

/** rowPanel opens the row that the route names, in its newest version. The ids are the table's, in order. */
export async function rowPanel(route, ids) {
  let entry = await ifOpen(getEntry(route.query.row));
  while (entry?.replaced_by) entry = await ifOpen(getEntry(entry.replaced_by));
  const close = h("a", { href: amend(route, { row: "" }) }, "Close");
  if (!entry) return [card(["Row", close], empty(`${route.query.row} is gone, or not open to this token`)), await lostCorrections()];

  const item = await itemAbove(entry);
  const [correction, { sources, more }] = await Promise.all([correctionForm(entry), sourcesOf(entry)]);
  const at = ids.indexOf(entry.id);
  const step = (label, id) => at >= 0 && id && h("a", { href: amend(route, { row: id }), "data-key": label }, label);
  const source = (own) =>
    h("div.stack.tight", { "data-key": own.id },
      h("p.row", h("a.place.whole", { href: itemHref(own.id) }, place(own) || `${own.kind} ${own.id}`), standing(own), h("span.dim", own.title)), passage(own));
  return h("div.stack.panel", { "data-key": "row" },
    h("div.columns",
      card([place(item ?? {}) || entry.kind, h("span", { "data-reveal": true }, idLink(entry.id)),
        standing(entry), entry.corrects && h("span.dim", `corrected by ${entry.author}`),
        h("span.push"), step("Previous", ids[at - 1]), step("Next", ids[at + 1]), close],
        h("div.stack", correction ?? h("pre", content(entry)))),
      card(sources.length || !item ? "What it cites" : "Its item, since it cites nothing",
        h("div.stack.passages", sources.length ? sources.map(source) : item ? source(item) : h("p.dim", "Nothing."),
          more && h("p.dim", "There are more under ", idLink(entry.id), ".")))),
    staleCard(route, entry.stale));
}

/** sourcesOf follows citations through findings and digests, down to what names a file or cites nothing. */
async function sourcesOf(entry) {
  const [ids, sources] = [new Set(entry.cites), []];
  let followed = 0;
  for (const id of ids) { // It grows meanwhile.
    if (followed++ === mostFollowed) return { sources, more: true };
    const cited = await getEntryOrStub(id);
    if (cited.source || !cited.cites) sources.push(cited);
    else cited.cites.forEach((next) => ids.add(next));
  }
  return { sources };
}
