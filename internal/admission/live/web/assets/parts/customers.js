// A table of customers.

import {el, meter, table} from "../dom.js";
import {finePercent, whole} from "../format.js";
import {between, customerLink} from "./words.js";

/** @import {Child} from "../dom.js" */
/** @import {Customer} from "../types.js" */

/** @typedef {{title: string, cell: (customer: Customer, now: string) => Child}} Column A cell is undefined where it is not known. */

/** @type {(share: number | undefined) => Child} */
const ifKnown = (share) => (share === undefined ? undefined : finePercent(share));

/** @type {Column[]} */
const allColumns = [
  {title: "Customer", cell: (c) => el("div", {}, customerLink(c.name), c.parent && el("p", "note", `under ${c.parent}`))},
  {title: "In use now", cell: (c) => el("span", "share", meter(["blue", Math.min(c.used_share, 1)]), el("b", {}, finePercent(c.used_share)))},
  {title: "Fair share", cell: (c) => ifKnown(c.entitled_share)},
  {title: "Recent usage", cell: (c) => ifKnown(c.usage_share)},
  {title: "Running", cell: (c) => whole(c.running)},
  {title: "Waiting", cell: (c) => whole(c.waiting)},
  {title: "Longest wait", cell: (c, now) => c.waiting_since && between(c.waiting_since, now)},
];

/** @type {(customers: Customer[], now: string) => HTMLElement} It leaves out a column that is empty. */
export function customerTable(customers, now) {
  const columns = allColumns.filter(({cell}) => customers.some((customer) => cell(customer, now)));
  const rows = customers.map((customer) => columns.map(({cell}) => cell(customer, now) ?? "–"));
  return Object.assign(table(columns.map(({title}) => title), rows), {className: "records customers"});
}
