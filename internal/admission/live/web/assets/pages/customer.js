// One customer: its share, use, waits, promises and evictions.

import {get} from "../api.js";
import {card, el, figure, fill, link, meter, table} from "../dom.js";
import {amount, counted, finePercent, whole} from "../format.js";
import {customerTable} from "../parts/customers.js";
import {historyTable, queueTable} from "../parts/tables.js";
import {between, customerLink, quantity} from "../parts/words.js";
import {address, queryOf} from "../route.js";
import {evictionPromiseTable, promiseTable} from "../sections/promises.js";
import {waitsTable} from "../sections/waits.js";

/** @import {Child} from "../dom.js" */
/** @import {CustomerReport, MakePage, QueuePage, SearchPage, Status} from "../types.js" */

const rowsShown = 5;

/** @type {(customer: CustomerReport, now: string) => HTMLElement} */
const figures = (c, now) => el("dl", "figures",
  figure("In use now", finePercent(c.used_share), "of the cluster"),
  c.entitled_share !== undefined && figure("Fair share", finePercent(c.entitled_share), "while all have work"),
  c.usage_share !== undefined && figure("Recent usage", finePercent(c.usage_share), "of all recent usage"),
  figure("Running", whole(c.running), el("span", {},
    c.max_running ? `${whole(c.max_running)} at most ` : "",
    c.running > 0 && c.children.length === 0 && link(address("requests", {status: "admitted", customer: c.name}), "List them"))),
  figure("Waiting", whole(c.waiting), c.waiting_since ? `longest: ${between(c.waiting_since, now)}` : ""));

/** @type {(customer: CustomerReport, status: Status) => Child} */
function use({used, quota = {}, limit = {}}, {capacity}) {
  const resources = Object.keys({...used, ...quota, ...limit}).filter((name) => used[name] > 0 || name in quota || name in limit);
  const bounds = Object.entries({Quota: quota, Limit: limit}).filter(([, amounts]) => Object.keys(amounts).length > 0);
  const rows = resources.sort().map((name) => {
    const share = capacity[name] > 0 ? (used[name] ?? 0) / capacity[name] : 0;
    return [
      quantity(name, used[name] ?? 0),
      el("span", "share", meter(["blue", Math.min(share, 1)]), el("b", {}, finePercent(share))),
      ...bounds.map(([, amounts]) => (name in amounts ? amount(amounts[name]) : "none")),
    ];
  });
  return rows.length > 0 && card("use", "Use", table(["In use", "Of the cluster", ...bounds.map(([title]) => title)], rows));
}

/** @type {(customer: CustomerReport, queue: QueuePage, now: string) => HTMLElement} */
const waits = ({name, waits: past}, {requests, total}, now) => card("waits", "Waits",
  past ? waitsTable([past], []) : el("p", "note", "None of its own requests has waited and then started or given up."),
  total > 0 && el("h3", {}, "Waiting now"),
  total > 0 && queueTable(requests, now, false),
  total > rowsShown && el("p", "foot", link(address("queue", {customer: name}), `All ${whole(total)} in the queue`)));

/** @type {(customer: CustomerReport, status: Status) => HTMLElement} */
const promises = (c, {shadow}) => card("promises", "Promises",
  c.promises.length > 0 && promiseTable(c.promises, shadow),
  c.eviction_promises.length > 0 && evictionPromiseTable(c.eviction_promises),
  c.promises.length + c.eviction_promises.length === 0 && el("p", "note", "Nothing is promised to this customer."));

/** @type {(customer: CustomerReport, now: string) => HTMLElement} */
const evictions = (c, now) => card("evictions", "Evictions",
  el("p", "note", c.recent_evictions === 0
    ? "None of its requests has been evicted."
    : `Its requests account for ${whole(c.evicted)} of the cluster's latest ${counted(c.recent_evictions, "eviction")}.`),
  c.evicted > 0 && historyTable(c.latest_evicted.slice(0, rowsShown), now, false),
  c.evicted > rowsShown && el("p", "foot", link(address("requests", {status: "evicted", customer: c.name}), "All its evictions")));

/** @type {(name: string, page: SearchPage, now: string) => HTMLElement} */
const latest = (name, {requests, next}, now) => card("latest", "Latest requests",
  requests.length > 0
    ? historyTable(requests, now, false)
    : el("p", "note", next ? "It has made none of its own lately." : "The ledger has none of its own."),
  next && el("p", "foot", link(address("requests", {customer: name}), "All its requests")));

/** @type {MakePage} */
export function customer() {
  const element = el("div", {id: "customer", className: "page"});
  return {
    element,
    async update({query, status}) {
      const [name, now] = [query.get("name") ?? "", status.observed_at];
      const own = queryOf({customer: name, limit: rowsShown});
      /** @type {[CustomerReport, QueuePage, SearchPage]} */
      const [c, queue, recent] = await Promise.all([get(`customer${queryOf({name})}`), get(`queue${own}`), get(`search${own}`)]);
      fill(element,
        el("div", {},
          el("p", "title", "Customer", c.parent && " under ", c.parent && customerLink(c.parent)), el("h1", {}, c.name), figures(c, now)),
        c.children.length > 0 && card("children", "Customers under it, which its share and use include", customerTable(c.children, now)),
        use(c, status),
        !status.slurm && promises(c, status),
        waits(c, queue, now),
        !status.slurm && evictions(c, now),
        latest(name, recent, now));
      return c.name;
    },
  };
}
