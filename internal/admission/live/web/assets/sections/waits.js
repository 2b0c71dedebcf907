// How long requests wait for room.

import {card, el, fill, link, table} from "../dom.js";
import {counted, duration, whole} from "../format.js";
import {customerLink} from "../parts/words.js";
import {address} from "../route.js";

/** @import {MakeSection, Waits} from "../types.js" */

/** @type {(waits: Waits) => string} */
const who = (waits) => (waits.customer ? `customer ${waits.customer}` : `type ${waits.type}`);

/** @type {(waits: Waits) => string[]} */
function figures(waits) {
  /** @type {(seconds: number) => string} */
  const time = (seconds) => (waits.started === 0 ? "–" : seconds === 0 ? "none" : duration(1000 * seconds));
  return [whole(waits.started), whole(waits.dropped), time(waits.median_seconds), time(waits.mean_seconds), time(waits.p99_seconds)];
}

/** @type {(waits: Waits, shadowWaits: Waits[]) => (HTMLElement | string)[]} In shadow mode each figure is followed by the policy's. */
function row(waits, shadowWaits) {
  const underPolicy = shadowWaits.find((other) => who(other) === who(waits));
  const others = underPolicy && figures(underPolicy);
  const name = waits.customer ? el("span", {}, "customer ", customerLink(waits.customer)) : who(waits);
  return [name, ...figures(waits).map((figure, i) => (others ? `${figure} → ${others[i]}` : figure))];
}

/** @type {(all: Waits[], shadowWaits: Waits[]) => HTMLElement} */
export const waitsTable = (all, shadowWaits) =>
  table(["Who", "Started", "Gave up", "Median wait", "Mean wait", "99th percentile"], all.map((waits) => row(waits, shadowWaits)));

/** @type {MakeSection} */
export function waits() {
  const body = el("div");
  const element = card("waits", "Waits", body);
  return {
    element,
    update(view) {
      element.hidden = view.waits.length === 0 && view.status.waiting === 0;
      fill(body,
        view.waits.length > 0 && waitsTable(view.waits, view.shadow_waits),
        view.shadow_waits.length > 0 && el("p", "note", "After each arrow is what the policy would have given, since usher last started."),
        el("p", "note", link(address("queue"), `${counted(view.status.waiting, "request")} in the queue now`),
          ". Waits are of requests with patience, whatever the period above."));
    },
  };
}
