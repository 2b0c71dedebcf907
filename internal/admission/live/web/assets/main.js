// Lays out the sections and keeps them fresh, through sign-in and outages.

import {CallError, get, token} from "./api.js";
import {moment, zone} from "./format.js";
import {events} from "./sections/events.js";
import {evictions} from "./sections/evictions.js";
import {forecast} from "./sections/forecast.js";
import {headline} from "./sections/headline.js";
import {nodes} from "./sections/nodes.js";
import {policy} from "./sections/policy.js";
import {promises} from "./sections/promises.js";
import {rejections} from "./sections/rejections.js";
import {revenue} from "./sections/revenue.js";
import {slurm} from "./sections/slurm.js";
import {waits} from "./sections/waits.js";

/** @import {KnownEvent, Overview, Section} from "./types.js" */

const refreshMillis = 3000;
// A slow service is left alone for that many times as long as it took to answer.
const restPerWork = 5;
const longestRestMillis = 30_000;

/** @type {(selector: string) => HTMLElement} */
const part = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));
const [main, signIn, signOut, away, clock] = ["main", "#sign-in", "#sign-out", "#away", "#clock"].map(part);
const span = /** @type {HTMLSelectElement} */ (part("#span"));
const tokenField = /** @type {HTMLInputElement} */ (part("#token"));

const makers = [headline, revenue, nodes, evictions, rejections, promises, waits, forecast, policy, events];
// Under Slurm nothing has a price or is rejected, and there is no policy to choose.
const slurmMakers = [slurm, nodes, waits, forecast];
/** @type {Section[]} The first answer says which there are. */
let sections = [];

let timer = 0;
let latest = Promise.resolve();

/** Refreshes the page after any refresh that is under way, so that an older answer never shows last. */
function refresh() {
  latest = latest.then(async () => {
    clearTimeout(timer);
    const started = performance.now();
    const answered = await load().then(() => true, showFailure);
    const rest = answered ? Math.min(restPerWork * (performance.now() - started), longestRestMillis) : 0;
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
  /** @type {[Overview, {events: KnownEvent[]}]} */
  const [overview, known] = await Promise.all([get(`overview?hours=${span.value}`), get("events")]);
  signIn.hidden = true;
  main.hidden = span.hidden = false;
  signOut.hidden = !token.get();
  if (sections.length === 0) {
    sections = (overview.status.slurm ? slurmMakers : makers).map((make) => make(refresh));
    main.append(...sections.map((section) => section.element));
  }
  await Promise.all(sections.map((section) => section.update({...overview, events: known.events})));
  clock.textContent = `${moment(overview.status.observed_at)}, ${zone}`;
  away.hidden = true;
  document.body.dataset.state = "live";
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

function askForToken() {
  part("#token-refused").textContent = token.get() ? "The service does not know that token." : "";
  token.forget();
  main.hidden = away.hidden = span.hidden = signOut.hidden = true;
  signIn.hidden = false;
  clock.textContent = "";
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
span.addEventListener("change", refresh);
document.addEventListener("visibilitychange", refreshIfSeen);
refresh();
