// Who is turned away, and why.

import {card, el, fill, keys, meter} from "../dom.js";
import {finePercent, whole} from "../format.js";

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

/** @type {(type: TypeOverview, causes: Cause[], titles: string[]) => HTMLElement} */
function row(type, causes, titles) {
  const counts = causes.filter(({key}) => type[key] > 0).map(({key, label}) => `${whole(type[key])} ${label}`);
  /** @type {(column: number, ...children: (HTMLElement | string)[]) => HTMLElement} A phone shows the title in the cell. */
  const cell = (column, ...children) => el("td", {}, el("span", "narrow", `${titles[column]} `), ...children);
  const bar = meter(...causes.map(({key, colour}) => /** @type {[string, number]} */ ([colour, type[key] / type.requests])));
  return el("tr", {},
    el("th", {scope: "row"}, type.name),
    cell(1, whole(type.requests)),
    cell(2, el("span", "share", bar, el("b", {}, finePercent(type.policy_rejected / type.requests)))),
    cell(3, finePercent(type.admit_all_rejected / type.requests)),
    el("td", {}, counts.join(", ") || "None rejected", type.last_reason && el("p", "note", `Latest: ${type.last_reason}`)));
}

/** @type {MakeSection} */
export function rejections() {
  const [legend, head, body] = [el("p", "legend"), el("tr"), el("tbody")];
  const table = el("table", {}, el("thead", {}, head), body);
  const empty = el("p", "empty", "No requests in this period, so none was rejected.");
  return {
    element: card("rejections", "Rejections by type", legend, table, empty),
    update(view) {
      const {shadow} = view.status;
      const types = view.types.filter((type) => type.requests > 0);
      const causes = shadow ? shadowCauses : realCauses;
      const titles = ["Type", "Requests", ...(shadow ? ["Policy would have rejected", "Really rejected"] : ["Rejected", "By admit-all"]), "Why"];
      table.hidden = legend.hidden = types.length === 0;
      empty.hidden = types.length > 0;
      fill(legend, ...keys(...causes.map(({colour, label}) => /** @type {[string, string]} */ ([colour, label]))));
      fill(head, ...titles.map((title) => el("th", {scope: "col"}, title)));
      fill(body, ...types.map((type) => row(type, causes, titles)));
    },
  };
}
