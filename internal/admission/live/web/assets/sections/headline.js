// The answer first: what the policy earns against admit-all, and four figures.

import {el, fill, tag} from "../dom.js";
import {firstEarningHour, fullness, presentHour, sum} from "../figures.js";
import {counted, finePercent, moment, money, percent, whole} from "../format.js";

/** @import {MakeSection, View} from "../types.js" */

const sameWithin = 0.0005; // a smaller gain would show as 0.0%

/** @type {(label: string, value: string, detail: string) => HTMLElement} */
const figure = (label, value, detail) => el("div", {}, el("dt", {}, label), el("dd", "value", value), el("dd", "note", detail));

/** @type {(shadow: boolean, earned: number, baseline: number) => (HTMLElement | string)[]} */
function verdict(shadow, earned, baseline) {
  const subject = shadow ? "The policy would have earned " : "usher earned ";
  const gain = earned - baseline;
  if (Math.abs(gain) <= sameWithin * baseline) {
    return [`${subject}the same as admit-all`];
  }
  const size = baseline > 0 ? finePercent(Math.abs(gain) / baseline) : money(gain);
  return [subject, gain > 0 ? el("span", "good", `${size} more`) : el("span", "bad", `${size} less`), " than admit-all ", tag("estimate")];
}

/** @type {(view: View, earned: number, baseline: number) => string} Says why there is no gain, where that is plain. */
function remark(view, earned, baseline) {
  if (view.types.every((type) => type.policy_rejected === 0 && type.admit_all_rejected === 0)) {
    const waited = view.status.waiting > 0 || view.waits.some((waits) => waits.mean_seconds > 0);
    return waited ? "None was rejected, so look for the difference under Waits." : "There has been room for all, and so nothing to gain.";
  }
  const earlyHours = 12;
  return earned < baseline && presentHour(view) - firstEarningHour(view) < earlyHours ? "It is early to judge: keeping room costs before it pays." : "";
}

/** @type {(view: View, earned: number, baseline: number) => HTMLElement} */
function figures({status, types}, earned, baseline) {
  const requests = sum(types.map((type) => type.requests));
  /** @type {(key: "policy_rejected" | "admit_all_rejected") => string} */
  const rejected = (key) => finePercent(sum(types.map((type) => type[key])) / (requests || 1));
  const [policyShare, admitAllShare] = [rejected("policy_rejected"), rejected("admit_all_rejected")];
  const waiting = status.waiting > 0 ? `, ${whole(status.waiting)} waiting` : "";
  return el("dl", {},
    status.shadow
      ? figure("Revenue", money(baseline), `the policy would have: ${money(earned)}`)
      : figure("Revenue", money(earned), `admit-all: ${money(baseline)}`),
    status.shadow
      ? figure("Requests rejected", admitAllShare, `the policy would have: ${policyShare}`)
      : figure("Requests rejected", policyShare, `admit-all: ${admitAllShare}`),
    figure("Hourly rate now", money(status.revenue_per_hour), `${whole(status.running)} running${waiting}`),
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
      const [earned, baseline] = [sum(view.policy_revenue), sum(view.admit_all_revenue)];
      const requests = sum(view.types.map((type) => type.requests));
      const idle = requests === 0 && earned === 0 && baseline === 0;
      const method = shadow ? "The policy is simulated on the same requests." : "Admit-all is simulated on the same requests.";
      fill(element,
        shadow && el("p", "warning", el("strong", {}, "Shadow mode. "), "Every request that fits is admitted. The policy only records what it would have done."),
        el("h1", {}, ...(idle ? ["No requests yet in this period"] : verdict(shadow, earned, baseline))),
        idle
          ? el("p", "note", ...howToSend(view.status.mirrored), ", and it shows here within seconds.")
          : el("p", "note", `${counted(requests, "request")} since ${moment(view.hour_starts_at[0])}. ${method} ${remark(view, earned, baseline)}`),
        figures(view, earned, baseline));
    },
  };
}
