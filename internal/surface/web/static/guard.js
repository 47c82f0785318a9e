// Keeps a click from deciding what the reader has not had the chance to read.
//
// A form marks what it decides with data-subject, whose value changes when that does. Its buttons work only once the
// subject has been on the screen for a moment, since it last changed or moved. If they came to rest under the pointer,
// the pointer must also leave them, or click twice.

const readingTime = 1000;
const watches = new WeakMap(); // by subject: {signature, read, underPointer, timer}
let pointer = null;

const subjects = () => [...document.querySelectorAll("[data-subject]")];
const buttonsOf = (subject) => subject.closest("form").querySelector(".buttons");
const isReady = ({ read, underPointer }) => read && !underPointer;
const isUnderPointer = (subject) => Boolean(pointer && document.elementFromPoint(...pointer)?.closest("button")?.parentElement === buttonsOf(subject));

function mark(subject) {
  for (const button of buttonsOf(subject).children) button.ariaDisabled = watches.get(subject).read ? null : "true";
}

const onScreen = new IntersectionObserver((changes) => {
  for (const { target, isIntersecting } of changes) {
    const watch = watches.get(target);
    clearTimeout(watch.timer);
    if (!isIntersecting) continue;
    watch.timer = setTimeout(() => {
      watch.read = true;
      if (target.isConnected) mark(target);
    }, readingTime);
  }
}, { rootMargin: "-60px 0px 0px" }); // What is behind the page's header is not on the screen.

addEventListener("pointermove", (event) => {
  pointer = event.pointerType === "touch" ? null : [event.clientX, event.clientY];
  for (const subject of subjects()) watches.get(subject).underPointer &&= isUnderPointer(subject);
});

/** guarding makes a change to the page, and starts the wait again for each subject that it adds, changes or moves. */
export function guarding(change) {
  const top = (subject) => buttonsOf(subject).getBoundingClientRect().top;
  const before = new Map(subjects().map((subject) => [subject, top(subject)]));
  change();
  for (const subject of new Set([...before.keys(), ...subjects()])) {
    const [watch, signature] = [watches.get(subject), subject.isConnected && subject.dataset.subject];
    if (!signature || signature !== watch?.signature || Math.abs(top(subject) - before.get(subject)) > 2) {
      clearTimeout(watch?.timer);
      onScreen.unobserve(subject);
      watches.set(subject, { signature, read: false, underPointer: signature && isUnderPointer(subject) });
      if (signature) onScreen.observe(subject);
    }
    if (signature) mark(subject);
  }
}

/** admit says whether a form may be sent. If not, it says so in the form, and brings the subject into view. */
export function admit(form) {
  const subject = form.querySelector("[data-subject]");
  if (!subject) return true;
  const watch = watches.get(subject);
  const ready = isReady(watch);
  watch.underPointer = false;
  form.querySelector("[data-key=guard]").textContent = ready ? "" : "Nothing was sent, because this had only just appeared, changed or moved. Read it, and choose again.";
  if (!ready) subject.scrollIntoView({ block: "nearest" });
  return ready;
}
