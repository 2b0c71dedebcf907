// How a request and its parts are named and linked, on every page alike.

import {link, tag} from "../dom.js";
import {amount, duration, nearMoment, whole} from "../format.js";
import {address} from "../route.js";

/** @import {Amounts, ClusterRequest, RequestStatus} from "../types.js" */

/** @type {Record<RequestStatus, string>} The operator's words for the API's. */
export const statusNames = {waiting: "waiting", admitted: "running", released: "ended", rejected: "rejected", evicted: "evicted"};

/** @type {Record<RequestStatus, string>} */
const statusKinds = {waiting: "strong", admitted: "good", released: "", rejected: "bad", evicted: "bad"};

/** @type {(request: ClusterRequest) => HTMLElement} */
export const statusTag = ({status}) => tag(statusNames[status], statusKinds[status]);

/** @type {(id: string) => HTMLElement} */
export const idLink = (id) => link(address("request", {id}), id);

/** @type {(request: ClusterRequest) => HTMLElement} The id of one that has ended may have been used again since. */
export const requestLink = ({id, position, ended_at: ended}) => link(address("request", {id, position: ended && position}), id);

/** @type {(name: string) => HTMLElement} */
export const customerLink = (name) => link(address("customer", {name}), name);

/** @type {(name: string) => HTMLElement} */
export const nodeLink = (name) => link(address("node", {name}), name);

/** @type {(names: string[], most: number, linkTo: (name: string) => HTMLElement) => (HTMLElement | string)[]} */
export function someLinks(names, most, linkTo) {
  const distinct = [...new Set(names)];
  const links = distinct.slice(0, most).flatMap((name) => [", ", linkTo(name)]).slice(1);
  return distinct.length > most ? [...links, ` and ${whole(distinct.length - most)} more`] : links;
}

/** @type {(resource: string, value: number) => string} */
export const quantity = (resource, value) =>
  `${amount(value)}\u00a0${["memory", "disk", "ephemeral-storage"].includes(resource) ? "GiB\u00a0" : ""}${resource}`;

/** @type {(all: Amounts) => string} */
export const quantities = (all) =>
  Object.entries(all).filter(([, value]) => value > 0).map(([resource, value]) => quantity(resource, value)).join(", ");

/** @type {(request: ClusterRequest) => string} */
export const size = ({demand, count}) => (count > 1 ? `${whole(count)} × (${quantities(demand)})` : quantities(demand));

/** @type {(from: string, to: string) => string} */
export const between = (from, to) => duration(Date.parse(to) - Date.parse(from));

/** @type {(time: string, now: string) => string} */
export const fromNow = (time, now) => (Date.parse(time) - Date.parse(now) < 60_000 ? "any moment" : `in ${between(now, time)}`);

/** @type {(text: string) => string} The service starts its reasons in lower case. A name keeps its case. */
const sentence = (text) => text.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1));

/** @type {(request: ClusterRequest) => string} */
export function why({reasons, slurm}) {
  const text = sentence(reasons.join("; "));
  return slurm && !text.includes(slurm.reason) ? `${text} (${slurm.reason})` : text;
}

/**
 * When a waiting request should start, and a note on that. It gives no time after the request's patience ends:
 * nobody is seen to start later, so such an estimate can be years off.
 * @type {(request: ClusterRequest, now: string) => [string, string]}
 */
export function prospect({expected_start: expected, latest_start: latest, gives_up_at: givesUp}, now) {
  if (!expected || !latest) {
    return ["no estimate", ""];
  }
  if (!givesUp || Date.parse(latest) <= Date.parse(givesUp)) {
    return [fromNow(expected, now), `9 in 10 by ${nearMoment(latest, now)}`];
  }
  if (Date.parse(expected) <= Date.parse(givesUp)) {
    return [fromNow(expected, now), `but may give up at ${nearMoment(givesUp, now)}`];
  }
  return ["probably not", `it gives up at ${nearMoment(givesUp, now)}`];
}
