// Numbers and times as the page spells them. Times are in the browser's zone.

export const hourMillis = 3_600_000;

/** @type {(options: Intl.NumberFormatOptions) => (value: number) => string} */
const numbers = (options) => new Intl.NumberFormat("en", options).format;

export const whole = numbers({maximumFractionDigits: 0});
export const compact = numbers({notation: "compact", maximumSignificantDigits: 3});
const hundredths = numbers({maximumFractionDigits: 2});
const threeDigits = numbers({maximumSignificantDigits: 3});
export const percent = numbers({style: "percent", maximumFractionDigits: 0});
const percentsByDecimals = Array.from({length: 9}, (_, decimals) =>
  numbers({style: "percent", minimumFractionDigits: decimals, maximumFractionDigits: decimals}));
const signed = numbers({minimumFractionDigits: 1, maximumFractionDigits: 1, signDisplay: "exceptZero"});
const cents = numbers({minimumFractionDigits: 2, maximumFractionDigits: 2});

/** @type {(value: number) => string} A small one does not show as 0. */
export const amount = (value) => (Math.abs(value) < 1 ? threeDigits(value) : hundredths(value));

/**
 * A share with one decimal, or with as many more as it takes not to mislead: rounded, it stays on its own side
 * of 0%, of 100% and of the limit, which those decimals also give exactly.
 * @type {(share: number, limit?: number) => string}
 */
export function finePercent(share, limit = 0) {
  /** @type {(value: number, mark: number) => number} */
  const side = (value, mark) => (Math.abs(value - mark) < 1e-12 ? 0 : Math.sign(value - mark));
  const decimals = percentsByDecimals.findIndex((_, count) => {
    const [shown, shownLimit] = [share, limit].map((value) => Number(value.toFixed(count + 2)));
    return count > 0 && side(shownLimit, limit) === 0 && [0, 1, limit].every((mark) => side(shown, mark) === side(share, mark));
  });
  const chosen = decimals < 0 ? percentsByDecimals.length - 1 : decimals;
  return percentsByDecimals[chosen](Number(share.toFixed(chosen + 2)));
}

/** @type {(value: number) => string} Prices have no currency. */
export const money = (value) => (Math.abs(value) < 100 ? cents(value) : whole(value));

/** @type {(share: number) => string} A part of a percentage. */
export const points = (share) => signed(100 * share);

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(millis: number) => string} */
export function duration(millis) {
  const hours = millis / hourMillis;
  if (hours < 1.5) {
    return millis < 60_000 ? "under a minute" : counted(Math.round(60 * hours), "minute");
  }
  return hours < 72 ? counted(Math.round(hours), "hour") : counted(Math.round(hours / 24), "day");
}

/** @type {(options: Intl.DateTimeFormatOptions) => (time: string | number) => string} */
function times(options) {
  const {format} = new Intl.DateTimeFormat("en-GB", options);
  return (time) => format(new Date(time)).replaceAll(",", "");
}

export const timeOfDay = times({hour: "2-digit", minute: "2-digit"});
const exactTimeOfDay = times({hour: "2-digit", minute: "2-digit", second: "2-digit"});
const day = times({weekday: "short", day: "numeric", month: "short", year: "numeric"});
export const shortDay = times({day: "numeric", month: "short"});
export const zone = new Intl.DateTimeFormat().resolvedOptions().timeZone;

/** @type {(time: string | number) => string} */
export const moment = (time) => `${day(time)} ${timeOfDay(time)}`;

/** @type {(time: string) => string} */
export const exactMoment = (time) => `${day(time)} ${exactTimeOfDay(time)}`;

/** @type {(time: string, now: string) => string} Without the date if that is today's. */
export const nearMoment = (time, now) => (day(time) === day(now) ? timeOfDay(time) : moment(time));

/** @type {(from: string, to: string) => string} */
export const period = (from, to) => `${moment(from)} to ${nearMoment(to, from)}`;
