// A form whose fields are those of the address, so that a filtered list can be linked to.

import {el, fill} from "../dom.js";
import {address, go} from "../route.js";

/** @typedef {{name: string, label: string, choices?: [value: string, label: string][]}} Filter */

/** @type {Filter[]} What both the queue and the ledger can be narrowed by. */
export const requestFilters = [
  {name: "text", label: "Id, job or user contains"},
  {name: "customer", label: "Customer"},
  {name: "type", label: "Type"},
];

/** @type {(filter: Filter, apply: () => void) => HTMLInputElement | HTMLSelectElement} */
function control({name, choices}, apply) {
  if (choices) {
    return el("select", {name, onchange: apply}, ...choices.map(([value, label]) => el("option", {value}, label)));
  }
  const field = el("input", {name, type: "search", autocomplete: "off", autocapitalize: "off", spellcheck: false});
  field.setAttribute("list", `known-${name}`);
  return field;
}

/**
 * @param {string} path of the page
 * @param {Filter[]} filters
 */
export function filterForm(path, filters) {
  const controls = filters.map((filter) => control(filter, apply));
  const suggestions = filters.map(({name}) => el("datalist", {id: `known-${name}`}));
  const clear = el("a", {className: "button", href: address(path)}, "Clear");
  const element = el("form", {className: "filters", role: "search", ariaLabel: "Filters"},
    ...filters.map(({label}, i) => el("label", {}, label, controls[i])),
    el("p", "actions", el("button", "primary", "Filter"), clear), ...suggestions);
  /** @type {Record<string, string>} As the address has them. */
  let applied = {};

  function apply() {
    // What is pasted often ends in a space, but a name that came by a link is exact.
    const fields = controls.map(({name, value}) => [name, value === applied[name] ? value : value.trim()]);
    go(address(path, Object.fromEntries(fields)));
  }

  element.addEventListener("submit", (event) => {
    event.preventDefault();
    apply();
  });
  return {
    element,
    /** @type {(query: URLSearchParams) => Record<string, string>} Takes over the address's filters, and returns them. */
    read(query) {
      const fresh = Object.fromEntries(filters.map(({name}) => [name, query.get(name) ?? ""]));
      if (filters.some(({name}) => fresh[name] !== applied[name])) { // a refresh leaves what is being typed alone
        controls.forEach((field) => (field.value = fresh[field.name]));
      }
      applied = fresh;
      clear.hidden = !isFiltered(fresh);
      return fresh;
    },
    /** @type {(known: Record<string, (string | undefined)[]>) => void} Offers values, by the name of their field. */
    suggest(known) {
      filters.forEach(({name}, i) => {
        const values = [...new Set(known[name])].sort();
        if (document.activeElement !== controls[i]) {
          fill(suggestions[i], ...values.map((value) => value && el("option", {value})));
        }
      });
    },
  };
}

/** @type {(filter: Record<string, string>) => boolean} */
export const isFiltered = (filter) => Object.values(filter).some(Boolean);
