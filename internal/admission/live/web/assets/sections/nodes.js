// How full the cluster and each node are. A large cluster comes a page at a time.

import {get} from "../api.js";
import {button, card, el, fill, keys, meter} from "../dom.js";
import {sharesUsed} from "../figures.js";
import {counted, percent, whole} from "../format.js";
import {heatMap} from "../heatmap.js";

/** @import {MakeSection, NodePage} from "../types.js" */

const pageSize = 2000;

/** @type {MakeSection} */
export function nodes(refresh) {
  const totals = el("div", "totals");
  const map = heatMap();
  const pager = el("p", "pager");
  const legend = el("p", "legend", ...keys(["scale", "empty to full"], ["cordoned", "cordoned"], ["draining", "draining"],
    ["dead", "dead"], ["overfull", "overfull"]));
  const trouble = el("div");
  const state = el("select", {ariaLabel: "Which nodes", onchange: () => turnTo([""])},
    ...["all", "open", "cordoned", "draining", "dead"].map((name) => el("option", {value: name === "all" ? "" : name}, `${name} nodes`)));
  /** Where each page starts, up to the one that is shown. */
  let trail = [""];
  let next = "";

  /** @param {string[]} fresh */
  function turnTo(fresh) {
    [trail, next] = [fresh, ""];
    refresh();
  }

  /** @type {(shown: number, total: number) => (HTMLElement | string | false)[]} */
  function paging(shown, total) {
    if (!next && trail.length === 1) {
      return [shown === 0 && `There are no ${state.value} nodes.`];
    }
    const before = pageSize * (trail.length - 1);
    const among = state.value ? `the ${state.value} nodes` : counted(total, "node");
    return [
      el("span", {}, `Showing only ${whole(before + 1)} to ${whole(before + shown)} of ${among}.`),
      trail.length > 1 && button("Previous", () => turnTo(trail.slice(0, Math.max(trail.length - 1, 1)))),
      next && button("Next", () => next && turnTo([...trail, next])),
    ];
  }

  return {
    element: card("nodes", "How full each node is", state, trouble, legend, pager, map.element, el("h3", {}, "All open nodes"), totals),
    async update({status}) {
      const asked = trail;
      const query = Object.entries({limit: String(pageSize), state: state.value, after: asked[asked.length - 1]});
      /** @type {NodePage} */
      const page = await get(`nodes?${new URLSearchParams(query.filter(([, value]) => value))}`);
      if (asked !== trail) {
        return; // the page was turned meanwhile, and another refresh follows
      }
      next = page.next ?? "";
      map.show(page.nodes);
      state.hidden = status.open_nodes === status.nodes && !state.value;
      fill(trouble,
        status.overfull_nodes > 0 && (status.slurm
          ? el("p", "note", "Slurm gives only a job's totals, which are spread evenly over its nodes here. So a node may look overfull.")
          : el("p", "warning", `Overfull, and taking nothing new: ${counted(status.overfull_nodes, "node")}.`)),
        status.dead_nodes > 0 && el("p", "warning", `Dead: ${counted(status.dead_nodes, "node")}, with ${whole(status.stranded)} stranded there.`));
      fill(pager, ...paging(page.nodes.length, status.nodes));
      fill(totals, ...sharesUsed(status).map(({resource, share}) => el("p", "note", resource, meter(["blue", share]), percent(share))));
    },
  };
}
