// From values to places along an axis, and the ticks to write beside it.

import { number } from "./dom.js";

const DAY = 86_400;

/** The range of the finite values, with a margin. @param {(number | null)[]} values */
export function extent(values, margin = 0.04) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (value === null || !Number.isFinite(value)) continue;
    low = Math.min(low, value);
    high = Math.max(high, value);
  }
  if (low > high) return [0, 1];
  const pad = high > low ? (high - low) * margin : Math.abs(low) / 2 || 0.5;
  return [low - pad, high + pad];
}

/** The place of the value that is nearest to the target. @param {number[]} values @param {number} target */
export function nearest(values, target) {
  const distance = (/** @type {number} */ k) => Math.abs(values[k] - target);
  return values.reduce((best, _, k) => (distance(k) < distance(best) ? k : best), 0);
}

/** A scale's bend, which is linear near 0 and logarithmic beyond. @param {number} x @param {number | null} [stretch] */
const bend = (x, stretch) => (stretch ? Math.asinh(x / stretch) : x);

/** The same as `extent`, with a margin that looks even on a bent scale. @param {(number | null)[]} values @param {number | null | undefined} stretch */
export function bentExtent(values, stretch, margin = 0.04) {
  const bent = values.map((value) => (value === null ? null : bend(value, stretch)));
  return extent(bent, margin).map((end) => (stretch ? stretch * Math.sinh(end) : end));
}

/** How far along the range a value lies, from 0 to 1. @param {Scale} scale @param {number} value */
export function shareOf({ range, stretch }, value) {
  const [low, high] = [bend(range[0], stretch), bend(range[1], stretch)];
  return (bend(value, stretch) - low) / (high - low);
}

/** What to add to the title of a bent scale. @param {Scale} scale */
export function bendWords({ range: [low], stretch }) {
  if (!stretch) return "";
  return low >= 3 * stretch ? " (log scale)" : " (log scale, but linear near 0)";
}

/** @param {number} rough */
function roundStep(rough) {
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * ([1, 2, 5].find((k) => k * power >= rough) ?? 10);
}

/** @param {number[]} range @param {number} step */
function multiples([low, high], step) {
  const first = Math.ceil(low / step - 1e-9);
  const length = Math.min(60, Math.floor(high / step + 1e-9) - first + 1);
  return Array.from({ length }, (_, k) => (first + k) * step);
}

/** How many seconds a zone's clocks are ahead of UTC at a moment. @param {string} zone @param {number} seconds */
function zoneOffset(zone, seconds) {
  const name = zone.startsWith("UTC")
    ? zone
    : new Intl.DateTimeFormat("en", { timeZone: zone, timeZoneName: "longOffset" }).format(
        1000 * seconds,
      );
  const [, sign, hours = 0, minutes = 0] = name.match(/([+−-])(\d\d):(\d\d)/) ?? [];
  return (sign === "+" ? 1 : -1) * (3600 * Number(hours) + 60 * Number(minutes));
}

/** @param {number} seconds */
function dateText(seconds) {
  const text = new Date(seconds * 1000).toJSON()?.slice(0, 19).replace("T", " ");
  return text?.replace(" 00:00:00", "") ?? number(seconds);
}

/** Whole years, months, days or less. @param {number[]} range @param {number} room @returns {[number, string][]} */
function dateTicks([low, high], room) {
  const rough = (high - low) / room;
  if (rough < 20 * DAY) {
    const unit = [DAY, 3600, 60].find((seconds) => rough > seconds / 2) ?? 1;
    const step = unit * Math.max(1, roundStep(rough / unit));
    return multiples([low, high], step).map((at) => [at, dateText(at)]);
  }
  const months = rough / (30.44 * DAY);
  const step =
    [1, 2, 3, 6].find((count) => count >= months) ?? 12 * Math.ceil(roundStep(months / 12));
  const since1970 = [low, high].map((seconds) => seconds / (30.436875 * DAY));
  return multiples([since1970[0] - 1, since1970[1] + 1], step).map((month) => {
    const at = Date.UTC(1970, month) / 1000;
    return [at, dateText(at).slice(0, step >= 12 ? 4 : 7)];
  });
}

/** The units of a duration, the largest first. @type {[seconds: number, name: string][]} */
const UNITS = [
  [DAY, "d"],
  [3600, "h"],
  [60, "min"],
  [1, "s"],
];

/** Whole days, hours, minutes or less. @param {number[]} range @param {number} room @returns {[number, string][]} */
function durationTicks([low, high], room) {
  const rough = (high - low) / room;
  const [unit, name] = UNITS.find(([seconds]) => rough > seconds / 2) ?? [1, "s"];
  const step = roundStep(rough / unit);
  const counts = multiples([low / unit, high / unit], step);
  return counts.map((count) => [count * unit, `${number(count, 13)} ${name}`]);
}

/** Powers of ten on either side of 0, and numbers between them if there is room. @param {number[]} range @param {number} stretch @param {number} room */
function bentPlaces([low, high], stretch, room) {
  const decades = (bend(high, stretch) - bend(low, stretch)) / Math.LN10;
  const factors = 3 * decades <= room ? [1, 2, 5] : 2 * decades <= room + 1 ? [1, 3] : [1];
  const powers = [Math.log10(stretch), Math.log10(Math.max(-low, high, stretch))];
  const sizes = multiples(powers, Math.ceil(decades / (room + 1))).flatMap((power) => {
    return factors.map((factor) => Number(`${factor}e${power}`));
  });
  const places = [...sizes.map((size) => -size).reverse(), 0, ...sizes];
  return places.filter((at) => low <= at && at <= high);
}

/** A tick's number, in full or with an exact k or M. @param {number} value @param {number} step */
function tickText(value, step) {
  if (step >= 1e9 || Math.abs(value) >= 1e12) return number(value, 6);
  if (value && step >= 1e6) return `${number(value / 1e6, 12)}M`;
  if (value && step >= 1e3) return `${number(value / 1e3, 12)}k`;
  return number(value, 13);
}

/** About `room` ticks, in ascending order. @param {Scale} scale @returns {[number, string][]} */
export function ticksOf({ range, labels, date, duration, zone, isCount, stretch }, room = 5) {
  const [low, high] = range;
  if (labels) return labels.map((text, k) => [k, text]);
  /** @type {[number, string][]} */
  let ticks;
  // A narrow chart gets more places than it has room for, and leaves out those that would touch.
  const rooms = stretch ? [room, 2 * room, 4 * room] : [];
  const tries = rooms.map((wider) => bentPlaces(range, stretch ?? 1, wider));
  const bent = tries.find((places) => places.length > 2) ?? [];
  if (date) {
    // The ticks are chosen by the zone's clocks, and then put back at their moments.
    const ahead = (/** @type {number} */ at) => (zone ? zoneOffset(zone, at) : 0);
    const byClock = dateTicks(
      range.map((at) => at + ahead(at)),
      room / 1.3,
    );
    ticks = byClock.map(([at, text]) => [at - ahead(at - ahead(at)), text]);
  } else if (duration) {
    ticks = durationTicks(range, room);
  } else if (bent.length > 2) {
    ticks = bent.map((at) => [at, tickText(at, Math.abs(at))]);
  } else {
    const step = Math.max(isCount ? 1 : 0, roundStep((high - low) / room));
    ticks = multiples(range, step).map((at) => [at, tickText(at, step)]);
  }
  const slack = 1e-9 * (high - low);
  return ticks.filter(([at]) => low - slack <= at && at <= high + slack);
}
