// Sums that several sections need.

/** @import {Amounts, View} from "./types.js" */

export const restOfTypes = "all other types"; // the overview's sum of the rare ones

/** @type {(values: number[]) => number} */
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** @type {(holder: {capacity: Amounts, used: Amounts}) => {resource: string, share: number}[]} Of a node or the cluster. */
export const sharesUsed = ({capacity, used}) =>
  Object.keys(capacity).filter((resource) => capacity[resource] > 0)
    .map((resource) => ({resource, share: (used[resource] ?? 0) / capacity[resource]}));

/** @type {(holder: {capacity: Amounts, used: Amounts}) => number} The share in use of the fullest resource. */
export const fullness = (holder) => Math.max(0, ...sharesUsed(holder).map(({share}) => share));

/** @type {(view: View) => number} The index of the hour that is under way. */
export const presentHour = (view) => view.policy_revenue.length - 1;

/** @type {(view: View) => number} The index of the first compared hour with revenue, or else the present one. Imported hours have none. */
export function firstEarningHour(view) {
  const compared = view.hour_starts_at.indexOf(view.comparison.since);
  const first = view.policy_revenue.findIndex((revenue, i) => i >= compared && (revenue > 0 || view.admit_all_revenue[i] > 0));
  return first < 0 ? presentHour(view) : first;
}
