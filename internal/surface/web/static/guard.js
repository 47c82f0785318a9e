// Keeps a click from deciding what the reader has not had the chance to read.
//
// A form marks what it decides with data-subject, whose value changes when that does. Its buttons work only once the
// whole subject has been on the screen, and a moment has passed, since it last changed or moved. If they came to
// rest under the pointer, the pointer must also leave them, or click again.

import { h } from "./dom.js";

const readingTime = 1000;
const watches = new WeakMap(); // by subject: {signature, seen, timer, read, underPointer}
let pointer = null;

const subjects = () => [...document.querySelectorAll("[data-subject]")];
const buttonsOf = (subject) => subject.closest("form").querySelector(".buttons");
const isUnderPointer = (subject) => Boolean(pointer && document.elementFromPoint(...pointer)?.closest("button")?.parentElement === buttonsOf(subject));

const ceiling = () => document.querySelector("#top").offsetHeight;

/** look notes how many pixels of each subject have been seen, from its top with no gap, and shows which buttons work. */
function look() {
  const floor = document.querySelector("#banners").getBoundingClientRect().top;
  for (const subject of subjects()) {
    const watch = watches.get(subject);
    const { top, height } = subject.getBoundingClientRect();
    const [from, to] = [ceiling() - top, floor - top];
    const isOnScreen = !document.hidden && from < height && to > 0;
    if (isOnScreen && from <= watch.seen + 1) watch.seen = Math.max(watch.seen, to);
    if (isOnScreen && watch.seen >= height - 1) watch.timer ??= setTimeout(() => ((watch.read = true), look()), readingTime);
    else watch.timer = clearTimeout(watch.timer);
    for (const button of buttonsOf(subject).querySelectorAll("button:not([type=button])")) button.ariaDisabled = watch.read ? null : "true";
  }
}
for (const event of ["scroll", "visibilitychange"]) addEventListener(event, look, { capture: true });

addEventListener("pointermove", (event) => {
  pointer = event.pointerType === "touch" ? null : [event.clientX, event.clientY];
  for (const subject of subjects()) watches.get(subject).underPointer &&= isUnderPointer(subject);
});

/** guarding makes a change to the page, and starts the wait again for each subject that it adds, changes or moves. */
export function guarding(change) {
  const top = (subject) => buttonsOf(subject).getBoundingClientRect().top;
  const before = new Map(subjects().map((subject) => [subject, top(subject)]));
  change();
  for (const subject of subjects()) {
    const signature = subject.dataset.subject;
    const isAsItWas = signature === watches.get(subject)?.signature && Math.abs(top(subject) - before.get(subject)) <= 2;
    if (!isAsItWas) watches.set(subject, { signature, seen: 0, underPointer: isUnderPointer(subject) });
  }
  look();
}

/** guardNote is where a form with a subject says why a click did nothing. */
export const guardNote = () => h("p.note.waiting", { role: "alert", "data-managed": true, "data-key": "guard" });

/** admit says whether a form may be sent. If not, it says so in the form, and scrolls to what has not been seen. */
export function admit(form) {
  const subject = form.querySelector("[data-subject]");
  if (!subject) return true;
  const watch = watches.get(subject);
  const isReady = watch.read && !watch.underPointer;
  watch.underPointer = false;
  const { top, height } = subject.getBoundingClientRect();
  const isUnseen = watch.seen < height - 1;
  const why = isUnseen ? "some of this has not been on the screen" : "this had only just come on the screen, changed or moved";
  form.querySelector("[data-key=guard]").textContent = isReady ? "" : `Nothing was sent, because ${why}. Read it, and choose again.`;
  if (isUnseen) scrollBy(0, top + watch.seen - 2 * ceiling());
  return isReady;
}
