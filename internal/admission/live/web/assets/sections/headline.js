// The answer first: what the policy earns against its baseline, and the main figures.

import {el, figure, fill, link, tag} from "../dom.js";
import {firstEarningHour, fullness, presentHour} from "../figures.js";
import {counted, finePercent, moment, money, percent, points, whole} from "../format.js";
import {address} from "../route.js";

/** @import {Comparison, MakeSection, Outcome, Status, View} from "../types.js" */

const sameWithin = 0.0005; // a smaller gain would show as 0.0%

/** @type {(comparison: Comparison) => boolean} Whether the service has too few requests to judge a difference by. */
const isTooEarly = ({gain_share: gain}) => gain === undefined;

/** @type {(status: Status) => HTMLElement} How many run and wait, as links to them. */
export const liveCounts = ({running, waiting}) => el("span", {},
  link(address("requests", {status: "admitted"}), `${whole(running)} running`),
  waiting > 0 && ", ", waiting > 0 && link(address("queue"), `${whole(waiting)} waiting`));

/** @type {(view: View) => (HTMLElement | string)[]} */
function verdict({status: {shadow}, comparison}) {
  const {lacks, under_policy: {revenue: earned}, under_baseline: {revenue: baseline}} = comparison;
  if (lacks) {
    return [`No gain can be shown without the control plane's ${lacks}`];
  }
  if (isTooEarly(comparison)) {
    return [`It is too early to tell what ${shadow ? "the policy would gain" : "usher gains"}`];
  }
  const [subject, other] = shadow ? ["The policy would have earned ", "the cluster did"] : ["usher earned ", "admit-all"];
  const gain = earned - baseline;
  if (Math.abs(gain) <= sameWithin * baseline) {
    return [`${subject}the same as ${other}`];
  }
  const size = finePercent(Math.abs(gain) / baseline);
  return [subject, gain > 0 ? el("span", "good", `${size} more`) : el("span", "bad", `${size} less`), ` than ${other} `,
    tag("estimate"), " ", comparison.caveat ? tag("too few requests to trust", "strong") : ""];
}

/** @type {(comparison: Comparison) => string} */
function split({gain_share: gain = 0, gain_split: parts}) {
  return parts && Math.abs(gain) > sameWithin
    ? `Placement accounts for ${points(parts.placement_share)} points of that, and admission for ${points(parts.admission_share)}.`
    : "";
}

/** @type {(view: View, earned: number, baseline: number) => string} Says why there is no gain, where that is plain. */
function remark(view, earned, baseline) {
  if (view.types.every((type) => type.policy_rejected + type.admit_all_rejected + type.policy_evicted + type.admit_all_evicted === 0)) {
    const waited = view.status.waiting > 0 || view.waits.some((waits) => waits.mean_seconds > 0);
    return waited ? "None was rejected, so look for the difference under Waits." : "There has been room for all, and so nothing to gain.";
  }
  const earlyHours = 12;
  return earned < baseline && presentHour(view) - firstEarningHour(view) < earlyHours ? "It is early to judge: keeping room costs before it pays." : "";
}

/** @type {(view: View) => HTMLElement} */
function figures({status, comparison: {requests, lacks, under_policy: policy, under_baseline: baseline}}) {
  const [real, other, name] = status.shadow ? [baseline, policy, "the policy would have"] : [policy, baseline, "admit-all"];
  /** @type {(label: string, spell: (outcome: Outcome) => string) => HTMLElement} */
  const compared = (label, spell) => figure(label, spell(real), lacks === "placements" ? "had usher placed them" : `${name}: ${spell(other)}`);
  return el("dl", "figures",
    compared("Revenue", ({revenue}) => money(revenue)),
    policy.evicted + baseline.evicted > 0 && compared("Evictions", ({evicted}) => whole(evicted)),
    compared("Requests rejected", ({rejected}) => finePercent(rejected / (requests || 1))),
    figure("Hourly rate now", money(status.revenue_per_hour), liveCounts(status)),
    figure("Cluster in use", percent(fullness(status)), `${whole(status.open_nodes)} of ${counted(status.nodes, "node")} open`));
}

/** @type {(mirrored: boolean) => (HTMLElement | string)[]} */
const howToSend = (mirrored) => (mirrored
  ? ["Create a pod with the scheduling gate ", el("code", {}, "usher/admission")]
  : ["Send one with ", el("code", {}, "usher submit"), " or ", el("code", {}, "PUT /v1/requests/{id}")]);

/** @type {MakeSection} */
export function headline() {
  const element = el("div", {id: "headline"});
  return {
    element,
    update(view) {
      const {shadow} = view.status;
      const {requests, since, why_no_gain: whyNoGain, under_policy: {revenue: earned}, under_baseline: {revenue: baseline}} = view.comparison;
      const afterShadow = view.comparison.after_shadow;
      const idle = requests === 0 && earned === 0 && baseline === 0;
      const method = shadow ? "The policy is simulated on the same requests." : "Admit-all is simulated on the same requests.";
      const decider = view.status.mirrored ? "The scheduler" : "The control plane";
      const detail = whyNoGain ?? `${method} ${split(view.comparison)} ${view.comparison.caveat ?? ""} ${remark(view, earned, baseline)}`;
      fill(element,
        shadow && el("p", "warning", el("strong", {}, "Shadow mode. "), `${decider} decides. The policy only records what it would have done.`),
        el("h1", {}, ...(idle ? ["No requests yet in this period"] : verdict(view))),
        idle
          ? el("p", "note", ...howToSend(view.status.mirrored), ", and it shows here within seconds.")
          : el("p", "note", `${counted(requests, "request")} since ${moment(since)}${afterShadow ? ", when shadow mode ended" : ""}. ${detail}`),
        figures(view));
    },
  };
}
