// Arrivals against their forecast: a small chart for each type, with known events shaded.

import {hourlyChart} from "../chart.js";
import {button, card, el, fill, keys, link} from "../dom.js";
import {presentHour, sum} from "../figures.js";
import {compact, counted, duration, hourMillis, moment, whole} from "../format.js";
import {changed, here} from "../route.js";

/** @import {KnownEvent, MakeSection, TypeOverview, View} from "../types.js" */

const firstTypes = 6; // the rest show on request
const lines = [{label: "arrived", colour: "--blue", filled: true}, {label: "forecast", colour: "--ink", dashed: true}];

const usualHoursAhead = 24;
const mostHoursAhead = 31 * 24; // that the service forecasts

/** @type {(time: string, now: string) => number} */
const hoursUntil = (time, now) => (Date.parse(time) - Date.parse(now)) / hourMillis;

/** @type {(events: KnownEvent[], now: string) => number} How far the forecast must run to take in the known events. */
function hoursToLastEvent(events, now) {
  const margin = 2; // so that the end of an event shows
  const ends = events.filter(({from}) => hoursUntil(from, now) < mostHoursAhead).map(({to}) => Math.ceil(hoursUntil(to, now)) + margin);
  return Math.min(Math.max(usualHoursAhead, ...ends), mostHoursAhead);
}

/** @type {(events: KnownEvent[], now: string, query: URLSearchParams) => number} */
export const hoursAhead = (events, now, query) => (query.has("ahead") ? usualHoursAhead : hoursToLastEvent(events, now));

/** @type {(view: View) => (HTMLElement | string | false)[]} Says how far the forecast runs, and which events lie beyond it. */
function reach({events, status: {observed_at: now}, hour_starts_at: hours}) {
  const end = hours[hours.length - 1];
  const later = events.filter(({from}) => hoursUntil(from, end) > 0);
  const isFar = hoursToLastEvent(events, now) > 2 * usualHoursAhead;
  const isCut = here().query.has("ahead");
  return [
    (isFar || later.length > 0) && `The forecast runs to ${moment(end)}. `,
    later.length > 0 && `It will take in ${counted(later.length, "later event")}, the first on ${moment(later[0].from)}. `,
    isCut ? link(changed({ahead: null}), "Run it to the last known event") : isFar && link(changed({ahead: "day"}), "Show only the next 24 hours"),
  ];
}

/** @type {(type: TypeOverview, present: number) => string} Compares the complete hours that had a forecast. */
function summary(type, present) {
  const hours = [...type.forecast.keys()].filter((i) => i < present && type.forecast[i] >= 0);
  const [arrived, expected] = [type.arrivals, type.forecast].map((series) => whole(sum(hours.map((i) => series[i]))));
  const counts = hours.length > 0 ? `${arrived} came, ${expected} forecast` : `${whole(sum(type.arrivals))} so far`;
  return type.mean_lifetime_seconds ? `${counts}; each runs ${duration(1000 * type.mean_lifetime_seconds)}` : counts;
}

function panel() {
  const caption = el("figcaption");
  const chart = hourlyChart({lines, height: 132, format: compact});
  return {
    element: el("figure", {}, caption, chart.element),
    destroy: chart.destroy,
    /** @type {(type: TypeOverview, view: View) => void} */
    show(type, view) {
      const present = presentHour(view);
      fill(caption, type.name, el("p", "note", summary(type, present)));
      chart.show({
        hours: view.hour_starts_at,
        values: [view.hour_starts_at.map((_, i) => (i < present ? type.arrivals[i] : null)), type.forecast.map((arrivals) => (arrivals >= 0 ? arrivals : null))],
        now: view.status.observed_at,
        shaded: view.events.filter((event) => !event.type || event.type === type.name)
          .map((event) => ({from: Date.parse(event.from), to: Date.parse(event.to)})),
      });
    },
  };
}

/** @type {MakeSection} */
export function forecast(refresh) {
  const legend = el("p", "legend", ...keys(["line blue", "arrivals an hour"], ["line dashed", "forecast"], ["event", "known event"]));
  const [grid, more, horizon] = [el("div", "panels"), el("p"), el("p", "note")];
  const empty = el("p", "empty", "Forecasts start with the first requests.");
  const young = el("p", "note", "Less than a day has been seen, so the forecast is rough. Arrivals show as each hour ends.");
  /** @type {ReturnType<typeof panel>[]} */
  const panels = [];
  let showAll = false;

  function toggle() {
    showAll = !showAll;
    refresh();
  }

  return {
    element: card("forecast", "Forecast against actual", legend, young, horizon, grid, more, empty),
    destroy: () => panels.forEach((each) => each.destroy()),
    update(view) {
      const types = showAll ? view.types : view.types.slice(0, firstTypes);
      for (const spare of panels.splice(types.length)) {
        spare.destroy();
        spare.element.remove();
      }
      types.forEach((type, i) => {
        if (i === panels.length) {
          panels.push(panel());
          grid.append(panels[i].element);
        }
        panels[i].show(type, view);
      });
      fill(horizon, ...reach(view));
      legend.hidden = horizon.hidden = types.length === 0;
      empty.hidden = types.length > 0;
      young.hidden = types.length === 0 || presentHour(view) >= 23;
      const label = showAll ? "Show the busiest only" : `Show ${view.types.length - firstTypes} more`;
      fill(more, view.types.length > firstTypes && button(label, toggle, "Show more or fewer types"));
    },
  };
}
