// The first page: what usher earns or saves, the nodes, the forecast and the policy.

import {get} from "../api.js";
import {el} from "../dom.js";
import {queryOf} from "../route.js";
import {events} from "../sections/events.js";
import {evictions} from "../sections/evictions.js";
import {forecast, hoursAhead} from "../sections/forecast.js";
import {headline} from "../sections/headline.js";
import {nodes} from "../sections/nodes.js";
import {policy} from "../sections/policy.js";
import {promises} from "../sections/promises.js";
import {rejections} from "../sections/rejections.js";
import {revenue} from "../sections/revenue.js";
import {slurm} from "../sections/slurm.js";
import {waits} from "../sections/waits.js";

/** @import {KnownEvent, MakePage, Overview, Section} from "../types.js" */

const makers = [headline, revenue, nodes, evictions, rejections, promises, waits, forecast, policy, events];
// Under Slurm nothing has a price or is rejected, and there is no policy to choose.
const slurmMakers = [slurm, nodes, waits, forecast];

/** @type {(query: URLSearchParams) => string} In hours, as the menu has it. */
export const periodOf = (query) => ["24", "168", "720"].find((hours) => hours === query.get("hours")) ?? "48";

/** @type {MakePage} */
export function overview(refresh) {
  const element = el("div", {id: "overview", className: "page"});
  /** @type {Section[]} The first answer says which there are. */
  let sections = [];
  return {
    element,
    async update({query, status}) {
      /** @type {{events: KnownEvent[]}} */
      const known = await get("events");
      const ahead = hoursAhead(known.events, status.observed_at, query);
      /** @type {Overview} */
      const figures = await get(`overview${queryOf({hours: periodOf(query), hours_ahead: ahead})}`);
      if (sections.length === 0) {
        sections = (status.slurm ? slurmMakers : makers).map((make) => make(refresh));
        element.append(...sections.map((section) => section.element));
      }
      await Promise.all(sections.map((section) => section.update({...figures, events: known.events})));
      return "";
    },
    destroy: () => sections.forEach((section) => section.destroy?.()),
  };
}
