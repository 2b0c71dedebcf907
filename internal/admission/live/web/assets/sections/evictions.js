// Evictions by hour, and the revenue that they bought.

import {hourlyChart, pathChart} from "../chart.js";
import {card, el, fill, keys} from "../dom.js";
import {firstEarningHour, presentHour} from "../figures.js";
import {counted, money, whole} from "../format.js";

/** @import {MakeSection, Outcome} from "../types.js" */

/** @type {(values: number[]) => number[]} The sums so far, from 0. */
function runningTotals(values) {
  const totals = [0];
  values.forEach((value, i) => totals.push(totals[i] + value));
  return totals;
}

/** @type {(name: string, outcome: Outcome) => string} */
const summary = (name, {revenue, evicted}) => `${name}: ${money(revenue)} with ${counted(evicted, "eviction")}`;

/** @type {MakeSection} */
export function evictions() {
  const lines = [{label: "policy", colour: "--blue"}, {label: "baseline", colour: "--grey"}];
  const byHour = hourlyChart({lines, height: 220, format: whole});
  const against = pathChart({lines, height: 220, xLabel: "evictions so far", yLabel: "revenue so far"});
  const legend = el("p", "legend");
  Object.assign(byHour.element, {role: "img", ariaLabel: "Evictions by hour under the policy and under its baseline"});
  Object.assign(against.element, {role: "img", ariaLabel: "Revenue against evictions, summed hour by hour"});
  const element = card("evictions", "Evictions", legend, el("div", "pair",
    el("div", {}, el("h3", {}, "By hour"), byHour.element),
    el("div", {}, el("h3", {}, "Revenue against evictions (up and to the left is better)"), against.element)));
  return {
    element,
    destroy: () => [byHour, against].forEach((chart) => chart.destroy()),
    update(view) {
      const {lacks, under_policy: policy, under_baseline: baseline} = view.comparison;
      element.hidden = lacks === "placements" || policy.evicted + baseline.evicted === 0;
      if (element.hidden) {
        return;
      }
      const [policyName, baselineName] = view.status.shadow ? ["the policy would have", "really"] : ["usher", "admit-all (estimate)"];
      fill(legend, ...keys(["line blue", summary(policyName, policy)], ["line grey", summary(baselineName, baseline)]));
      const first = firstEarningHour(view);
      const [policyEvicted, baselineEvicted] = [view.policy_evicted.slice(first), view.admit_all_evicted.slice(first)];
      // The hour under way would look like a collapse, so it is shown only while it is the only one.
      const hours = Math.max(presentHour(view) - first, 1);
      byHour.show({
        hours: view.hour_starts_at.slice(first, first + hours),
        values: [policyEvicted.slice(0, hours), baselineEvicted.slice(0, hours)],
      });
      against.show([
        {x: runningTotals(policyEvicted), y: runningTotals(view.policy_revenue.slice(first))},
        {x: runningTotals(baselineEvicted), y: runningTotals(view.admit_all_revenue.slice(first))},
      ]);
    },
  };
}
