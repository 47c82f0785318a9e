// Two texts side by side, with the words that differ marked.

import { h } from "./dom.js";

const mostPairs = 1_000_000; // of words to compare; beyond that, all between the first and last difference is marked

/** sideBySide takes a [title, text] for each side. A side with no text shows its title alone. */
export function sideBySide([oldTitle, oldText], [newTitle, newText]) {
  const [before, after] = [oldText, newText].map((text) => text?.match(/\s+|[\p{L}\p{M}\p{N}]+|./gsu) ?? []);
  const [keptBefore, keptAfter] = shared(before, after);
  const side = (title, words, kept, tag) => h("div.stack.tight", h("p.dim", title), words.length > 0 && h("p.text.block", marked(words, kept, tag)));
  return h("div.pair", side(oldTitle, before, keptBefore, "del"), side(newTitle, after, keptAfter, "ins"));
}

function marked(words, kept, tag) {
  const runs = [];
  words.forEach((word, i) => (i > 0 && kept[i] === kept[i - 1] ? (runs.at(-1).text += word) : runs.push({ text: word, kept: kept[i] })));
  return runs.map(({ text, kept }) => (kept ? text : h(tag, text)));
}

/** shared says of each word of both lists whether it is in their longest common subsequence. */
function shared(a, b) {
  const [inA, inB] = [a.map(() => false), b.map(() => false)];
  let [start, endA, endB] = [0, a.length, b.length];
  for (; start < Math.min(endA, endB) && a[start] === b[start]; start++) inA[start] = inB[start] = true;
  while (start < Math.min(endA, endB) && a[endA - 1] === b[endB - 1]) inA[--endA] = inB[--endB] = true;
  const [rows, columns] = [endA - start, endB - start];
  if (rows * columns > mostPairs) return [inA, inB];

  const longest = Array.from({ length: rows + 1 }, () => new Uint16Array(columns + 1)); // from each pair of places to the end
  const same = (i, j) => a[start + i] === b[start + j];
  for (let i = rows - 1; i >= 0; i--) {
    for (let j = columns - 1; j >= 0; j--) longest[i][j] = same(i, j) ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
  }
  for (let i = 0, j = 0; i < rows && j < columns; ) {
    if (same(i, j)) inA[start + i++] = inB[start + j++] = true;
    else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
    else j++;
  }
  return [inA, inB];
}
