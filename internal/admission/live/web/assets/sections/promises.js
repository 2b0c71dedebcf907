// How each promise stands in its present window.

import {card, el, fill, meter, table, tag} from "../dom.js";
import {amount, counted, finePercent, money, whole} from "../format.js";

/** @import {MakeSection, Standing} from "../types.js" */

const mostRows = 20;
const windows = {long_run: "in the long run", day: "today", week: "this week", month: "this month", year: "this year"};

/** @type {(promise: Standing) => number} How much of its allowance is spent. */
const spent = (promise) => (promise.rejected === 0 ? 0 : promise.rejected_share / Math.max(promise.max_rejected_share, 1e-9));

/** @type {(promise: Standing) => (HTMLElement | string)[]} */
function row(promise) {
  const steering = [
    promise.protected && "The policy may not refuse it just now.",
    promise.kept_nodes > 0 && `Room of ${amount(promise.kept_nodes)} nodes is kept for it.`,
  ];
  return [
    promise.customer ? `customer ${promise.customer}` : `type ${promise.type}`,
    `${finePercent(promise.max_rejected_share)} ${windows[promise.window]}`,
    el("span", "share", meter([promise.kept ? "blue" : "red", Math.min(spent(promise), 1)]), el("b", {}, finePercent(promise.rejected_share))),
    `${whole(promise.rejected)} of ${whole(promise.requests)}`,
    el("span", {}, promise.kept ? tag("kept", "good") : tag("over its share", "bad"), " ", steering.filter(Boolean).join(" ")),
  ];
}

/** @type {MakeSection} */
export function promises() {
  const body = el("div");
  const element = card("promises", "Promises", body);
  return {
    element,
    update(view) {
      const nearest = view.promises.toSorted((a, b) => spent(b) - spent(a)).slice(0, mostRows);
      const notes = [
        nearest.length > 0 && "Windows follow UTC. A full bar is a spent allowance.",
        view.promises.length > mostRows && `These are the ${mostRows} of ${whole(view.promises.length)} that are nearest their limits.`,
        view.penalties > 0 && `Penalties for rejections come to ${money(view.penalties)} in all.`,
        view.headroom_nodes > 0 && `Room stays free for the loss of ${counted(view.headroom_nodes, "node")}.`,
      ].filter(Boolean);
      element.hidden = notes.length === 0;
      const rejected = view.status.shadow ? "Policy would have rejected" : "Rejected";
      fill(body, nearest.length > 0 && table(["To", "At most", rejected, "Requests", "State"], nearest.map(row)), el("p", "note", notes.join(" ")));
    },
  };
}
