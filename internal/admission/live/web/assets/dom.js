// Builds elements. A string always becomes a text node, never markup.

/** @typedef {Node | string | false | undefined} Child */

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

/**
 * Replaces the children that differ, so that a refresh disturbs neither a selection nor a
 * screen reader. The focus stays with the control of the same name.
 * @param {Element} parent @param {Child[]} children
 */
export function fill(parent, ...children) {
  const focused = parent.contains(document.activeElement) && document.activeElement?.getAttribute("name");
  const fresh = present(children).map((child) => (typeof child === "string" ? new Text(child) : child));
  const old = [...parent.childNodes];
  if (old.length === fresh.length) {
    old.forEach((node, i) => node.isEqualNode(fresh[i]) || node.replaceWith(fresh[i]));
  } else {
    parent.replaceChildren(...fresh);
  }
  if (focused) {
    [...parent.querySelectorAll("button")].find((control) => control.name === focused)?.focus({preventScroll: true});
  }
}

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
