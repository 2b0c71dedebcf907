// All customers, those that use most first.

import {get} from "../api.js";
import {el, fill, link} from "../dom.js";
import {customerTable} from "../parts/customers.js";
import {filterForm} from "../parts/filters.js";
import {offsetOf, offsetPager, pagedList, pageSize} from "../parts/lists.js";
import {address, queryOf} from "../route.js";

/** @import {CustomerPage, MakePage, Status} from "../types.js" */

/** @type {(status: Status) => string} */
function whatACustomerIs({slurm, mirrored}) {
  if (slurm) {
    return "A customer is a Slurm account.";
  }
  return mirrored ? "A customer is a namespace." : "A request names its customer in the field “customer”.";
}

/** @type {MakePage} */
export function customers() {
  const [filters, list, other] = [filterForm("customers", [{name: "text", label: "Name contains"}]), pagedList(), el("p", "note")];
  const heading = el("div", {}, el("h1", {}, "Customers"),
    el("p", "note", "Those that run or wait for anything, or have a share or a promise. The figures of each include those under it."));
  return {
    element: el("div", {id: "customers", className: "page"}, heading, el("section", {}, filters.element, list.element, other)),
    async update({query, status}) {
      const [{text}, offset] = [filters.read(query), offsetOf(query)];
      /** @type {CustomerPage} */
      const page = await get(`customers${queryOf({text, offset, limit: pageSize})}`);
      const ifEmpty = text ? "None of them has that in its name." : `No customer runs or waits for anything. ${whatACustomerIs(status)}`;
      const table = page.customers.length > 0 && customerTable(page.customers, status.observed_at);
      list.show(table, page.total === 0 && ifEmpty, offsetPager(offset, page.total));
      filters.element.hidden = page.total === 0 && !text;
      fill(other, text && page.total === 0 && link(address("customer", {name: text}), `Look for past requests of “${text}”`));
      return "Customers";
    },
  };
}
