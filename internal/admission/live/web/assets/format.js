// Numbers and times as the page spells them. Times are in the browser's zone.

export const hourMillis = 3_600_000;

/** @type {(options: Intl.NumberFormatOptions) => (value: number) => string} */
const numbers = (options) => new Intl.NumberFormat("en", options).format;

export const whole = numbers({maximumFractionDigits: 0});
export const compact = numbers({notation: "compact", maximumSignificantDigits: 3});
export const amount = numbers({maximumFractionDigits: 2});
export const percent = numbers({style: "percent", maximumFractionDigits: 0});
export const finePercent = numbers({style: "percent", minimumFractionDigits: 1, maximumFractionDigits: 1});
const signed = numbers({minimumFractionDigits: 1, maximumFractionDigits: 1, signDisplay: "exceptZero"});
const cents = numbers({minimumFractionDigits: 2, maximumFractionDigits: 2});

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
export const day = times({weekday: "short", day: "numeric", month: "short"});
export const shortDay = times({day: "numeric", month: "short"});
export const zone = new Intl.DateTimeFormat().resolvedOptions().timeZone;

/** @type {(time: string | number) => string} */
export const moment = (time) => `${day(time)} ${timeOfDay(time)}`;

/** @type {(from: string, to: string) => string} */
export const period = (from, to) => `${moment(from)} to ${day(from) === day(to) ? timeOfDay(to) : moment(to)}`;
