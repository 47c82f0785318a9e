// Draws the page that the URL names, and draws it again as the board changes.

import { forgetLists, getToken, signIn, signOut } from "./api.js";
import { h, patch } from "./dom.js";
import { clip } from "./format.js";
import { onKey } from "./keys.js";
import { follow, inbox } from "./live.js";
import { empty } from "./parts.js";
import { currentRoute, itemHref } from "./route.js";
import { boardPage, boardsPage } from "./views/boards.js";
import { callPage } from "./views/call.js";
import { entryPage } from "./views/entry.js";
import { inboxPage } from "./views/inbox.js";
import { runPage } from "./views/run.js";
import { runsPage } from "./views/runs.js";
import { taskPage } from "./views/task.js";

// A page turns a route into nodes. Each section has one for its list, one for an item, or both.
const lists = { "": runsPage, runs: runsPage, boards: boardsPage, inbox: inboxPage };
const items = { runs: runPage, boards: boardPage, inbox: inboxPage, entries: entryPage, tasks: taskPage, calls: callPage };

const leastRest = 100; // milliseconds between two live updates
const find = (selector) => document.querySelector(selector);
const main = find("main");
let shown = null; // the route on the screen
let latest = 0; // counts drawings, so that a slow one cannot overwrite a later one

let refusal = ""; // why the token that was typed did not get in

function signInForm() {
  const onsubmit = async (event) => {
    event.preventDefault();
    const token = new FormData(event.target).get("token").trim();
    event.target.reset();
    refusal = await signIn(token).then(() => "", (error) => error.message);
    startAfresh();
    draw();
  };
  return h("form.stack.tight.sign-in", { onsubmit },
    h("div.row",
      h("input", { type: "password", name: "token", required: true, autocomplete: "off", placeholder: "Or paste a token", "aria-label": "Token" }),
      h("button", "Sign in")),
    h("p.note.failed", refusal));
}

async function failure({ code, message }) {
  if (code === "unauthorized") {
    find("#trouble").hidden = true;
    return [empty("Not signed in", "Open the link that this prints:", "coordinator ui"), signInForm()];
  }
  if (code === "forbidden") return empty("This token may not see this page", message);
  if (code !== "not_found") return empty("This page could not be read", message);
  return empty((await getToken().catch(() => null)) ? "Not found, or not open to this token" : "Not found", message);
}

async function build(route) {
  const pages = route.id ? items : lists;
  if (!Object.hasOwn(pages, route.section)) throw { code: "not_found", message: "The inspector has no such page." };
  return [await pages[route.section](route)].flat(Infinity).filter(Boolean);
}

async function draw() {
  const drawing = ++latest;
  const route = currentRoute();
  const moved = JSON.stringify(route) !== JSON.stringify(shown);
  // What is on the screen is worth more than an error while the server is away.
  const nodes = await build(route).catch(async (error) =>
    error.code === "unavailable" && !moved ? null : [h("section.card", { role: "alert" }, await failure(error))],
  );
  if (drawing !== latest || !nodes) return;

  const elsewhere = route.section !== shown?.section || route.id !== shown?.id;
  const focused = document.activeElement;
  if (elsewhere) main.replaceChildren();
  patch(main, nodes);
  main.ariaBusy = null;
  if (elsewhere) scrollTo(0, 0);
  if (elsewhere && shown) main.focus({ preventScroll: true });
  else if (focused !== document.activeElement) (focused.isConnected ? focused : main).focus({ preventScroll: true }); // It moved, or went.
  if (moved) [...main.querySelectorAll("[data-reveal]")].at(-1)?.scrollIntoView({ block: "nearest" });
  shown = route;
  drawFrame(route);
}

function drawFrame({ section }) {
  document.title = `${clip(find("main :is(h1, h2)")?.textContent ?? "", 60)} · Chilpan`;
  const current = { boards: "#/boards", entries: "#/boards", inbox: "#/inbox" }[section] ?? "#/";
  for (const link of document.querySelectorAll("#top nav a")) link.ariaCurrent = link.hash === current ? "page" : null;
  const count = ({ length }) => Object.assign(find("#waiting"), { textContent: length, hidden: !length });
  inbox().then(count, (error) => error.code === "unauthorized" && count([])); // The page itself reports trouble.
  getToken().then(drawToken, (error) => error.code === "unauthorized" && drawToken());
}

function drawToken(token) {
  const limits = token && [token.can.join(", "), token.board && `board ${token.board}`, token.scope && `scope ${token.scope}`].filter(Boolean);
  Object.assign(find("#token"), { hidden: !token, textContent: token ? `Sign ${token.name} out` : "", title: limits?.join("; ") ?? "" });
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

function showLink(up) {
  const link = find("#link");
  if (up || link.matches(".done")) find("#trouble").hidden = up; // A page that was never live says why by itself.
  Object.assign(link, { className: `state ${up ? "done" : "failed"}`, textContent: up ? "live" : "offline" });
}

/** enter trades the code in a link from `coordinator ui` for a cookie, and takes it out of the address bar. */
async function enter() {
  const code = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!code) return false;
  history.replaceState(null, "", "#/");
  await signIn(code).catch(() => {}); // Without a cookie, the page says how to sign in.
  return true;
}

const root = document.documentElement;
if (localStorage.theme) root.dataset.theme = localStorage.theme;
find("#theme").onclick = () => {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
};
find("#skip").onclick = () => main.focus();
find("#token").onclick = () => signOut().catch(() => {}).then(() => startAfresh()); // If it failed, the page stays signed in.
find("#keys").onclick = () => find("#help").showModal();
find("#jump").onsubmit = (event) => {
  event.preventDefault();
  location.hash = itemHref(new FormData(event.target).get("id").trim().toLowerCase());
  event.target.reset();
};
addEventListener("keydown", onKey);
addEventListener("hashchange", async () => {
  main.ariaBusy = "true";
  if (await enter()) startAfresh();
  draw();
});
addEventListener("resize", refresh);
setInterval(() => {
  if (document.hidden || !main.querySelector(".running, .leased") || !find("#link.done")) return;
  forgetLists(); // Clocks run, and agents come and go, with no change to the board.
  refresh();
}, 1000);

await enter();
const startAfresh = follow(refresh, showLink);
