// Sends an operator's changes, and says how each went.

import {CallError} from "./api.js";
import {el} from "./dom.js";

/** @type {(error: unknown) => string} */
function explain(error) {
  if (!(error instanceof CallError)) {
    throw error;
  }
  switch (error.status) {
    case 401:
    case 403:
      return "Nothing was changed: this needs the admin token (USHER_TOKEN). Sign out, and sign in with that one.";
    case 0:
      return "The service did not answer, so the change may not have been made. Look again once it is back.";
    default:
      return `The service did not take it: ${error.message}`;
  }
}

/**
 * Returns a line for outcomes, and a function that makes a change and reports there.
 * @param {() => Promise<void>} refresh
 */
export function changer(refresh) {
  const outcome = el("p", {className: "outcome", role: "status"});
  let busy = false; // a double click must not roll back twice

  /** @type {(text: string, kind: "good" | "bad") => void} */
  const say = (text, kind) => void Object.assign(outcome, {textContent: text, className: `outcome ${kind}`});

  /** @type {(call: () => Promise<unknown>, success: string) => Promise<void>} */
  async function change(call, success) {
    if (busy) {
      return;
    }
    busy = true;
    outcome.textContent = "";
    try {
      await call();
      await refresh();
      say(success, "good");
    } catch (error) {
      say(explain(error), "bad");
    } finally {
      busy = false;
    }
  }
  return {outcome, change, say};
}
