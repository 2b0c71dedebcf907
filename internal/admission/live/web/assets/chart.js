// Charts of hourly values, and of one sum against another. uPlot is a global, loaded by the page.

import {el} from "./dom.js";
import {compact, hourMillis, moment, shortDay, timeOfDay} from "./format.js";

/**
 * Colours are names of CSS variables.
 * @typedef {{label: string, colour: string, dashed?: boolean, filled?: boolean}} Line
 * @typedef {{from: number, to: number}} Span in milliseconds
 * @typedef {{hours: string[], values: (number | null)[][], now?: string, shaded?: Span[]}} Data
 */

const darkScheme = matchMedia("(prefers-color-scheme: dark)");

/** @type {(name: string, opacity?: string) => () => string} The opacity is two hexadecimal digits. */
const themed = (name, opacity = "") => () => getComputedStyle(document.documentElement).getPropertyValue(name) + opacity;

/** @type {(millis: number) => string} */
const tick = (millis) => (timeOfDay(millis) === "00:00" ? shortDay(millis) : timeOfDay(millis));

/** @type {(plot: uPlot, data: Data) => void} Draws the shaded spans and the present, under the lines. */
function drawMarks(plot, {shaded = [], now}) {
  const {ctx, bbox} = plot;
  /** @type {(millis: number) => number} */
  const x = (millis) => Math.min(Math.max(plot.valToPos(millis, "x", true), bbox.left), bbox.left + bbox.width);
  ctx.save();
  ctx.fillStyle = themed("--amber", "44")();
  for (const {from, to} of shaded) {
    const width = x(to) - x(from); // 0 where it lies outside the chart
    ctx.fillRect(x(from), bbox.top, width && Math.max(width, 3 * devicePixelRatio), bbox.height);
  }
  if (now) {
    ctx.fillStyle = themed("--muted")();
    ctx.fillRect(x(Date.parse(now)), bbox.top, devicePixelRatio, bbox.height);
    Object.assign(ctx, {font: `${11 * devicePixelRatio}px system-ui`, textAlign: "center", textBaseline: "bottom"});
    ctx.fillText("now", x(Date.parse(now)), bbox.top);
  }
  ctx.restore();
}

const axis = {stroke: themed("--muted"), grid: {stroke: themed("--rule"), width: 1}, ticks: {show: false}, font: "11px system-ui"};

/** @type {(plot: uPlot, element: HTMLElement, height: number) => () => void} Keeps its size and colours right, and returns its undoing. */
function keepFitting(plot, element, height) {
  const resizing = new ResizeObserver(() => element.clientWidth > 0 && plot.setSize({width: element.clientWidth, height}));
  const redraw = () => plot.redraw();
  resizing.observe(element);
  darkScheme.addEventListener("change", redraw);
  return () => {
    resizing.disconnect();
    darkScheme.removeEventListener("change", redraw);
    plot.destroy();
  };
}

/**
 * A chart of one sum against another, with a path for each line that ends in a dot.
 * @param {{lines: Line[], height: number, xLabel: string, yLabel: string}} options
 */
