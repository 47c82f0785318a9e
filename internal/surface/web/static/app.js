// Draws the page that the URL names, and draws it again as the board changes.

import { may, token } from "./api.js";
import { h, patch } from "./dom.js";
import { syncForms } from "./forms.js";
import { clip } from "./format.js";
import { guarding } from "./guard.js";
import { lostFocus, onKey } from "./keys.js";
import { follow, inbox } from "./live.js";
import { empty } from "./parts.js";
import { currentRoute, itemHref } from "./route.js";
import { arrive, leave } from "./scroll.js";
import { mayOpen, noteSignedIn, signInByLink, signInPage, signOut } from "./session.js";
import { boardPage, boardsPage } from "./views/boards.js";
import { callPage } from "./views/call.js";
import { entryPage } from "./views/entry.js";
import { inboxPage } from "./views/inbox.js";
import { runPage } from "./views/run.js";
import { runsPage } from "./views/runs.js";
import { taskPage } from "./views/task.js";

// A page turns a route into nodes. Each section has one for its list, one for an item, or both.
const home = (route) => (may("reply") && !may("read") ? inboxPage : runsPage)(route);
const lists = { "": home, runs: runsPage, boards: boardsPage, inbox: inboxPage };
const items = { runs: runPage, boards: boardPage, inbox: inboxPage, entries: entryPage, tasks: taskPage, calls: callPage };

const leastRest = 100; // milliseconds between two live updates
const slowDrawing = 3000; // after which the page is dimmed, since it may be out of date
const find = (selector) => document.querySelector(selector);
const main = find("main");
let link = null; // as follow reports it
let shown = null; // the route on the screen
let latest = 0; // counts drawings, so that a slow one cannot overwrite a later one

function failure({ code, message }) {
  if (code === "unauthorized") return signInPage(startAfresh);
  const title = {
    forbidden: "This token may not see this page",
    not_found: token?.name ? "Not found, or not open to this token" : "Not found",
  }[code];
  return h("section.card", { role: "alert" }, empty(title ?? "This page could not be read", message));
}

async function build(route) {
  const pages = route.id ? items : lists;
  if (!token) throw { code: link === "offline" ? "unavailable" : "unauthorized", message: "The inspector's server does not answer." };
  if (!Object.hasOwn(pages, route.section)) throw { code: "not_found", message: "The inspector has no such page." };
  const page = h("div", await pages[route.section](route));
  for (const a of page.querySelectorAll("a[href]")) if (!mayOpen(a.getAttribute("href"))) a.removeAttribute("href");
  return [...page.children];
}

async function draw() {
  if (!token && !link) return; // The first ping is under way.
  const drawing = ++latest;
  const route = currentRoute();
  const moved = route.visit !== shown?.visit;
  const slow = setTimeout(() => drawing === latest && link === "live" && (main.ariaBusy = "true"), slowDrawing);
  const nodes = await build(route).catch((error) => {
    if (error.code !== "unavailable") return [failure(error)];
    if (link === "live") setTimeout(refresh, slowDrawing); // One request was lost, and no event may follow.
    return moved ? [failure(error)] : null; // What is on the screen is worth more than an error.
  });
  clearTimeout(slow);
  if (drawing !== latest || !nodes) return;

  const elsewhere = route.section !== shown?.section || route.id !== shown?.id;
  const focused = document.activeElement;
  guarding(() => {
    if (moved) leave();
    if (elsewhere) main.replaceChildren();
    patch(main, nodes);
    syncForms();
    if (moved) arrive(route.path !== shown?.path);
  });
  main.ariaBusy = null;
  if (elsewhere && shown) main.focus({ preventScroll: true });
  else if (focused !== document.activeElement) focused.focus({ preventScroll: true }); // It moved.
  if (!elsewhere && focused !== document.activeElement) { // It went.
    main.focus({ preventScroll: true });
    if (!moved) lostFocus(focused);
  }
  shown = route;
  drawFrame(route);
}

function drawFrame({ section }) {
  document.title = `${clip(find("main :is(h1, h2)")?.textContent ?? "", 60)} · Chilpan`;
  const current = { boards: "#/boards", entries: "#/boards", inbox: "#/inbox" }[section] ?? "#/";
  for (const a of document.querySelectorAll("#top nav a")) Object.assign(a, { hidden: !mayOpen(a.hash), ariaCurrent: a.hash === current ? "page" : null });
  find("#jump").hidden = !may("read");
  const limits = [token?.can.join(", "), token?.board && `board ${token.board}`, token?.scope && `scope ${token.scope}`].filter(Boolean);
  Object.assign(find("#token"), { hidden: !token, textContent: token?.name ? `Sign ${token.name} out` : "Sign out", title: limits.join("; ") });
  const count = ({ length }) => Object.assign(find("#waiting"), { textContent: length, hidden: !length });
  inbox().then(count, () => {}); // The page itself reports trouble.
}

// However fast changes come, one drawing follows another, and drawing takes at most half of the time.
let stale = false;
let refreshing = false;
async function refresh() {
  stale = true;
  if (refreshing) return;
  for (refreshing = true; stale; ) {
    stale = false;
    const began = performance.now();
    await draw();
    await new Promise((resolve) => setTimeout(resolve, Math.min(Math.max(leastRest, performance.now() - began), 1000)));
  }
  refreshing = false;
}

function showLink(state) {
  link = state;
  if (state === "live") noteSignedIn();
  if (state === "offline" && shown?.visit === currentRoute().visit) main.ariaBusy = null; // The banner says it.
  find("#trouble").hidden = state !== "offline" || !shown; // A page that was never drawn says why by itself.
  Object.assign(find("#link"), { className: `state ${{ live: "done", offline: "failed" }[state] ?? "ready"}`, textContent: state });
}

const root = document.documentElement;
if (localStorage.theme) root.dataset.theme = localStorage.theme;
find("#theme").onclick = () => {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
};
find("#skip").onclick = () => main.focus();
find("#token").onclick = () => signOut().then(startAfresh);
find("#keys").onclick = () => find("#help").showModal();
find("#jump").onsubmit = (event) => {
  event.preventDefault();
  location.hash = itemHref(new FormData(event.target).get("id").trim().toLowerCase());
  event.target.reset();
};
addEventListener("keydown", onKey);
addEventListener("hashchange", async () => {
  main.ariaBusy = "true";
  if (await signInByLink()) await startAfresh();
  draw();
});
addEventListener("resize", refresh);
addEventListener("redraw", refresh);

if (!JSON.rawJSON) { // It would show other numbers than the board has.
  main.replaceChildren(empty("This browser is too old", "The inspector needs one from 2025 or later."));
  throw new Error("JSON.rawJSON is missing");
}
await signInByLink();
const startAfresh = follow(showLink);
