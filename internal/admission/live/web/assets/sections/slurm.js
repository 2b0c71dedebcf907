// The answer first, under usher slurm: what usher's order does to the waits, by simulation.

import {el, figure, fill, tag} from "../dom.js";
import {fullness} from "../figures.js";
import {counted, duration, moment, percent, whole} from "../format.js";
import {liveCounts} from "./headline.js";

/** @import {MakeSection, SlurmPrediction} from "../types.js" */

/** @type {(shadow: boolean, prediction: SlurmPrediction) => (HTMLElement | string)[]} */
function verdict(shadow, {slowdown_change_share: change}) {
  const sameWithin = 0.005;
  if (Math.abs(change) < sameWithin) {
    return [`usher's order ${shadow ? "would make" : "makes"} no difference to slowdown`];
  }
  const size = percent(Math.abs(change));
  return [`With usher, slowdown ${shadow ? "would be" : "is"} `, change < 0 ? el("span", "good", `${size} lower`) : el("span", "bad", `${size} higher`),
    " than under Slurm alone ", tag("estimate")];
}

/** @type {(seconds: number) => string} */
const wait = (seconds) => (seconds < 90 ? `${whole(seconds)} s` : duration(1000 * seconds));

/** @type {(prediction: SlurmPrediction) => HTMLElement[]} */
function comparisons({with_usher: usher, slurm_alone: alone, recorded}) {
  /** @type {(label: string, key: keyof typeof usher, show: (value: number) => string) => HTMLElement} */
  const compare = (label, key, show) => figure(label, show(usher[key]), `Slurm alone: ${show(alone[key])}; as it happened: ${show(recorded[key])}`);
  return [
    compare("Mean slowdown with usher", "mean_bounded_slowdown", (value) => value.toFixed(2)),
    compare("Mean wait with usher", "mean_seconds", wait),
    compare("Widest tenth's 99% wait", "widest_tenth_p99_seconds", wait),
  ];
}

/** @type {MakeSection} */
export function slurm() {
  const element = el("div", {id: "headline"});
  return {
    element,
    update({status}) {
      if (!status.slurm) {
        return;
      }
      const {prediction, trouble, order, cap, factors, stands_aside: standsAside, read_at: readAt, history_jobs: ended} = status.slurm;
      const reach = status.shadow
        ? `Live, factors would go up to ${whole(cap)} points.`
        : `Factors go up to ${whole(cap)} points, and are set on ${counted(factors, "waiting job")}.`;
      fill(element,
        status.shadow && el("p", "warning", el("strong", {}, "Shadow mode. "), "Slurm alone orders the queue, and usher changes nothing."),
        Boolean(trouble) && el("p", "warning bad", `The queue was last read ${moment(readAt)}, since ${trouble}`),
        el("h1", {}, ...(prediction ? verdict(status.shadow, prediction) : ["No prediction yet"])),
        el("p", "note", prediction
          ? `${counted(prediction.jobs, "job")} since ${moment(prediction.from)}, run through a model of Slurm's scheduler with and without usher's factors.`
          : `${counted(ended, "job")} ended so far.`),
        el("p", "note", standsAside
          ? "usher stands aside, and sets no factors, until its order is predicted to gain."
          : `${order} ${reach}`),
        el("dl", "figures", ...(prediction ? comparisons(prediction) : []),
          figure("Cluster in use", percent(fullness(status)), liveCounts(status))));
    },
  };
}
