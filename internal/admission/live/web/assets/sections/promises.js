// How each promise stands in its present window.

import {card, el, fill, meter, table, tag} from "../dom.js";
import {amount, counted, finePercent, money, whole} from "../format.js";
import {customerLink} from "../parts/words.js";

/** @import {Child} from "../dom.js" */
/** @import {EvictionPromise, MakeSection, Promised, Standing} from "../types.js" */

const mostRows = 20;
const windows = {long_run: "in the long run", day: "today", week: "this week", month: "this month", year: "this year"};

/** @type {(share: number, limit: number) => number} How much of an allowance is spent. */
const spent = (share, limit) => share / Math.max(limit, 1e-9);

/** @type {(promise: EvictionPromise) => number} */
const evictedShare = ({evicted, admitted}) => evicted / Math.max(admitted, 1);

/** @type {(promise: Promised, share: number, limit: number, kept: boolean) => Child[]} The first cells of a row. */
const standing = ({customer, type, window}, share, limit, kept) => [
  customer ? el("span", {}, "customer ", customerLink(customer)) : type ? `type ${type}` : "all",
  `${finePercent(limit, limit)} ${windows[window]}`,
  el("span", "share", meter([kept ? "blue" : "red", Math.min(spent(share, limit), 1)]), el("b", {}, finePercent(share, limit))),
];

/** @type {(kept: boolean) => HTMLElement} */
const state = (kept) => (kept ? tag("kept", "good") : tag("over its share", "bad"));

/** @type {(promise: Standing) => Child[]} */
function row(promise) {
  const steering = [
    promise.protected && "The policy may not refuse it just now.",
    promise.kept_nodes > 0 && `Room of ${amount(promise.kept_nodes)} nodes is kept for it.`,
  ];
  return [
    ...standing(promise, promise.rejected_share, promise.max_rejected_share, promise.kept),
    `${whole(promise.rejected)} of ${whole(promise.requests)}`,
    el("span", {}, state(promise.kept), " ", steering.filter(Boolean).join(" ")),
  ];
}

/** @type {(promise: EvictionPromise) => Child[]} */
function evictionRow(promise) {
  const [share, limit] = [evictedShare(promise), promise.max_evicted_share];
  return [...standing(promise, share, limit, share <= limit), `${whole(promise.evicted)} of ${whole(promise.admitted)}`, state(share <= limit)];
}

/** @type {(all: Standing[], shadow: boolean) => HTMLElement} */
export const promiseTable = (all, shadow) =>
  table(["To", "At most", shadow ? "Policy would have rejected" : "Rejected", "Requests", "State"], all.map(row));

/** @type {(all: EvictionPromise[]) => HTMLElement} */
export const evictionPromiseTable = (all) => table(["To", "At most", "Evicted", "Evictable requests", "State"], all.map(evictionRow));

/** @type {<P>(all: P[], spentOf: (promise: P) => number) => P[]} */
const nearestTheirLimits = (all, spentOf) => all.toSorted((a, b) => spentOf(b) - spentOf(a)).slice(0, mostRows);

/** @type {MakeSection} */
export function promises() {
  const body = el("div");
  const element = card("promises", "Promises", body);
  return {
    element,
    update(view) {
      const rejections = nearestTheirLimits(view.promises, (p) => spent(p.rejected_share, p.max_rejected_share));
      const evictions = nearestTheirLimits(view.eviction_promises, (p) => spent(evictedShare(p), p.max_evicted_share));
      const [shown, all] = [rejections.length + evictions.length, view.promises.length + view.eviction_promises.length];
      const notes = [
        shown > 0 && "Windows follow UTC. A full bar is a spent allowance.",
        all > shown && `These are the ${shown} of ${whole(all)} that are nearest their limits.`,
        view.penalties > 0 && `Penalties for rejections come to ${money(view.penalties)} in all.`,
        view.headroom_nodes > 0 && `Room stays free for the loss of ${counted(view.headroom_nodes, "node")}.`,
      ].filter(Boolean);
      element.hidden = notes.length === 0;
      fill(body,
        rejections.length > 0 && promiseTable(rejections, view.status.shadow),
        evictions.length > 0 && evictionPromiseTable(evictions),
        el("p", "note", notes.join(" ")));
    },
  };
}
