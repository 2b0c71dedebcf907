
"use strict";

/**
 * The JSON of chart.go.
 * @typedef {{label: string, values: (number|null)[], colour: number, grey: boolean, filled: boolean, dashed: boolean}} Line
 * @typedef {{x: number, label: string}} Mark
 * @typedef {{xLabel: string, x: number[], percent: boolean, stacked: boolean, yMax: number, lines: Line[], marks?: Mark[]}} Chart
 */

// After Okabe and Ito, whose colours stay apart for colour-blind readers.
const palette = ["#1f7ac4", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#8a6fd1"];
const chartHeight = 220;
// Between ticks on an axis of counts, so that it shows no half nodes.
const wholeSteps = Array.from({length: 16}, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();
const numbers = new Intl.NumberFormat("en", {notation: "compact", maximumSignificantDigits: 4});
const percentages = new Intl.NumberFormat("en", {style: "percent", maximumFractionDigits: 1});

/** @type {(name: string) => string} */
const themeColour = (name) => getComputedStyle(document.documentElement).getPropertyValue(name);

/** @type {(seconds: number) => string} */
const dateTime = (seconds) => new Date(1000 * seconds).toISOString().slice(0, -8).replace("T", " ");

/** @type {(line: Line) => string} */
const colourOf = (line) => (line.grey ? themeColour("--grey") : palette[line.colour % palette.length]);

/** @type {(chart: Chart, width: number) => uPlot.Options} */
function optionsOf(chart, width) {
  const dated = chart.xLabel === "";
  const formatX = dated ? dateTime : numbers.format;
  const formatY = (chart.percent ? percentages : numbers).format;
  const axis = {
    stroke: () => themeColour("--muted"),
    grid: {stroke: () => themeColour("--rule"), width: 1},
    ticks: {show: false},
  };
  return {
    width,
    height: chartHeight,
    tzDate: (seconds) => uPlot.tzDate(new Date(1000 * seconds), "Etc/UTC"),
    cursor: {y: false},
    legend: {
      markers: {
        width: (_, i) => (chart.lines[i - 1].dashed ? 2 : 0),
        dash: "dotted",
        fill: (_, i) => (chart.lines[i - 1].dashed ? "none" : colourOf(chart.lines[i - 1])),
      },
    },
    hooks: {draw: [(plot) => drawMarks(plot, chart.marks ?? [])]},
    scales: {
      x: {time: dated},
      y: {range: (_, low, high) => [Math.min(1.05 * low, 0), chart.yMax || Math.max(1.05 * high, 0) || (low < 0 ? 0 : 1)]},
    },
    axes: [
      dated
        ? {...axis, size: 28, space: 70, values: dateTicks}
        : {...axis, size: 28, label: chart.xLabel, labelSize: 18, labelFont: "12px system-ui", ...(chart.x.every(Number.isInteger) && {incrs: wholeSteps})},
      {...axis, size: 52, values: (_, ticks) => ticks.map((tick) => formatY(tick))},
    ],
    bands: chart.stacked ? chart.lines.slice(1).map((_, i) => ({series: [i + 2, i + 1]})) : [],
    series: [
      {label: dated ? "UTC" : chart.xLabel, value: (_, x) => (x === null ? "" : formatX(x))},
      ...chart.lines.map(/** @returns {uPlot.Series} */ (line) => {
        const colour = colourOf(line);
        return {
          label: line.label,
          stroke: colour,
          fill: chart.stacked ? colour + "c0" : line.filled ? colour + "22" : undefined,
          width: chart.stacked ? 0.5 : 1.6,
          dash: line.dashed ? [5 * devicePixelRatio, 4 * devicePixelRatio] : [],
          spanGaps: true,
          points: {show: false},
          value: (_plot, y, _series, i) => (y === null ? "" : formatY(line.values[i ?? 0] ?? 0)),
        };
      }),
    ],
  };
}

/** @type {(plot: uPlot, ticks: number[], axis: number, space: number, stepSeconds: number) => string[]} */
function dateTicks(_plot, ticks, _axis, _space, stepSeconds) {
  const day = 86400;
  return ticks.map((seconds) => {
    const date = new Date(1000 * seconds);
    if (seconds % day !== 0) {
      return date.toISOString().slice(-13, stepSeconds < 60 ? -5 : -8);
    }
    /** @type {Intl.DateTimeFormatOptions} */
    const detail = stepSeconds < 28 * day ? {day: "numeric"} : {year: "numeric"};
    return date.toLocaleDateString("en-GB", {timeZone: "UTC", month: "short", ...detail});
  });
}

/** @type {(plot: uPlot, marks: Mark[]) => void} Each label has a row of its own, so that none covers another. */
function drawMarks(plot, marks) {
  plot.over.querySelectorAll(".mark").forEach((element) => element.remove());
  const {min = 0, max = 0} = plot.scales.x;
  marks.forEach((mark, row) => {
    const across = (mark.x - min) / (max - min);
    if (across >= 0 && across <= 1) {
      const line = Object.assign(document.createElement("div"), {className: across > 0.5 ? "mark right" : "mark"});
      line.style.cssText = `left: ${100 * across}%; --row: ${row}`;
      line.append(Object.assign(document.createElement("span"), {textContent: mark.label}));
      plot.over.append(line);
    }
  });
}

/** @type {(chart: Chart) => uPlot.AlignedData} */
function dataOf(chart) {
  const sums = chart.x.map(() => 0);
  return [chart.x, ...chart.lines.map((line) => (chart.stacked ? line.values.map((y, i) => (sums[i] += y ?? 0)) : line.values))];
}

for (const figure of document.querySelectorAll("figure")) {
  /** @type {Chart} */
  const chart = JSON.parse(figure.querySelector("script")?.textContent ?? "");
  const plot = new uPlot(optionsOf(chart, figure.clientWidth), dataOf(chart), figure);
  figure.classList.toggle("stacked", chart.stacked);
  new ResizeObserver(() => plot.setSize({width: figure.clientWidth, height: chartHeight})).observe(figure);
}

// Shows as blocks each table that would otherwise scroll sideways.
function fitTables() {
  for (const frame of document.querySelectorAll(".scroll")) {
    frame.classList.remove("blocks");
    frame.classList.toggle("blocks", frame.scrollWidth > frame.clientWidth);
  }
}

fitTables();
addEventListener("resize", fitTables);
addEventListener("toggle", fitTables, {capture: true});
