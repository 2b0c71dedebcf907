// Revenue by hour, against admit-all.

import {hourlyChart} from "../chart.js";
import {card, el, fill, keys} from "../dom.js";
import {firstEarningHour, presentHour} from "../figures.js";
import {money, timeOfDay} from "../format.js";

/** @import {MakeSection} from "../types.js" */

/** @type {MakeSection} */
export function revenue() {
  const lines = [{label: "policy", colour: "--blue"}, {label: "baseline", colour: "--grey"}];
  const chart = hourlyChart({lines, height: 250, format: money, gap: true});
  const legend = el("p", "legend");
  const empty = el("p", "empty");
  Object.assign(chart.element, {role: "img", ariaLabel: "Revenue by hour under the policy and under admit-all"});
  return {
    element: card("revenue", "Revenue by hour", legend, chart.element, empty),
    destroy: chart.destroy,
    update(view) {
      // The hour under way is left out: it would look like a collapse.
      const unknown = view.comparison.lacks === "placements";
      const [first, present] = [unknown ? presentHour(view) : firstEarningHour(view), presentHour(view)];
      chart.element.hidden = legend.hidden = first === present;
      empty.hidden = first < present;
      fill(empty, unknown
        ? "The chart starts once the control plane reports what it does."
        : `The chart starts once an hour with revenue is complete, at ${timeOfDay(view.hour_starts_at[present + 1])} at the earliest.`);
      const [policy, admitAll] = view.status.shadow ? ["the policy would have", "really earned"] : ["usher", "admit-all (estimate)"];
      fill(legend, ...keys(["line blue", policy], ["line grey", admitAll], ["gain", "gain"], ["loss", "loss"]));
      chart.show({
        hours: view.hour_starts_at.slice(first, present),
        values: [view.policy_revenue.slice(first, present), view.admit_all_revenue.slice(first, present)],
      });
    },
  };
}
