// Who waits, since when, why, and when each should start.

import {el, fill} from "../dom.js";
import {counted, whole} from "../format.js";
import {filterForm, isFiltered, requestFilters} from "../parts/filters.js";
import {pagedList, showQueue} from "../parts/lists.js";

/** @import {MakePage, Status} from "../types.js" */

/** @type {(status: Status) => string} */
const whoWaits = ({mirrored}) =>
  (mirrored ? "Jobs show here while they wait to start." : "A request waits here if it has patience and cannot start at once.");

/** @type {(total: number, waiting: number, filtered: boolean) => string} */
function headline(total, waiting, filtered) {
  if (filtered) {
    return `${whole(total)} of ${counted(Math.max(waiting, total), "waiting request")} ${total === 1 ? "matches" : "match"}`;
  }
  return total === 0 ? "Nothing is waiting" : `${counted(total, "request")} ${total === 1 ? "is" : "are"} waiting`;
}

/** @type {MakePage} */
export function queue() {
  const [title, filters, list] = [el("h1"), filterForm("queue", requestFilters), pagedList()];
  const note = el("p", "note", "Oldest first, which need not be the order in which they start. " +
    "A start is an estimate: half of such requests start by the first time given.");
  return {
    element: el("div", {id: "queue", className: "page"}, el("div", {}, title, note), el("section", {}, filters.element, list.element)),
    async update(visit) {
      const filter = filters.read(visit.query);
      const filtered = isFiltered(filter);
      const ifEmpty = filtered ? "No waiting request matches these filters." : whoWaits(visit.status);
      const {requests, total} = await showQueue(list, visit, filter, ifEmpty);
      fill(title, headline(total, visit.status.waiting, filtered));
      note.hidden = total === 0;
      filters.element.hidden = total === 0 && !filtered;
      filters.suggest({customer: requests.map((r) => r.customer), type: requests.map((r) => r.type)});
      return "Queue";
    },
  };
}
