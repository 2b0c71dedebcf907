// Known events: those announced, and a form for another.

import {send} from "../api.js";
import {changer} from "../change.js";
import {button, card, el, fill, tag} from "../dom.js";
import {restOfTypes} from "../figures.js";
import {amount, duration, hourMillis, period, zone} from "../format.js";

/** @import {KnownEvent, MakeSection} from "../types.js" */

/** @typedef {Omit<KnownEvent, "id">} Announcement */

/** @type {(event: Announcement) => string} */
const title = ({factor, type}) => `${amount(factor)} × the arrivals of ${type || "all types"}`;

/** @type {(millis: number) => string} As a datetime-local field holds it. */
const localField = (millis) => new Date(millis - 60_000 * new Date(millis).getTimezoneOffset()).toISOString().slice(0, 16);

/** @type {(event: Announcement) => string} What makes two announcements the same event. */
const essence = ({type, from, to, factor}) => JSON.stringify([type ?? "", Date.parse(from), Date.parse(to), factor]);

/**
 * An event's id follows from what it says. So it is stored once however often it is sent, and never replaces another.
 * The hash is FNV-1a, since crypto.subtle is missing over plain HTTP.
 * @type {(event: Announcement) => string}
 */
function idOf(event) {
  let hash = 0xcbf29ce484222325n;
  for (const byte of new TextEncoder().encode(essence(event))) {
    hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  }
  return `event-${hash.toString(36)}`;
}

/** @type {(event: KnownEvent, now: number) => HTMLElement} */
function standing({from, to}, now) {
  if (Date.parse(to) <= now) {
    return tag("over");
  }
  return tag(Date.parse(from) <= now ? "under way" : `in ${duration(Date.parse(from) - now)}`, "strong");
}

/** @type {(events: KnownEvent[], now: number) => KnownEvent[]} Those to come, soonest first; then those past, latest first. */
function inOrder(events, now) {
  const sorted = events.toSorted((a, b) => Date.parse(a.from) - Date.parse(b.from));
  return [...sorted.filter(({to}) => Date.parse(to) > now), ...sorted.filter(({to}) => Date.parse(to) <= now).reverse()];
}

/** @type {MakeSection} */
export function events(refresh) {
  const {outcome, change, say} = changer(refresh);
  const list = el("ol", {className: "list", tabIndex: 0, ariaLabel: "Known events"});
  const empty = el("p", "note", "None is announced.");
  const names = el("datalist", {id: "type-names"});
  const type = el("input", {name: "type", placeholder: "all types", autocomplete: "off"});
  const factor = el("input", {name: "factor", type: "number", required: true, min: "0", step: "any", value: "2"});
  const [from, to] = ["from", "to"].map((name) => el("input", {name, type: "datetime-local", required: true, max: "9999-12-31T23:59"}));
  const note = el("input", {name: "note", placeholder: "optional", autocomplete: "off"});
  type.setAttribute("list", names.id);
  const form = el("form", {onsubmit: announce, oninput: () => (edited = true)},
    el("label", {}, "Type", type), el("label", {}, "Times the usual arrivals", factor),
    el("label", {}, `From (${zone})`, from), el("label", {}, `To (${zone})`, to),
    el("label", {}, "Note", note), el("button", "primary", "Announce"), names);
  let edited = false;
  /** @type {KnownEvent[]} */
  let known = [];
  let now = 0;

  /** @param {SubmitEvent} submission */
  function announce(submission) {
    submission.preventDefault();
    const [start, end] = [new Date(from.value), new Date(to.value)];
    if (end <= start) {
      say("The event must end after it starts.", "bad");
      return;
    }
    edited = true; // so that a second click finds the same event in the form
    const event = {type: type.value.trim(), from: start.toISOString(), to: end.toISOString(), factor: factor.valueAsNumber, note: note.value.trim()};
    const id = known.find((other) => essence(other) === essence(event))?.id ?? idOf(event);
    const named = `${title(event)}, ${period(event.from, event.to)}`;
    const isOver = end.getTime() <= now;
    const effect = "It only tells the forecast why arrivals were unusual then.";
    if (isOver && !confirm(`This event is in the past: ${named}. ${effect} Record it all the same?`)) {
      say("Nothing was announced: the event is in the past.", "bad");
      return;
    }
    change(() => send("PUT", `events/${encodeURIComponent(id)}`, event),
      isOver ? `Recorded ${named}, which is in the past. ${effect}` : `Announced ${named}.`);
  }

  /** @type {(event: KnownEvent) => void} */
  function withdraw(event) {
    if (confirm(`Withdraw ${title(event)}, ${period(event.from, event.to)}?`)) {
      change(() => send("DELETE", `events/${encodeURIComponent(event.id)}`), "Withdrawn.");
    }
  }

  /** @type {(event: KnownEvent) => HTMLElement} */
  const item = (event) => el("li", {},
    el("div", {}, el("b", {}, `${title(event)} `), standing(event, now), el("p", "note", period(event.from, event.to), event.note && `: ${event.note}`)),
    button("Withdraw", () => withdraw(event), `Withdraw ${event.id}`));

  const purpose = el("p", "note", "Announce a launch, a sale or a holiday, and the forecast allows for it ahead of time.");
  return {
    element: card("events", "Known events", purpose, el("div", "columns",
      el("div", {}, form, outcome),
      el("div", {}, el("h3", {}, "Announced"), list, empty))),
    update(view) {
      [known, now] = [view.events, Date.parse(view.status.observed_at)];
      list.hidden = view.events.length === 0;
      empty.hidden = !list.hidden;
      fill(list, ...inOrder(view.events, now).map(item));
      fill(names, ...view.types.map(({name}) => name).filter((name) => name !== restOfTypes).sort().map((value) => el("option", {value})));
      if (!edited && !form.contains(document.activeElement)) {
        const tomorrow = new Date(now + 24 * hourMillis).setMinutes(0, 0, 0);
        [from.value, to.value] = [localField(tomorrow), localField(tomorrow + 4 * hourMillis)];
      }
    },
  };
}
