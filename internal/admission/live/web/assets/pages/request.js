// One request: what became of it and why. For an id that is unknown, the requests that it is part of.

import {find} from "../api.js";
import {card, el, facts, figure, fill, link} from "../dom.js";
import {amount, exactMoment, nearMoment, whole} from "../format.js";
import {pagedList, showQueue, showSearch} from "../parts/lists.js";
import {between, customerLink, fromNow, idLink, nodeLink, prospect, size, someLinks, statusTag, why} from "../parts/words.js";
import {address, queryOf} from "../route.js";

/** @import {Child} from "../dom.js" */
/** @import {ClusterRequest, MakePage, Status} from "../types.js" */

const mostLinks = 100;

/** @type {(request: ClusterRequest, now: string) => Child[]} */
function figures(r, now) {
  const [waits, waitEnd] = [r.status === "waiting", r.started_at ?? r.ended_at ?? now];
  return [
    (waits || Date.parse(waitEnd) > Date.parse(r.arrived_at)) &&
      figure(waits ? "Waiting for" : "Waited", between(r.arrived_at, waitEnd), `from ${nearMoment(r.arrived_at, now)}`),
    waits && figure("Should start", ...prospect(r, now)),
    r.gives_up_at && figure("Gives up", fromNow(r.gives_up_at, now), `at ${nearMoment(r.gives_up_at, now)}`),
    r.started_at && figure(r.ended_at ? "Ran for" : "Running for", between(r.started_at, r.ended_at ?? now), `from ${nearMoment(r.started_at, now)}`),
  ];
}

/** @type {(request: ClusterRequest, status: Status) => HTMLElement} */
function whatItAsks(r, status) {
  return card("asks", "What it asks for", facts(
    ["Customer", r.customer && customerLink(r.customer)],
    ["User", r.user],
    ["Job name", r.job_name],
    ["Type", link(address("requests", {type: r.type}), r.type)],
    ["Size", size(r)],
    ["Price", !status.slurm && `${amount(r.price_per_hour)} an hour${r.count > 1 ? " for each copy" : ""}`],
    ["Priority tier", Boolean(r.priority_tier) && String(r.priority_tier)],
    ["Evictable", r.evictable && "yes"],
    ["Spread", r.spread && `over ${r.spread}${r.spread_group ? `, with the group ${r.spread_group}` : ""}`]));
}

/** @type {(request: ClusterRequest, status: Status) => HTMLElement} */
function whatHappened(r, status) {
  /** @type {(time: string | undefined) => Child} */
  const at = (time) => time && exactMoment(time);
  /** @type {(names: string[] | undefined, linkTo: (name: string) => HTMLElement) => Child} */
  const links = (names, linkTo) => names && names.length > 0 && el("span", {}, ...someLinks(names, mostLinks, linkTo));
  return card("happened", "What happened", facts(
    ["Arrived", at(r.arrived_at)],
    ["Started", at(r.started_at)],
    [r.status === "rejected" ? "Rejected" : r.status === "evicted" ? "Evicted" : "Ended", at(r.ended_at)],
    ["Expires", at(r.expires_at)],
    ["Room free at", at(r.ready_at)],
    ["Must stop by", at(r.stop_by)],
    ["Nodes", links(r.nodes, nodeLink)],
    ["Devices", r.devices?.slice(0, mostLinks).map((numbers) => numbers.join(", ")).join("; ")],
    ["It evicted", links(r.evicts, idLink)],
    ["Evicted for", r.evicted_by && idLink(r.evicted_by)],
    ["In shadow mode", r.shadow && `the policy's verdict was: ${r.shadow}`],
    ["Policy", !status.slurm && r.policy_version > 0 && `version ${r.policy_version}`],
    ["Slurm's priority", r.slurm && `${whole(r.slurm.priority)}, with a site factor of ${whole(r.slurm.site_factor)}`],
    ["Slurm's own estimate", at(r.slurm?.expected_start_at)]));
}

/** @type {(request: ClusterRequest, status: Status) => Child[]} */
function describe(r, status) {
  const cards = figures(r, status.observed_at);
  return [
    el("div", {},
      el("p", "title", "Request"),
      el("h1", {}, r.id, " ", statusTag(r)),
      el("p", "lead", `${why(r)}.`, r.waits_for && ` It waits for ${r.waits_for}.`),
      cards.some(Boolean) && el("dl", "figures", ...cards)),
    el("div", "halves", whatHappened(r, status), whatItAsks(r, status)),
  ];
}

/** @type {(id: string, position?: string | null) => Promise<ClusterRequest | undefined>} */
const lookUp = (id, position) => find(`lookup${queryOf({id, position})}`);

/** @type {MakePage} */
export function request() {
  const [found, list] = [el("div", "page"), pagedList()];
  const similar = card("similar", "Requests whose id, job name or user contains it", list.element);
  return {
    element: el("div", {id: "request", className: "page"}, found, similar),
    async update(visit) {
      const id = visit.query.get("id") ?? "";
      const text = id.trim() || id; // what is pasted often ends in a space
      const r = (await lookUp(id, visit.query.get("position"))) ?? (text === id ? undefined : await lookUp(text));
      if (!r) {
        const {requests} = await showSearch(list, visit, {text}, "None that the ledger keeps.");
        if (requests.length === 0 && visit.status.slurm) { // only the queue has the jobs that Slurm holds back
          await showQueue(list, visit, {text}, "None that the ledger keeps.");
        }
      }
      similar.hidden = Boolean(r);
      fill(found, ...(r ? describe(r, visit.status) : [el("h1", {}, `No request has the id “${text}”`)]));
      return r?.id ?? text;
    },
  };
}
