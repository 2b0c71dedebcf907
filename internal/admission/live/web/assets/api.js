// Calls to the service, with the tab's token.

const tokenKey = "usher-token";
const patienceMillis = 10_000;

/** A call that failed. Its status is 0 where nothing answered. */
export class CallError extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const token = {
  get: () => sessionStorage.getItem(tokenKey),
  set: (/** @type {string} */ text) => sessionStorage.setItem(tokenKey, text),
  forget: () => sessionStorage.removeItem(tokenKey),
};

/**
 * Sends a call to a route under /v1. The address is relative, so that a proxy may add a prefix.
 * @param {string} method @param {string} route @param {object} [body]
 * @returns {Promise<Response>}
 */
export async function send(method, route, body) {
  const headers = new Headers(body && {"Content-Type": "application/json"});
  if (token.get()) {
    headers.set("Authorization", `Bearer ${token.get()}`);
  }
  const options = {method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(patienceMillis)};
  const response = await fetch(`v1/${route}`, {...options, cache: "no-store"}).catch(() => {
    throw new CallError(0, "it does not answer");
  });
  if (!response.ok) {
    /** @type {{detail?: string, errors?: {message: string}[]}} */
    const problem = await response.json().catch(() => ({})); // a proxy's error page is not JSON
    const causes = [problem.detail ?? `it answers ${response.status}`, ...(problem.errors ?? []).map((e) => e.message)];
    throw new CallError(response.status, causes.join(": "));
  }
  return response;
}

/**
 * @template T
 * @param {string} route
 * @returns {Promise<T>}
 */
export const get = async (route) => (await send("GET", route)).json();

/**
 * Is get for something that may not exist.
 * @template T
 * @param {string} route
 * @returns {Promise<T | undefined>}
 */
export async function find(route) {
  try {
    return await get(route);
  } catch (error) {
    if (error instanceof CallError && error.status === 404) {
      return undefined;
    }
    throw error;
  }
}
