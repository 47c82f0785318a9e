// Keyboard shortcuts. Each one presses or focuses something that Tab reaches too.

const find = (selector) => document.querySelector(selector);

function step(by) {
  const items = [...document.querySelectorAll("main [data-item]")].filter((item) => item.checkVisibility());
  const at = items.findLastIndex((item) => item.contains(document.activeElement));
  items[Math.max(0, Math.min(at + by, items.length - 1))]?.focus();
}

const shortcuts = {
  r: () => find('#top nav [href="#/"]').click(),
  b: () => find('#top nav [href="#/boards"]').click(),
  i: () => find('#top nav [href="#/inbox"]').click(),
  u: () => find(".crumbs a:last-of-type")?.click(),
  j: () => step(1),
  k: () => step(-1),
  g: () => find("#jump input").select(),
  t: () => find("#theme").click(),
  "/": () => (find("main [type=search]") ?? find("#jump input")).select(),
  "?": () => find("#keys").click(),
};
for (const n of [1, 2, 3, 4, 5, 6]) shortcuts[n] = () => find(`.tabs a:nth-child(${n})`)?.click();

export function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || find("dialog[open]")) return;
  if (event.target.matches("input:not([type=checkbox]), textarea, select")) {
    if (event.key === "Escape") find("main").focus({ preventScroll: true });
  } else if (Object.hasOwn(shortcuts, event.key)) {
    event.preventDefault();
    shortcuts[event.key]();
  }
}
