// All requests that the ledger keeps, newest first.

import {el} from "../dom.js";
import {filterForm, isFiltered, requestFilters} from "../parts/filters.js";
import {pagedList, showQueue, showSearch} from "../parts/lists.js";
import {statusNames} from "../parts/words.js";

/** @import {MakePage} from "../types.js" */

/** @type {MakePage} */
export function requests() {
  const filters = filterForm("requests", [
    {name: "status", label: "Status", choices: [["", "any"], ...Object.entries(statusNames)]},
    ...requestFilters,
    {name: "node", label: "Node"},
  ]);
  const list = pagedList();
  const heading = el("div", {}, el("h1", {}, "Requests"), el("p", "note", "All that the ledger keeps, also those that have ended."));
  return {
    element: el("div", {id: "requests", className: "page"}, heading, el("section", {}, filters.element, list.element)),
    async update(visit) {
      const filter = filters.read(visit.query);
      const ifEmpty = isFiltered(filter) ? "No request matches these filters." : "No request has arrived yet.";
      // Only the queue has the jobs that Slurm holds back.
      const {requests: shown} = await (filter.status === "waiting" && !filter.node
        ? showQueue(list, visit, {...filter, status: ""}, ifEmpty)
        : showSearch(list, visit, filter, ifEmpty));
      filters.suggest({customer: shown.map((r) => r.customer), type: shown.map((r) => r.type), node: shown.map((r) => r.nodes[0])});
      return "Requests";
    },
  };
}
