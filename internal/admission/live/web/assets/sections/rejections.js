// Who is turned away, and why.

import {card, el, fill, keys, link, meter, table} from "../dom.js";
import {restOfTypes} from "../figures.js";
import {finePercent, whole} from "../format.js";
import {address} from "../route.js";

/** @import {MakeSection, TypeOverview} from "../types.js" */

/** @typedef {{key: "refused" | "no_room" | "too_large" | "policy_rejected", colour: string, label: string}} Cause */

/** @type {Cause[]} */
const realCauses = [
  {key: "refused", colour: "blue", label: "refused to keep room"},
  {key: "no_room", colour: "amber", label: "found no room"},
  {key: "too_large", colour: "red", label: "too large for any node"},
];
/** @type {Cause[]} In shadow mode the policy's rejections are counted, but not by cause. */
const shadowCauses = [{key: "policy_rejected", colour: "blue", label: "would have been rejected"}];

/** @type {(type: TypeOverview, causes: Cause[]) => (HTMLElement | string)[]} */
function row(type, causes) {
  const counts = causes.filter(({key}) => type[key] > 0).map(({key, label}) => `${whole(type[key])} ${label}`);
  const bar = meter(...causes.map(({key, colour}) => /** @type {[string, number]} */ ([colour, type[key] / type.requests])));
  return [
    link(address("requests", {status: "rejected", type: type.name === restOfTypes ? "" : type.name}), type.name),
    whole(type.requests),
    el("span", "share", bar, el("b", {}, finePercent(type.policy_rejected / type.requests))),
    finePercent(type.admit_all_rejected / type.requests),
    el("div", {}, counts.join(", ") || "None rejected", type.last_reason && el("p", "note", `Latest: ${type.last_reason}`)),
  ];
}

/** @type {MakeSection} */
export function rejections() {
  const [legend, body] = [el("p", "legend"), el("div")];
  const empty = el("p", "empty", "No requests in this period, so none was rejected.");
  return {
    element: card("rejections", "Rejections by type", legend, body, empty),
    update(view) {
      const {shadow} = view.status;
      const types = view.types.filter((type) => type.requests > 0);
      const causes = shadow ? shadowCauses : realCauses;
      const titles = ["Type", "Requests", ...(shadow ? ["Policy would have rejected", "Really rejected"] : ["Rejected", "By admit-all"]), "Why"];
      body.hidden = legend.hidden = types.length === 0;
      empty.hidden = types.length > 0;
      fill(legend, ...keys(...causes.map(({colour, label}) => /** @type {[string, string]} */ ([colour, label]))));
      fill(body, table(titles, types.map((type) => row(type, causes))));
    },
  };
}
