// One entry: its text and sources, where it came from, and the other versions of its key.

import { get, getEntry, ifOpen, withItem } from "../api.js";
import { h } from "../dom.js";
import { draftOf } from "../drafts.js";
import { gist, place } from "../format.js";
import { boardLink, card, cursorPager, facts, heading, idLink, itemLink, pageSize, runLink, state, table, time } from "../parts.js";
import { itemHref } from "../route.js";
import { cited } from "./cited.js";
import { correctionForm, correctionName } from "./correct.js";
import { lostCorrections } from "./draft.js";
import { standing } from "./entries.js";
import { staleCard } from "./stale.js";

export async function entryPage(route) {
  const drafts = (await ifOpen(getEntry(route.id))) ? [] : (await lostCorrections()).filter(Boolean);
  if (drafts.length) return drafts;
  const entry = await getEntry(route.id).then(withItem);
  const [body, correction, versions] = await Promise.all([cited(route, entry, { whole: true }), correctionForm(entry), entry.key && history(route, entry)]);
  const provenance = facts({
    Author: entry.author,
    Written: [time(entry.time), ` at seq ${entry.seq}`],
    Source: place(entry),
    Item: !entry.source && entry.item,
    Key: entry.key && `${entry.key}, version ${entry.version}`,
    "Replaced by": idLink(entry.replaced_by),
    Corrects: idLink(entry.corrects),
    Answers: idLink(entry.parent),
    [entry.corrects ? "For task" : "By task"]: idLink(entry.task),
    "Stands for": entry.covers && [entry.covers.slice(0, pageSize).map((id) => [idLink(id), " "]), entry.covers.length > pageSize && "…"],
    Confidence: entry.confidence,
    Scope: entry.scope,
    "Visible to": entry.visible_to?.join(", "),
    Tags: entry.tags?.join(", "),
  });
  return [
    heading([boardLink(entry.board), runLink(entry.run)], `${entry.kind} ${entry.id}`,
      standing(entry), entry.stale && state("stale"), entry.title, entry.pinned && "pinned", entry.system && "written by Chilpan"),
    staleCard(route, entry.stale),
    h("div.columns.uneven",
      card(place(entry) || entry.item || "Text", h("div.stack", body,
        correction && h("details", { open: Boolean(draftOf(correctionName(entry))), "data-key": "correct" }, h("summary.button", "Correct…"), correction))),
      card("Provenance", h("div.stack", provenance))),
    versions,
  ];
}

async function history(route, { id, board, key, scope }) {
  const query = { board, key, scope, history: true, order: "newest", clip: 240, limit: pageSize, cursor: route.query.cursor };
  const { items, next } = await get("entries", query);
  return card("History of this key", table(items.filter((version) => version.scope === scope), [
    ["Version", (version) => h(version.id === id ? "b" : "span", `v${version.version}`)],
    ["Entry", (version) => h("span.id.dim", version.id)],
    ["Text", (version) => itemLink(itemHref(version.id), gist(version)), "wide"],
    ["Standing", (version) => standing(version) || state("current")],
    ["Author", (version) => version.author, "dim"],
    ["Written", (version) => time(version.time), "figure dim"],
  ]), cursorPager(route, next));
}
