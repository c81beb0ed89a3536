// Axes, drawn at the host's real width. Their text is measured, so it is never cut or overprinted.

import { html, svg } from "./dom.js";
import { bendWords, shareOf, ticksOf } from "./scale.js";

const SERIES = 7; // style.css has so many colours for lines, in the order of gbt's plots.
const TICK_FONT = "11.5px system-ui, sans-serif"; // as in style.css
const LINE_HEIGHT = 17;
const LONGEST_LABEL = 110; // pixels; longer names of categories go into a key
const MOST_POINTS = 4000; // A longer line is thinned to what its pixels can show.

const ruler = document.createElement("canvas").getContext("2d");

/** The class that colours a page's k-th model or curve. @param {Page} page @param {number} k */
export function seriesOf({ colours }, k) {
  return `series${colours?.[k] ?? k % SERIES}`;
}

/** @param {string} text */
function textWidth(text) {
  if (!ruler) return 8 * text.length;
  ruler.font = TICK_FONT;
  return ruler.measureText(text).width;
}

/** @param {string[]} texts */
function widest(texts) {
  return Math.max(0, ...texts.map(textWidth));
}

/**
 * Where names do not fit along an axis, numbers stand for them, and a key gives each in full.
 * @param {Scale} scale @param {number} room for each name @param {HTMLElement[]} keys
 */
function withKey(scale, room, keys) {
  const { labels } = scale;
  if (!labels || (widest(labels) <= LONGEST_LABEL && room >= LINE_HEIGHT)) return scale;
  const entries = labels.map((text, k) => html("span", {}, html("b", {}, `${k + 1} `), text));
  keys.push(html("div", { class: "legend key" }, ...entries));
  return { ...scale, labels: labels.map((_, k) => String(k + 1)) };
}

/** Leave out each tick that would touch the one before it. @template T @param {T[]} ticks @param {(tick: T) => number[]} spanOf */
function apart(ticks, spanOf) {
  let reached = -Infinity;
  return ticks.filter((tick) => {
    const [start, end] = spanOf(tick);
    if (start < reached) return false;
    reached = end;
    return true;
  });
}

/** Of each run of points in one column of pixels, keep the highest and the lowest. @param {number[][]} points */
function thinned(points) {
  /** @type {Map<number, number[][]>} */
  const columns = new Map();
  for (const point of points) {
    const column = Math.round(point[0]);
    const [top, bottom] = columns.get(column) ?? [point, point];
    columns.set(column, [point[1] < top[1] ? point : top, point[1] > bottom[1] ? point : bottom]);
  }
  return [...columns.values()].flatMap((pair) => pair.sort((a, b) => a[0] - b[0]));
}

/**
 * Replace the host's content with empty axes.
 * @param {HTMLElement} host @param {Scale} wantedAcross @param {Scale} wantedUp
 */
