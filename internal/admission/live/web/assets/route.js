// The page's addresses. All that says what is shown is in the fragment, as in #/queue?customer=acme, so that
// links, reloads and Back work, also behind a proxy. Users' text goes only in the query, where it is escaped.

/** @typedef {Record<string, string | number | null | undefined>} Fields An empty one is left out. */

/** @type {(fields: Fields) => string} With its question mark, unless it is empty. */
export function queryOf(fields) {
  const given = Object.entries(fields).filter(([, value]) => value).map(([name, value]) => [name, String(value)]);
  return given.length > 0 ? `?${new URLSearchParams(given)}` : "";
}

/** @type {(path: string, fields?: Fields) => string} */
export const address = (path, fields = {}) => `#/${path}${queryOf(fields)}`;

/** @type {() => {path: string, query: URLSearchParams}} */
export function here() {
  const [, path = "", query = ""] = location.hash.match(/^#\/?([^?]*)\??(.*)$/) ?? [];
  return {path, query: new URLSearchParams(query)};
}

/** @type {(fields: Fields) => string} The present address, with those fields changed. */
export function changed(fields) {
  const {path, query} = here();
  return address(path, {...Object.fromEntries(query), ...fields});
}

/** @type {(to: string) => void} */
export function go(to) {
  location.hash = to;
}
