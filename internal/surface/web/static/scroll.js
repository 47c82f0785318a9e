// Where the page is scrolled to. The browser cannot restore that, since a page is drawn after its URL has changed.

const mostPlaces = 100;
const places = new Map(JSON.parse(sessionStorage.getItem("scroll"))); // by history entry
let entry = null; // the one on the screen
let turned = null; // the list whose pager was just clicked

history.scrollRestoration = "manual";
addEventListener("click", ({ target }) => (turned = target.closest(".pager a")?.parentElement.parentElement));
addEventListener("pagehide", () => {
  leave();
  sessionStorage.setItem("scroll", JSON.stringify([...places].slice(-mostPlaces)));
});

const scrollers = () => [document.scrollingElement, ...document.querySelectorAll("main .scroll")];

/** leave notes the position, before another URL is drawn. */
export function leave() {
  places.delete(entry);
  if (entry) places.set(entry, scrollers().map(({ scrollLeft, scrollTop }) => [scrollLeft, scrollTop]));
}

/** arrive scrolls a URL that has just been drawn: to where it was left, to the top of a new page or list, or to what was opened. */
export function arrive(isOtherPage) {
  if (!history.state) history.replaceState(String(Math.random()), "");
  entry = history.state;
  if (places.has(entry)) {
    scrollers().forEach((element, i) => element.scrollTo(...(places.get(entry)[i] ?? [0, 0])));
  } else if (turned?.isConnected && turned.getBoundingClientRect().top + scrollY > innerHeight / 2) {
    turned.scrollIntoView();
  } else {
    if (isOtherPage || turned) scrollTo(0, 0);
    if (!turned) [...document.querySelectorAll("main [data-reveal]")].at(-1)?.scrollIntoView({ block: "nearest" });
  }
  turned = null;
}