export function pathChart({lines, height, xLabel, yLabel}) {
  const element = el("div", "chart");
  /** @type {{x: number[], y: number[]}[]} */
  let paths = [];
  /** @type {(key: "x" | "y") => [number, number]} */
  const range = (key) => [0, 1.08 * Math.max(0, ...paths.flatMap((path) => path[key])) || 1];

  /** @type {(plot: uPlot) => void} uPlot's own series must share their x values, which these do not. */
  function drawPaths(plot) {
    const {ctx} = plot;
    ctx.save();
    paths.forEach(({x, y}, line) => {
      const corners = x.map((value, i) => [plot.valToPos(value, "x", true), plot.valToPos(y[i], "y", true)]);
      const colour = themed(lines[line].colour)();
      Object.assign(ctx, {strokeStyle: colour, fillStyle: colour, lineWidth: 1.6 * devicePixelRatio});
      ctx.beginPath();
      corners.forEach(([left, top]) => ctx.lineTo(left, top));
      ctx.stroke();
      const [left, top] = corners[corners.length - 1];
      ctx.beginPath();
      ctx.arc(left, top, 4 * devicePixelRatio, 0, 2 * Math.PI);
      ctx.fill();
    });
    ctx.restore();
  }

  const labelled = {...axis, labelFont: axis.font, labelSize: 16, values: (/** @type {uPlot} */ _, /** @type {number[]} */ ticks) => ticks.map(compact)};
  const plot = new uPlot({
    width: 300,
    height,
    padding: [14, 18, 0, 0],
    legend: {show: false},
    cursor: {show: false},
    scales: {x: {time: false, range: () => range("x")}, y: {range: () => range("y")}},
    axes: [{...labelled, size: 24, label: xLabel}, {...labelled, size: 40, space: 26, label: yLabel}],
    series: [{}, {points: {show: false}}],
    hooks: {draw: [drawPaths]},
  }, [[], []], element);

  return {
    element,
    destroy: keepFitting(plot, element, height),
    /** @param {{x: number[], y: number[]}[]} fresh one for each line, with a point or more */
    show(fresh) {
      paths = fresh;
      plot.setData([range("x"), range("y")]); // a series with no stroke, which only gives the axes their span
    },
  };
}

/**
 * @param {{lines: Line[], height: number, format: (value: number) => string, gap?: boolean}} options
 *   gap colours the space between the first two lines by which is ahead.
 */
export function hourlyChart({lines, height, format, gap = false}) {
  const readout = el("p", "readout");
  const element = el("div", "chart", readout);
  /** @type {Data} */
  let data = {hours: [], values: []};

  /** @type {(plot: uPlot) => void} */
  function showValues({cursor: {idx}}) {
    const values = lines.flatMap(({label}, i) => {
      const value = data.values[i]?.[idx ?? -1] ?? null;
      return value === null ? [] : `${label} ${format(value)}`;
    });
    readout.textContent = values.length === 0 ? "" : `${moment(data.hours[idx ?? 0])}: ${values.join(", ")}`;
  }

  const plot = new uPlot({
    width: 300,
    height,
    ms: 1,
    padding: [14, 18, 0, 0],
    legend: {show: false},
    cursor: {y: false, drag: {x: false}},
    scales: {
      x: {range: (_, first, last) => [first - hourMillis / 2, last + hourMillis / 2]},
      y: {range: (_plot, _low, high) => [0, 1.08 * high || 1]},
    },
    axes: [
      {...axis, size: 24, space: 56, values: (_, ticks) => ticks.map(tick)},
      {...axis, size: 40, space: 26, values: (_, ticks) => ticks.map(compact)},
    ],
    series: [{}, ...lines.map(({colour, dashed, filled}) => ({
      stroke: themed(colour),
      fill: filled ? themed(colour, "26") : undefined,
      dash: dashed ? [4 * devicePixelRatio, 3 * devicePixelRatio] : undefined,
      width: 1.6,
      // One or two values make no line to speak of.
      points: {show: (/** @type {uPlot} */ u, /** @type {number} */ i) => [...u.data[i]].filter((y) => y !== null).length < 3},
    }))],
    bands: gap ? [{series: [1, 2], fill: themed("--green", "38")}, {series: [2, 1], fill: themed("--red", "38")}] : [],
    hooks: {drawAxes: [(u) => drawMarks(u, data)], setCursor: [showValues]},
  }, [[], ...lines.map(() => [])], element);

  return {
    element,
    /** @param {Data} fresh */
    show(fresh) {
      data = fresh;
      // A value stands for a whole hour, so it is drawn at the middle of it.
      plot.setData([data.hours.map((hour) => Date.parse(hour) + hourMillis / 2), ...data.values]);
    },
    destroy: keepFitting(plot, element, height),
  };
}
