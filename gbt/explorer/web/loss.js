// The loss after each round, with the place where early stopping cut the model off.

import { chart, seriesOf } from "./chart.js";
import { draggable } from "./controls.js";
import { bold, figure, legend, note, number, svg } from "./dom.js";
import { WORDS } from "./model.js";
import { extent, nearest } from "./scale.js";

/** @param {Page} page @param {State} state @param {Change} change @returns {Panel} */
export function lossPanel(page, state, change) {
  const { root, caption, plot, below } = figure("loss");
  const curves = page.models.flatMap((model) => model.losses);
  const { kind, best } = page.models[0];
  const { step } = WORDS[kind];
  const watched = curves.find((curve) => curve.watched);
  const metric = page.metric.replaceAll("_", " ");
  const across = { range: extent(curves.flatMap(({ x }) => x)), title: step, isCount: true };
  const up = { range: extent(curves.flatMap(({ y }) => y)), title: metric };
  let pixels = [0];
  draggable(plot, (x) => change({ place: nearest(pixels, x) }));
  caption.append(bold("The loss"), ` after each ${step}`);

  /** @param {import("./chart.js").Chart} axes */
  function drawStop(axes) {
    if (!watched || best === null) return "";
    const last = watched.x[watched.x.length - 1];
    const [x, width] = [axes.x(best), axes.x(last) - axes.x(best)];
    const height = axes.bottom - axes.top;
    axes.root.append(svg("rect", { class: "discarded", x, y: axes.top, width, height }));
    axes.upright(best, "stop");
    const later = last > best ? ` The ${last - best} shaded rounds after it were discarded.` : "";
    return note(`Early stopping watched ${watched.name}, which was best in round ${best}.${later}`);
  }

  function update() {
    const now = page.rounds[state.place];
    const axes = chart(plot, across, up);
    pixels = page.rounds.map(axes.x);
    const stop = drawStop(axes);
    axes.upright(now, "cursor");
    const keys = curves.map(({ name, x, y }, k) => {
      const [series, at] = [seriesOf(page, k), nearest(x, now)];
      axes.line(x, y, series);
      axes.dot(x[at], y[at], 4.5, series);
      return [series, `${name} ${number(y[at] ?? NaN)}`];
    });
    below.replaceChildren(legend(keys), stop);
  }
  return { root, update };
}
