// Builds elements. A string always becomes a text node, never markup.

/** @typedef {Node | string | false | null | undefined} Child */

/** @type {(children: Child[]) => (Node | string)[]} */
const present = (children) => /** @type {(Node | string)[]} */ (children.filter(Boolean));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]> | string} properties or just its classes
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), typeof properties === "string" ? {className: properties} : properties);
  element.append(...present(children));
  return element;
}

/** @type {(node: Element) => string | null} What tells a control from the others, across refreshes. */
const identity = (node) => node.getAttribute("name") ?? node.getAttribute("href");

/**
 * Replaces what differs among the children, so that a refresh disturbs neither a selection nor a
 * screen reader. The focus stays with the button of the same name, or the link to the same place.
 * @param {Element} parent @param {Child[]} children
 */
export function fill(parent, ...children) {
  const focused = document.activeElement;
  const wasInside = parent.contains(focused);
  patch(parent, present(children).map((child) => (typeof child === "string" ? new Text(child) : child)));
  if (focused && wasInside && !focused.isConnected) {
    const controls = /** @type {NodeListOf<HTMLElement>} */ (parent.querySelectorAll("button, a"));
    [...controls].find((control) => identity(control) === identity(focused))?.focus({preventScroll: true});
  }
}

/** @type {(parent: Node, fresh: Node[]) => void} */
function patch(parent, fresh) {
  const old = [...parent.childNodes];
  if (old.length !== fresh.length) {
    /** @type {Element} */ (parent).replaceChildren(...fresh);
    return;
  }
  old.forEach((node, i) => {
    if (node.isEqualNode(fresh[i])) {
      return;
    }
    // A button goes whole, since its handler belongs to its label.
    if (node.hasChildNodes() && !(node instanceof HTMLButtonElement) && node.cloneNode().isEqualNode(fresh[i].cloneNode())) {
      patch(node, [...fresh[i].childNodes]);
    } else {
      node.replaceWith(fresh[i]);
    }
  });
}

/** @type {(href: string, text: string) => HTMLAnchorElement} */
export const link = (href, text) => el("a", {href}, text);

/** @type {(label: string, value: string, detail: Child) => HTMLElement} One of a row of main figures. */
export const figure = (label, value, detail) => el("div", {}, el("dt", {}, label), el("dd", "value", value), el("dd", "note", detail));

/** @type {(...entries: [label: string, value: Child][]) => HTMLElement} It leaves out an entry that has no value. */
export const facts = (...entries) =>
  el("dl", "facts", ...entries.flatMap(([label, value]) => (value ? [el("dt", {}, label), el("dd", {}, value)] : [])));

/** @type {(id: string, title: string, ...children: Child[]) => HTMLElement} */
export const card = (id, title, ...children) => el("section", {id, ariaLabel: title}, el("h2", {}, title), ...children);

/** @type {(label: string, onclick: () => void, name?: string) => HTMLButtonElement} The name tells it from others with its label. */
export const button = (label, onclick, name = label) => el("button", {type: "button", name, ariaLabel: name, onclick}, label);

/** @type {(text: string, kind?: string) => HTMLElement} */
export const tag = (text, kind = "") => el("span", `tag ${kind}`, text);

/** @type {(...entries: [kind: string, label: string][]) => HTMLElement[]} The entries of a legend. */
export const keys = (...entries) => entries.map(([kind, label]) => el("span", "key", el("i", kind), label));

/** @type {(...parts: [kind: string, share: number][]) => HTMLElement} A bar. The text beside it gives its figures. */
export function meter(...parts) {
  return el("span", {className: "meter", ariaHidden: "true"}, ...parts.map(([kind, share]) => {
    const part = el("i", kind);
    part.style.width = `${(100 * share).toFixed(1)}%`;
    return part;
  }));
}

/** @type {(titles: string[], rows: Child[][]) => HTMLElement} A row starts with its name. A phone shows the title in each cell. */
export const table = (titles, rows) => el("table", {},
  el("thead", {}, el("tr", {}, ...titles.map((title) => el("th", {scope: "col"}, title)))),
  el("tbody", {}, ...rows.map(([name, ...cells]) => el("tr", {},
    el("th", {scope: "row"}, name),
    ...cells.map((cell, i) => el("td", {}, el("span", "narrow", `${titles[i + 1]} `), cell))))));
