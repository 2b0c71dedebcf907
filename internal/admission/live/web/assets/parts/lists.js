// Lists that the service pages. The page's place in the list is in the address.

import {get} from "../api.js";
import {el, fill, link} from "../dom.js";
import {moment, whole} from "../format.js";
import {changed, queryOf} from "../route.js";
import {historyTable, queueTable} from "./tables.js";

/** @import {Child} from "../dom.js" */
/** @import {Fields} from "../route.js" */
/** @import {QueuePage, SearchPage, Visit} from "../types.js" */

export const pageSize = 50;

/** @type {(query: URLSearchParams) => number} */
export const offsetOf = (query) => Math.max(Number.parseInt(query.get("offset") ?? "") || 0, 0);

/** @type {(label: string, fields: Fields) => HTMLElement} It keeps the focus as its target changes. */
const turn = (label, fields) => el("a", {className: "button", href: changed(fields), name: label}, label);

/** @type {(offset: number, total: number) => Child[]} For a list that is counted. */
export function offsetPager(offset, total) {
  if (offset === 0 && total <= pageSize) {
    return [];
  }
  const last = Math.max(Math.ceil(total / pageSize) - 1, 0) * pageSize;
  const shown = offset < total ? `${whole(offset + 1)} to ${whole(Math.min(offset + pageSize, total))} of` : "The list now has only";
  return [
    el("span", "note", `${shown} ${whole(total)}`),
    offset > 0 && turn("First", {offset: 0}),
    offset > 0 && turn("Previous", {offset: Math.min(Math.max(offset - pageSize, 0), last)}),
    offset < last && turn("Next", {offset: offset + pageSize}),
    offset < last && turn("Last", {offset: last}),
  ];
}

/** A table below its pager, or a message where it has no rows. */
export function pagedList() {
  const [pager, body] = [el("p", "pager"), el("div")];
  const foot = el("p", "foot");
  return {
    element: el("div", {}, pager, body, foot),
    /** @type {(content: HTMLElement | false, ifEmpty: string | false, turns: Child[]) => void} */
    show(content, ifEmpty, turns) {
      fill(pager, ...turns);
      fill(body, content || (ifEmpty && el("p", "empty", ifEmpty)));
      const next = pager.querySelector("[name=Next], [name=Older]")?.getAttribute("href");
      fill(foot, content && next && Object.assign(link(next, "Next page"), {onclick: () => scrollTo(0, 0)}));
    },
  };
}

/** @typedef {ReturnType<typeof pagedList>} PagedList */

/** @type {(list: PagedList, visit: Visit, filter: Fields, ifEmpty: string) => Promise<QueuePage>} */
export async function showQueue(list, {query, status}, filter, ifEmpty) {
  const offset = offsetOf(query);
  /** @type {QueuePage} */
  const page = await get(`queue${queryOf({...filter, offset, limit: pageSize})}`);
  const table = page.requests.length > 0 && queueTable(page.requests, status.observed_at);
  list.show(table, page.total === 0 && ifEmpty, offsetPager(offset, page.total));
  return page;
}

/** @type {(list: PagedList, visit: Visit, filter: Fields, ifEmpty: string) => Promise<SearchPage>} */
export async function showSearch(list, {query, status}, filter, ifEmpty) {
  const after = query.get("after");
  /** @type {SearchPage} */
  const page = await get(`search${queryOf({...filter, after, limit: pageSize})}`);
  const table = page.requests.length > 0 && historyTable(page.requests, status.observed_at);
  const reach = page.searched_to ? `Searched back to ${moment(page.searched_to)}` : "Newest first";
  list.show(table, page.next || after ? "Nothing matches in this part of the ledger." : ifEmpty, [
    Boolean(page.next || after) && el("span", "note", reach),
    after !== null && turn("Newest", {after: null}),
    page.next && turn("Older", {after: page.next}),
  ]);
  return page;
}
