// An entry's text, whose citations open their sources, and those theirs, down to file and line.
// The URL holds the way down: ?cite=e40.e12 opens e40, and e12 within it.

import { getEntryOrStub, withItem } from "../api.js";
import { h } from "../dom.js";
import { content, gist, json, number, place } from "../format.js";
import { idLink, paged } from "../parts.js";
import { amend, itemHref } from "../route.js";
import { standing } from "./entries.js";

const mostCharacters = 20_000; // but for an entry's own page
const mostMarks = 500;
const mostLines = 500;
const deepest = 8;

/** cited draws an entry that is reached by a trail of citations, and below it what it cites. */
export async function cited(route, entry, { trail = [], whole = false } = {}) {
  const wanted = route.query.cite?.split(".") ?? [];
  const cites = entry.cites ?? [];
  // The last source that was asked for opens its own first one, so that one click reaches a file.
  const open = trail.length >= deepest ? null : (wanted[trail.length] ?? (trail.length ? cites[0] : null));
  const toggle = (id) => ({
    href: amend(route, { cite: [...trail, ...(id !== open ? [id] : trail.length ? ["-"] : [])].join(".") }),
    "aria-expanded": String(id === open),
  });
  const [listed, pager] = paged(route, cites, { parameter: `sources${trail.length}`, size: 20 });
  const sources = await Promise.all([...new Set(cites.includes(open) ? [...listed, open] : listed)].map((id) => getEntryOrStub(id).then(withItem)));

  const item = async (source) =>
    h("li", { "data-key": source.id, "data-reveal": source.id === wanted.at(-1) },
      h("div.row",
        h("a.cite", { ...toggle(source.id), "data-item": true }, source.id),
        h("a.place", { href: itemHref(source.id), class: source.source && "id" }, place(source) || source.item || source.kind),
        standing(source),
        h("span.line.dim", source.id === open ? source.title || (source.author && `by ${source.author}`) : gist(source))),
      source.id === open && h("div.source.stack.tight", await cited(route, source, { trail: [...trail, source.id] })));

  const text = whole ? entry.text : entry.text.slice(0, mostCharacters);
  return [
    text && (entry.line ? numbered(text, entry) : h("p.text", { class: !trail.length && "large" }, marked(text, cites, toggle))),
    !text && entry.data === undefined && entry.replaced_by && h("p.dim", "Only an admin may read a version that has been replaced."),
    text !== entry.text && h("p.dim", `${number(entry.text.length - text.length)} more characters are in `, idLink(entry.id)),
    entry.data !== undefined && h("pre.block", json(entry.data).slice(0, whole ? undefined : mostCharacters)),
    sources.length > 0 && h("ol.sources", { "aria-label": `Sources of ${entry.id}` }, await Promise.all(sources.map(item))),
    pager,
  ];
}

/** passage draws an entry that is a source, without its citations. */
export const passage = (entry) => (entry.line && entry.text ? numbered(entry.text, entry) : h("p.text", content(entry) || gist(entry)));

/** marked turns marks such as [e12] and [e12, e13] into links, if the entry does cite them. */
function marked(text, cites, toggle) {
  const known = new Set(cites);
  const pieces = text.split(/(\[e\d+(?:[,;] ?e\d+){0,19}\])/);
  const rest = pieces.splice(2 * mostMarks).join("");
  return [...pieces.map((piece, i) => {
    const ids = i % 2 ? piece.match(/e\d+/g) : [];
    return ids.length && ids.every((id) => known.has(id)) ? ids.map((id, n) => [n > 0 && " ", h("a.cite", toggle(id), id)]) : piece;
  }), rest];
}

function numbered(text, { source, line: first, unit }) {
  const lines = text.split("\n");
  // Text drawn out of a PDF, a table or a web page does not have the lines of its file.
  if (unit || /\.(x?html?|json)$/i.test(source)) return h("p.text", text);
  if (lines.length > mostLines) return h("pre", text);
  return h("pre.lines", { class: /\.(md|txt)$/.test(source) && "prose" },
    lines.map((line, i) => h("span", { "data-line": first + i }, h("span", line || " "))));
}
