// The live policy in words, its history, and the operator's hold on it.

import {get, send} from "../api.js";
import {changer} from "../change.js";
import {button, card, el, fill, tag} from "../dom.js";
import {moment} from "../format.js";

/** @import {MakeSection, Policies, Status, Switch} from "../types.js" */

/** @type {(status: Status, pinned: boolean) => string} */
function learning({learning, training}, pinned) {
  if (pinned) {
    return "It stays live, and retraining waits, until it is unpinned.";
  }
  if (!learning) {
    return "The service was started with this policy, and does not retrain.";
  }
  return training.last_at
    ? `Latest review, ${moment(training.last_at)}: ${training.last_outcome}`
    : "It trains once room is scarce, and again as demand changes. A version goes live only if it does better in simulation.";
}

/** @type {(line: string) => HTMLElement} An indented line of the words is about what stands before its colon. */
function paragraph(line) {
  const [, subject, rest] = line.match(/^ +(.+: )(.*)$/) ?? [];
  return subject ? el("p", "indented", el("b", {}, subject), rest) : el("p", line.startsWith(" ") ? "indented" : "", line);
}

/**
 * A button that keeps its place and the focus while it does not apply. Were another to take its place,
 * the second click of a double click would undo the first.
 * @type {(name: string, label: string, applies: boolean, act: () => void) => HTMLElement}
 */
const action = (name, label, applies, act) =>
  el("button", {type: "button", name, ariaDisabled: String(!applies), onclick: applies ? act : null}, label);

/** @type {MakeSection} */
export function policy(refresh) {
  const {outcome, change} = changer(refresh);
  const [title, note, words, actions] = [el("p", "live"), el("p", "note"), el("div", "words"), el("p", "actions")];
  const history = el("ol", {className: "list", tabIndex: 0, ariaLabel: "History of the policy"});

  /** @type {(version: number) => Promise<void>} */
  const pin = (version) => change(() => send("PUT", "policy/pin", {version}), `Version ${version} is pinned.`);
  const unpin = () => change(() => send("DELETE", "policy/pin"), "Unpinned.");
  const retrain = () => change(() => send("POST", "policy/retrain"), "Retraining has been asked for.");

  /** @type {(from: number, to: number) => void} */
  function rollBack(from, to) {
    if (confirm(`Roll back from version ${from} to version ${to}, and pin that?`)) {
      change(() => send("POST", `policy/rollback?to=${to}`), `Rolled back to version ${to}, which is pinned.`);
    }
  }

  /** @type {(entry: Switch, liveVersion: number) => HTMLElement} */
  const item = ({version, switched_at: at, pinned, why}, liveVersion) => el("li", {},
    el("div", {}, el("b", {}, `Version ${version} `), el("span", "note", `${moment(at)} `), pinned && tag("pinned"), el("p", "note", why)),
    version !== liveVersion && button("Pin", () => confirm(`Put version ${version} live, and pin it?`) && pin(version), `Pin version ${version}`));

  return {
    element: card("policy", "Policy", el("div", "columns",
      el("div", {}, title, words),
      el("div", {}, actions, outcome, note, el("h3", {}, "History"), history))),
    async update({status}) {
      /** @type {Policies} */
      const {live, pinned, rolls_back_to: earlier, history: switches} = await get("policy");
      fill(title, el("b", {}, `Version ${live.version}`), `, ${live.origin} ${moment(live.created_at)} `,
        pinned && tag("pinned", "strong"), status.shadow && tag("not enforced"), status.training.running && tag("retraining"));
      fill(words, ...live.words.split("\n").filter(Boolean).map(paragraph));
      fill(note, learning(status, pinned));
      fill(actions,
        action("Pin", `Pin version ${live.version}`, !pinned, () => pin(live.version)),
        action("Unpin", "Unpin", pinned, unpin),
        status.learning && action("Retrain", "Retrain now", !pinned, retrain),
        earlier !== undefined && action("Roll back", `Roll back to version ${earlier}`, true, () => rollBack(live.version, earlier)));
      fill(history, ...switches.map((entry) => item(entry, live.version)));
    },
  };
}
