// Tables of requests: those that wait, and those in any state.

import {el, link, table} from "../dom.js";
import {nearMoment} from "../format.js";
import {address} from "../route.js";
import {between, customerLink, nodeLink, prospect, requestLink, size, someLinks, statusTag, why} from "./words.js";

/** @import {Child} from "../dom.js" */
/** @import {ClusterRequest} from "../types.js" */

/** @typedef {{title: string, cell: (request: ClusterRequest, now: string) => Child}} Column */

/** @type {(first: Child, second: Child) => HTMLElement} */
const twoLines = (first, second) => el("div", {}, first, second && el("p", "note", second));

/** @type {Column} */
const identity = {title: "Request", cell: (r) => twoLines(requestLink(r), [r.job_name, r.user].filter(Boolean).join(", by "))};

/** @type {Column} */
const owner = {title: "Customer", cell: (r) => (r.customer ? customerLink(r.customer) : "–")};

/** @type {(path: string) => Column} The type leads to its like on that page. */
const demand = (path) => ({title: "Asks for", cell: (r) => twoLines(link(address(path, {type: r.type}), r.type), size(r))});

/** @type {Column[]} */
const queueColumns = [
  identity,
  owner,
  demand("queue"),
  {title: "Waiting", cell: (r, now) => twoLines(between(r.arrived_at, now), `since ${nearMoment(r.arrived_at, now)}`)},
  {title: "Should start", cell: (r, now) => twoLines(...prospect(r, now))},
  {title: "Why it waits", cell: (r) => twoLines(why(r), r.waits_for && `It waits for ${r.waits_for}.`)},
];

/** @type {(request: ClusterRequest, now: string) => Child} */
function outcome(r, now) {
  if (r.status === "waiting") {
    return twoLines(`Should start: ${prospect(r, now)[0]}`, why(r));
  }
  if (!r.started_at) {
    return why(r);
  }
  const ran = `${r.ended_at ? "Ran for" : "Running for"} ${between(r.started_at, r.ended_at ?? now)}`;
  return twoLines(el("span", {}, ran, r.nodes.length > 0 && " on ", ...someLinks(r.nodes, 3, nodeLink)), r.status === "evicted" && why(r));
}

/** @type {Column[]} */
const historyColumns = [
  identity,
  {title: "Status", cell: statusTag},
  owner,
  demand("requests"),
  {title: "Arrived", cell: (r, now) => nearMoment(r.arrived_at, now)},
  {title: "Outcome", cell: outcome},
];

/** @typedef {(requests: ClusterRequest[], now: string, showsCustomer?: boolean) => HTMLElement} RequestTable */

/** @type {(all: Column[]) => RequestTable} */
const tableOf = (all) => (requests, now, showsCustomer = true) => {
  const columns = all.filter((column) => column !== owner || (showsCustomer && requests.some((r) => r.customer)));
  const rows = requests.map((request) => columns.map(({cell}) => cell(request, now)));
  return Object.assign(table(columns.map(({title}) => title), rows), {className: "records"});
};

export const queueTable = tableOf(queueColumns);
export const historyTable = tableOf(historyColumns);
