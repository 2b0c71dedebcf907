// A grid with a cell for each node, coloured by its fullest resource. Each cell links to its node.
// The grid is one stop for the Tab key: the arrow keys move within it, and Enter follows the link.

import {el, fill} from "./dom.js";
import {fullness, sharesUsed} from "./figures.js";
import {amount, percent, whole} from "./format.js";
import {address} from "./route.js";

/** @import {ClusterNode} from "./types.js" */

const hint = "Click a node to see what runs there, or use the arrow keys and Enter.";

/** @type {(nodes: number) => string} The fewer the nodes, the more a cell says. */
const cellSize = (nodes) => (nodes <= 16 ? "named" : nodes <= 72 ? "numbered" : nodes <= 400 ? "medium" : "small");

/** @type {(node: ClusterNode) => string} */
function describe(node) {
  const resources = sharesUsed(node).map(({resource}) => `${amount(node.used[resource] ?? 0)} of ${amount(node.capacity[resource])} ${resource}`);
  const load = node.load_index ? `; load index ${amount(node.load_index)}` : "";
  return `${node.name} (pool ${node.pool}, ${node.state}${node.overfull ? ", overfull" : ""}): ${whole(node.copies)} running; ${resources.join(", ")}${load}`;
}

/** @type {(cell: HTMLElement, node: ClusterNode, size: string) => void} */
function paint(cell, node, size) {
  const share = fullness(node);
  cell.setAttribute("href", address("node", {name: node.name}));
  cell.ariaLabel = node.name;
  cell.className = `${node.state} level-${Math.min(Math.ceil(5 * share), 5)}${node.overfull ? " overfull" : ""}`;
  fill(cell, size === "named" && el("small", {}, node.name), (size === "named" || size === "numbered") && percent(share));
}

export function heatMap() {
  const grid = el("div", {tabIndex: 0, role: "application", ariaLabel: "Nodes. The arrow keys move between them, and Enter opens one."});
  const detail = el("p", "detail note", hint);
  /** @type {ClusterNode[]} */
  let nodes = [];
  /** @type {HTMLElement[]} */
  let cells = [];
  let chosen = -1;

  /** @param {number} index */
  function choose(index) {
    cells[chosen]?.classList.remove("chosen");
    chosen = index;
    cells[chosen]?.classList.add("chosen");
    fill(detail, nodes[chosen] ? describe(nodes[chosen]) : hint);
  }

  grid.addEventListener("pointerover", ({target}) => {
    const index = cells.findIndex((cell) => cell.contains(/** @type {Node} */ (target)));
    if (index >= 0) {
      choose(index);
    }
  });
  grid.addEventListener("focus", () => {
    detail.ariaLive = "polite";
    choose(Math.max(chosen, 0));
  });
  grid.addEventListener("blur", () => (detail.ariaLive = "off"));
  grid.addEventListener("keydown", (event) => {
    const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
    const step = {ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns, Home: -Infinity, End: Infinity}[event.key];
    if (step) {
      event.preventDefault();
      choose(Math.min(Math.max(chosen + step, 0), nodes.length - 1));
    } else if (event.key === "Enter") {
      event.preventDefault();
      cells[chosen]?.click();
    }
  });

  return {
    element: el("div", {}, grid, detail),
    /** @param {ClusterNode[]} fresh */
    show(fresh) {
      const chosenName = nodes[chosen]?.name;
      nodes = fresh;
      if (cells.length !== nodes.length) {
        cells = nodes.map(() => el("a", {tabIndex: -1}));
        grid.replaceChildren(...cells);
      }
      const size = cellSize(nodes.length);
      grid.className = `heat ${size}`;
      nodes.forEach((node, i) => paint(cells[i], node, size));
      choose(nodes.findIndex((node) => node.name === chosenName));
    },
  };
}
