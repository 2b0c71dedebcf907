// One node: how full it is, and what runs there.

import {find} from "../api.js";
import {card, el, figure, fill, link, meter, tag} from "../dom.js";
import {sharesUsed, sum} from "../figures.js";
import {amount, percent, whole} from "../format.js";
import {pagedList, showSearch} from "../parts/lists.js";
import {quantity} from "../parts/words.js";
import {address} from "../route.js";

/** @import {Child} from "../dom.js" */
/** @import {ClusterNode, MakePage} from "../types.js" */

/** @type {(node: ClusterNode) => Child[]} */
function describe(node) {
  const labels = Object.entries(node.labels ?? {}).map(([key, value]) => `${key}=${value}`).join(", ");
  const use = sharesUsed(node).map(({resource, share}) => figure(resource, percent(share), el("span", {},
    meter([share > 1 ? "red" : "blue", Math.min(share, 1)]),
    `${amount(node.used[resource] ?? 0)} of ${quantity(resource, node.capacity[resource])}`)));
  return [
    el("h1", {}, node.name, " ", tag(node.state, node.state === "open" ? "good" : "bad"), node.overfull && tag("overfull", "bad")),
    el("p", "note", `Pool: ${node.pool}.`, labels && ` Labels: ${labels}.`, node.load_index ? ` Load index ${amount(node.load_index)}.` : ""),
    el("dl", "figures", ...use),
  ];
}

/** @type {MakePage} */
export function node() {
  const [heading, list, rest] = [el("div"), pagedList(), el("p", "note")];
  return {
    element: el("div", {id: "node", className: "page"}, heading, card("runs", "What runs here", list.element, rest)),
    async update(visit) {
      const name = visit.query.get("name") ?? "";
      /** @type {ClusterNode | undefined} */
      const found = await find(`nodes/${encodeURIComponent(name)}`);
      const ifEmpty = found?.copies ? "Nothing that usher admitted runs here." : "Nothing runs here.";
      const page = await showSearch(list, visit, {status: "admitted", node: name || " "}, ifEmpty);
      const listed = sum(page.requests.map((request) => request.nodes.filter((other) => other === found?.name).length));
      const unlisted = found && visit.status.mirrored && !page.next && !visit.query.has("after") ? found.copies - listed : 0;
      fill(heading, el("p", "title", "Node"), ...(found ? describe(found) : [el("h1", {}, `The cluster has no node “${name}”`)]));
      fill(rest,
        unlisted > 0 && `Room is also held by ${whole(unlisted)} that started without usher, which the ledger does not list. `,
        link(address("requests", {node: name}), "All requests that have run here"));
      return name;
    },
  };
}
