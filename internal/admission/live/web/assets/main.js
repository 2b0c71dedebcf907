// Shows the page that the address names and keeps it fresh, through sign-in and outages.

import {CallError, get, token} from "./api.js";
import {el, fill, link} from "./dom.js";
import {compact, moment, zone} from "./format.js";
import {customer} from "./pages/customer.js";
import {customers} from "./pages/customers.js";
import {node} from "./pages/node.js";
import {overview, periodOf} from "./pages/overview.js";
import {queue} from "./pages/queue.js";
import {request} from "./pages/request.js";
import {requests} from "./pages/requests.js";
import {address, changed, go, here} from "./route.js";

/** @import {MakePage, Page, Status} from "./types.js" */

const refreshMillis = 3000;
// A slow service is left alone for that many times as long as it took to answer.
const restPerWork = 5;
const longestRestMillis = 30_000;

/** @type {(selector: string) => HTMLElement} */
const part = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));
const [main, nav, signIn, signOut, away, clock] = ["main", "nav", "#sign-in", "#sign-out", "#away", "#clock"].map(part);
const span = /** @type {HTMLSelectElement} */ (part("#span"));
const [tokenField, findField] = /** @type {HTMLInputElement[]} */ (["#token", "#find input"].map(part));

/** @type {Map<string, {make: MakePage, tab: string}>} By path, with the path of the tab that each is under. */
const routes = new Map([
  ["", {make: overview, tab: ""}],
  ["node", {make: node, tab: ""}],
  ["queue", {make: queue, tab: "queue"}],
  ["requests", {make: requests, tab: "requests"}],
  ["request", {make: request, tab: "requests"}],
  ["customers", {make: customers, tab: "customers"}],
  ["customer", {make: customer, tab: "customers"}],
]);
/** @type {Map<string, Page>} Those that have been visited, by path. */
const pages = new Map();

let timer = 0;
let latest = Promise.resolve();

/** Refreshes the page after any refresh that is under way, so that an older answer never shows last. */
function refresh() {
  latest = latest.then(async () => {
    clearTimeout(timer);
    const started = performance.now();
    const answered = await load().then(() => true, showFailure);
    const rest = answered ? Math.min(restPerWork * (performance.now() - started), longestRestMillis) : 0;
    main.ariaBusy = "false";
    if (signIn.hidden) {
      timer = setTimeout(refreshIfSeen, Math.max(refreshMillis, rest));
    }
  });
  return latest;
}

function refreshIfSeen() {
  if (!document.hidden && signIn.hidden) {
    refresh();
  }
}

async function load() {
  const {path, query} = here();
  /** @type {Status} */
  const status = await get("status");
  const {element, title} = await updatePage(path, query, status);
  signIn.hidden = away.hidden = true;
  main.hidden = nav.hidden = false;
  signOut.hidden = !token.get();
  span.hidden = part("footer").hidden = path !== "";
  if (path === "") {
    span.value = periodOf(query);
    part("nav a").setAttribute("href", changed({})); // so that the period outlasts a visit to another page
  }
  show(element);
  for (const tab of nav.querySelectorAll("a")) {
    tab.ariaCurrent = tab.dataset.path === routes.get(path)?.tab ? "page" : null;
  }
  fill(part("#waiting"), status.waiting > 0 && compact(status.waiting));
  document.title = title ? `${title} · usher` : "usher";
  clock.textContent = `${moment(status.observed_at)}, ${zone}`;
  document.body.dataset.state = status.demo ? "demo" : "live";
}

/** @type {(path: string, query: URLSearchParams, status: Status) => Promise<{element: HTMLElement, title: string}>} */
async function updatePage(path, query, status) {
  const page = pages.get(path) ?? routes.get(path)?.make(refresh);
  if (!page) {
    return badAddress("There is no such page.");
  }
  pages.set(path, page);
  try {
    return {element: page.element, title: await page.update({query, status})};
  } catch (error) {
    if (error instanceof CallError && error.status === 422) {
      return badAddress(`The service says: ${error.message}`);
    }
    throw error;
  }
}

const badAddressPage = el("div", "page");

/** @type {(why: string) => {element: HTMLElement, title: string}} */
function badAddress(why) {
  const title = "This address cannot be shown";
  fill(badAddressPage, el("div", {}, el("h1", {}, title), el("p", "note", why), link(address(""), "Go to the overview")));
  return {element: badAddressPage, title};
}

/** @type {(element: HTMLElement) => void} */
function show(element) {
  const before = main.firstElementChild;
  if (before === element) {
    return;
  }
  main.replaceChildren(element);
  if (before) {
    scrollTo(0, 0);
    main.focus({preventScroll: true}); // the link that had the focus may be gone
  }
}

/** @type {(error: Error) => false} */
function showFailure(error) {
  if (error instanceof CallError && error.status === 401) {
    askForToken();
    return false;
  }
  const cause = error instanceof CallError ? `The service is away: ${error.message}` : `The page could not be refreshed: ${error.message}`;
  const text = `${cause.replace(/\.$/, "")}. ${main.hidden ? "" : "The figures below are the last that it gave. "}Trying again…`;
  if (away.textContent !== text) {
    away.textContent = text;
  }
  away.hidden = false;
  document.body.dataset.state = "away";
  return false;
}

/** Nothing that was shown or said under one token is left for the next. */
function askForToken() {
  part("#token-refused").textContent = token.get() ? "The service does not know that token." : "";
  token.forget();
  pages.forEach((page) => page.destroy?.());
  pages.clear();
  main.replaceChildren();
  main.hidden = nav.hidden = away.hidden = span.hidden = signOut.hidden = part("footer").hidden = true;
  signIn.hidden = false;
  clock.textContent = "";
  document.title = "usher";
  document.body.dataset.state = "locked";
  tokenField.focus();
}

signIn.addEventListener("submit", (event) => {
  event.preventDefault();
  token.set(tokenField.value.trim());
  tokenField.value = "";
  signIn.hidden = true;
  refresh();
});
signOut.addEventListener("click", () => {
  token.forget();
  latest = latest.then(askForToken);
});
part("#find").addEventListener("submit", (event) => {
  event.preventDefault();
  go(address("request", {id: findField.value}));
  findField.value = "";
});
span.addEventListener("change", () => go(changed({hours: span.value})));
addEventListener("hashchange", () => {
  main.ariaBusy = "true";
  refreshIfSeen();
});
addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
  if (event.key === "/" && !isTyping && !event.ctrlKey && !event.metaKey && !nav.hidden) {
    event.preventDefault();
    findField.focus();
  }
});
document.addEventListener("visibilitychange", refreshIfSeen);
refresh();