export function chart(host, wantedAcross, wantedUp, plotHeight = 200) {
  const width = Math.max(host.clientWidth, 200);
  /** @type {HTMLElement[]} */
  const keys = [];
  const top = 12;
  const bottom = top + Math.max(plotHeight, LINE_HEIGHT * (wantedUp.labels?.length ?? 0) + 34);
  const up = withKey(wantedUp, LINE_HEIGHT, keys);
  const upTicks = ticksOf(up, plotHeight / 36);
  const left = 10 + Math.max(22, widest([...upTicks.map(([, text]) => text), up.aside ?? ""]));
  const right = width - 10;

  // A place for null may take the end of either axis.
  const rangeRight = right - (wantedAcross.aside ? textWidth(wantedAcross.aside) + 10 : 0);
  const rangeTop = top + (up.aside ? 30 : 0);
  const room = (rangeRight - left) / (wantedAcross.labels?.length ?? 1);
  const isCrowded = widest(wantedAcross.labels ?? []) + 6 > room;
  const across = isCrowded ? withKey(wantedAcross, room, keys) : wantedAcross;
  const isTurned = isCrowded && across === wantedAcross;
  const height = bottom + 10 + (isTurned ? widest(across.labels ?? []) : 12);

  /** @param {number | null} value */
  const x = (value) =>
    value === null
      ? (rangeRight + right) / 2 + 5
      : left + shareOf(across, value) * (rangeRight - left);
  /** @param {number | null} value */
  const y = (value) =>
    value === null ? top + 10 : bottom - shareOf(up, value) * (bottom - rangeTop);
  const label = `${up.title} against ${across.title}`;
  const root = svg("svg", { width, height, role: "img", "aria-label": label });

  const upSpan = (/** @type {[number, string]} */ [at]) => [-y(at) - 8, -y(at) + 8];
  for (const [at, text] of apart(upTicks, upSpan)) {
    const kind = at || up.labels ? "grid" : "grid zero";
    root.append(
      svg("line", { class: kind, x1: left, x2: right, y1: y(at), y2: y(at), "data-at": at }),
      svg("text", { x: left - 6, y: y(at) + 4, "text-anchor": "end" }, text),
    );
  }
  const acrossSpan = (/** @type {[number, string]} */ [at, text]) => {
    const half = isTurned ? 8 : textWidth(text) / 2 + 2.5;
    return [x(at) - half, x(at) + half];
  };
  const lastPixel = across.aside ? rangeRight + 10 : width;
  const acrossTicks = ticksOf(across, (rangeRight - left) / 58).filter((tick) => {
    const [start, end] = acrossSpan(tick);
    return start >= 0 && end <= lastPixel;
  });
  for (const [at, text] of apart(acrossTicks, acrossSpan)) {
    const transform = isTurned
      ? `translate(${x(at) + 4} ${bottom + 7}) rotate(-90)`
      : `translate(${x(at)} ${bottom + 18})`;
    root.append(
      svg("line", {
        class: "tick",
        x1: x(at),
        x2: x(at),
        y1: bottom,
        y2: bottom + 4,
        "data-at": at,
      }),
      svg("text", { transform, "text-anchor": isTurned ? "end" : "middle" }, text),
    );
  }
  if (across.aside) {
    root.append(svg("text", { x: x(null), y: bottom + 18, "text-anchor": "middle" }, across.aside));
  }
  if (up.aside) {
    root.append(svg("text", { x: left - 6, y: y(null) + 4, "text-anchor": "end" }, up.aside));
  }

  const titleOf = (/** @type {Scale} */ scale) => scale.title + bendWords(scale);
  host.replaceChildren(
    html("div", { class: "up" }, `↑ ${titleOf(up)}`),
    root,
    html("div", { class: "across" }, titleOf(across)),
    ...keys,
  );
  return {
    root,
    x,
    y,
    left,
    right,
    top,
    bottom,
    /** @param {(number | null)[]} xs @param {number[]} ys @param {string} kind */
    line(xs, ys, kind) {
      const all = xs.map((at, k) => [x(at), y(ys[k])]).filter(([, at]) => Number.isFinite(at));
      const points = all.length > MOST_POINTS ? thinned(all) : all;
      root.append(svg("polyline", { class: `line ${kind}`, points: points.join(" ") }));
    },
    /** @param {number | null} at @param {number} value @param {number} r @param {string} kind */
    dot(at, value, r, kind) {
      if (!Number.isFinite(value)) return;
      root.append(svg("circle", { class: `dot ${kind}`, cx: x(at), cy: y(value), r }));
    },
    /** @param {number | null} at @param {string} kind */
    upright(at, kind) {
      root.append(svg("line", { class: kind, x1: x(at), x2: x(at), y1: top, y2: bottom }));
    },
    /** @param {number} value @param {string} kind */
    level(value, kind) {
      root.append(svg("line", { class: kind, x1: left, x2: right, y1: y(value), y2: y(value) }));
    },
  };
}

/** @typedef {ReturnType<typeof chart>} Chart */
