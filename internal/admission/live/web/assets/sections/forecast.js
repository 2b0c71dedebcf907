// Arrivals against their forecast: a small chart for each type, with known events shaded.

import {hourlyChart} from "../chart.js";
import {button, card, el, fill, keys} from "../dom.js";
import {presentHour, sum} from "../figures.js";
import {compact, duration, whole} from "../format.js";

/** @import {MakeSection, TypeOverview, View} from "../types.js" */

const firstTypes = 6; // the rest show on request
const lines = [{label: "arrived", colour: "--blue", filled: true}, {label: "forecast", colour: "--ink", dashed: true}];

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
  const [grid, more] = [el("div", "panels"), el("p")];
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
    element: card("forecast", "Forecast against actual", legend, young, grid, more, empty),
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
      legend.hidden = types.length === 0;
      empty.hidden = types.length > 0;
      young.hidden = types.length === 0 || presentHour(view) >= 23;
      const label = showAll ? "Show the busiest only" : `Show ${view.types.length - firstTypes} more`;
      fill(more, view.types.length > firstTypes && button(label, toggle, "Show more or fewer types"));
    },
  };
}
