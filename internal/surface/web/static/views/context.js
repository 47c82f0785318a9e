// A call's budget as one stacked bar. Each layer is a link to its part of the prompt.

import { getEntry, ifOpen } from "../api.js";
import { h, svg } from "../dom.js";
import { gist, number, percent, place, sum } from "../format.js";
import { itemLink, state, table } from "../parts.js";
import { itemHref } from "../route.js";

const order = ["system", "memory", "sources", "task", "output", "framing", "reply"];
const mostDividers = 60;

export function fates({ included, omitted }) {
  const cut = included?.filter((placement) => placement.cut).length ?? 0;
  return `${number((included?.length ?? 0) - cut)} kept, ${cut ? `${number(cut)} cut, ` : ""}${number(omitted?.length)} left out`;
}

/** removal says what emptied a receipt. */
export const removal = ({ erased }) => (erased ? "erased" : "pruned");

/** label names a passage by its file and its innermost heading, and any other entry by its first words. */
const label = (entry) =>
  h("span", { title: gist(entry) }, entry.source && h("span.dim", place(entry), " "), (entry.line && entry.title?.split(" > ").at(-1)) || gist(entry));

/** placementTable says what a view did with each entry, and why. */
export async function placementTable(placements) {
  const entries = await Promise.all(placements.map(({ id }) => ifOpen(getEntry(id))));
  return table(placements.map((p, i) => ({ ...p, entry: entries[i] })), [
    ["Entry", (p) => h("span.id.dim", p.id)],
    ["Fate", (p) => (p.cut || p.fate) && state(p.fate ?? "cut")],
    ["Text", ({ entry }) => (entry ? itemLink(itemHref(entry.id), label(entry)) : h("span.dim", "(pruned or erased)")), "wide"],
    ["Score", (p) => p.score > 0 && p.score.toFixed(2), "figure"],
    ["Tokens", (p) => p.tokens > 0 && !p.fate && number(p.tokens), "figure"],
    ["Why", (p) => h("span.why", p.reason), "dim"],
  ]);
}

export function contextBar(receipt, { chosen, tall } = {}) {
  const layers = order.map((name) => ({ name, size: receipt.layers?.[name] })).filter(({ size }) => size > 0);
  const used = sum(layers, ({ size }) => size);
  const total = Math.max(receipt.budget, used);
  const link = ({ name }) => ({ href: itemHref(receipt.id, { layer: name === chosen ? "" : name }), "aria-current": name === chosen && "true" });
  const divider = (at, width) => svg("line", { x1: percent(at, total), x2: percent(at, total), y2: "100%", "stroke-width": width });

  // The legend has the same links, so the keyboard and screen readers skip the drawing.
  const segment = (layer, i) => {
    const start = sum(layers.slice(0, i), ({ size }) => size);
    const within = (receipt.included ?? []).filter((placement) => placement.layer === layer.name);
    const divided = ["memory", "sources"].includes(layer.name) && within.length <= mostDividers;
    return svg("a", { ...link(layer), class: `layer-${layer.name}`, tabindex: -1 },
      svg("title", `${layer.name}: ${number(layer.size)} tokens`),
      svg("rect", { x: percent(start, total), width: percent(layer.size, total), height: "100%" }),
      divided && within.slice(1).map((_, n) => divider(start + sum(within.slice(0, n + 1), (placement) => placement.tokens), 0.75)),
      i > 0 && divider(start, 2));
  };
  return [
    svg("svg.bar.context", { class: tall && "tall", "aria-hidden": "true" }, layers.map(segment)),
    h("nav.row.legend", { "aria-label": "Layers, in tokens" },
      layers.map((layer) => h("a.swatch", { ...link(layer), class: `layer-${layer.name}`, "data-item": tall }, `${layer.name} `, h("span.dim", number(layer.size)))),
      total > used && h("span.swatch.layer-free", "unused ", h("span.dim", number(total - used)))),
  ];
}
