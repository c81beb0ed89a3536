// Axes, drawn at the host's real width so that text keeps its size on a phone.

import { html, number, shorten, svg } from "./dom.js";

const MARGIN = { left: 48, right: 14, top: 10, bottom: 38 };

/** @param {number[]} values */
export function extent(values, margin = 0.04) {
  const finite = values.filter(Number.isFinite);
  const low = finite.reduce((a, b) => Math.min(a, b), finite[0] ?? 0);
  const high = finite.reduce((a, b) => Math.max(a, b), low);
  const pad = (high - low) * margin || (high > low ? 0 : Math.abs(low) / 2 || 0.5);
  return [low - pad, high + pad];
}

/** @typedef {{range: number[], title?: string, labels?: string[], date?: boolean, whole?: boolean}} Scale */

/** @param {Scale} scale @param {number} room in ticks @returns {[number, string][]} */
function ticks({ range: [low, high], labels, date, whole }, room) {
  if (labels) {
    const stride = Math.ceil(labels.length / (1.5 * room));
    return labels.flatMap((text, k) => (k % stride ? [] : [[k, shorten(text, 7)]]));
  }
  const rough = (high - low) / (date ? room / 1.5 : room);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(whole ? 1 : 0, power * ([1, 2, 5].find((k) => k * power >= rough) ?? 10));
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.min(20, Math.floor(high / step) - first + 1) }, (_, k) => {
    const at = (first + k) * step;
    const brief =
      step >= 1000 &&
      step < 1e12 &&
      at.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 4 });
    return [at, date ? dateText(at).slice(0, 10) : brief || number(at, 6)];
  });
}

/** @param {number} seconds */
export function dateText(seconds) {
  return new Date(seconds * 1000).toJSON()?.slice(0, 19).replace("T", " ") ?? number(seconds);
}

/** Replace the host's content with empty axes. @param {HTMLElement} host @param {Scale} across @param {Scale} up */
export function chart(host, across, up, height = 210) {
  const width = Math.max(host.clientWidth, 200);
  const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
  const share = (/** @type {Scale} */ { range: [low, high] }, /** @type {number} */ value) =>
    (value - low) / (high - low);
  const x = (/** @type {number} */ value) =>
    MARGIN.left + share(across, value) * (right - MARGIN.left);
  const y = (/** @type {number} */ value) => bottom - share(up, value) * (bottom - MARGIN.top);
  const root = svg("svg", {
    width,
    height,
    role: "img",
    "aria-label": `${up.title ?? "A chart"} against ${across.title}`,
  });
  for (const [at, text] of ticks(up, height / 32)) {
    root.append(
      svg("line", {
        class: at || up.labels ? "grid" : "grid zero",
        x1: MARGIN.left,
        x2: right,
        y1: y(at),
        y2: y(at),
      }),
      svg("text", { x: MARGIN.left - 6, y: y(at) + 4, "text-anchor": "end" }, text),
    );
  }
  for (const [at, text] of ticks(across, width / 55)) {
    root.append(svg("text", { x: x(at), y: bottom + 15, "text-anchor": "middle" }, text));
  }
  const title = shorten(across.title ?? "", width / 7);
  root.append(
    svg("text", { x: (MARGIN.left + right) / 2, y: height - 5, "text-anchor": "middle" }, title),
  );
  host.replaceChildren(root);
  return {
    root,
    x,
    y,
    bottom,
    right,
    top: MARGIN.top,
    left: MARGIN.left,
    /** @param {number[]} xs @param {number[]} ys @param {string} kind */
    line(xs, ys, kind) {
      const points = xs.flatMap((at, k) =>
        Number.isFinite(ys[k]) ? [`${x(at)},${y(ys[k])}`] : [],
      );
      root.append(svg("polyline", { class: `line ${kind}`, points: points.join(" ") }));
    },
    /** @param {number} at @param {number} value @param {number} r @param {string} kind */
    dot(at, value, r, kind, tip = "") {
      if (!Number.isFinite(at) || !Number.isFinite(value)) return;
      root.append(
        svg(
          "circle",
          { class: `dot ${kind}`, cx: x(at), cy: y(value), r },
          tip && svg("title", {}, tip),
        ),
      );
    },
  };
}

export function figure() {
  const [caption, plot, below] = [html("figcaption"), html("div", { class: "plot" }), html("div")];
  return { root: html("figure", {}, caption, plot, below), caption, plot, below };
}

/** Report the pointer's x while it is held down. @param {HTMLElement} host @param {(x: number) => void} moved */
export function draggable(host, moved) {
  const report = (/** @type {PointerEvent} */ event) =>
    moved(event.clientX - host.getBoundingClientRect().left);
  host.classList.add("draggable");
  host.addEventListener("pointerdown", (event) => {
    host.setPointerCapture(event.pointerId);
    report(event);
  });
  host.addEventListener(
    "pointermove",
    (event) => host.hasPointerCapture(event.pointerId) && report(event),
  );
}

/** The place of the value that is nearest to the target. @param {number[]} values @param {number} target */
export function nearest(values, target) {
  return values.reduce(
    (best, value, k) => (Math.abs(value - target) < Math.abs(values[best] - target) ? k : best),
    0,
  );
}
