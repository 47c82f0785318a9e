// Keyboard shortcuts. Each one presses or focuses something that Tab reaches too.

const find = (selector) => document.querySelector(selector);

function step(by) {
  const items = [...document.querySelectorAll("main [data-item]")].filter((item) => item.checkVisibility());
  const at = items.findLastIndex((item) => item.contains(document.activeElement));
  items[Math.max(0, Math.min(at + by, items.length - 1))]?.focus();
}

const shortcuts = {
  r: () => find('#top nav [href="#/"]:not([hidden])')?.click(),
  b: () => find('#top nav [href="#/boards"]:not([hidden])')?.click(),
  i: () => find('#top nav [href="#/inbox"]:not([hidden])')?.click(),
  u: () => find(".crumbs a:last-of-type")?.click(),
  j: () => step(1),
  k: () => step(-1),
  g: () => find("#jump input").select(),
  t: () => find("#theme").click(),
  "/": () => (find("main [type=search]") ?? find("#jump input")).select(),
  "?": () => find("#keys").click(),
};
for (const n of [1, 2, 3, 4, 5, 6, 7, 8]) shortcuts[n] = () => find(`.tabs a:nth-child(${n})`)?.click();

const fields = "input, textarea, select";
let suspended = false;

/** lostFocus turns the shortcuts off if a field has gone from under the reader, who may still be typing. Esc, Tab or a click turns them on. */
export function lostFocus(element) {
  suspended ||= element.matches(fields);
}
addEventListener("pointerdown", () => (suspended = false));

export function onKey(event) {
  if (["Escape", "Tab"].includes(event.key)) suspended = false;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || find("dialog[open]")) return;
  if (event.target.matches(fields)) {
    if (event.key === "Escape") find("main").focus({ preventScroll: true });
  } else if (suspended) {
    if (event.key === " ") event.preventDefault(); // It would scroll the page.
  } else if (Object.hasOwn(shortcuts, event.key)) {
    event.preventDefault();
    shortcuts[event.key]();
  }
}
