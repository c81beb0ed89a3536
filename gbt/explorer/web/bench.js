// The parameters that can be changed, what came of the changes, and the ways to look elsewhere.

import { seriesOf } from "./chart.js";
import { bold, html, note, number, whole } from "./dom.js";

/** @param {string} value @param {string} text @param {boolean} selected */
function choice(value, text, selected) {
  return html("option", { value, selected }, text);
}

/** @param {Control} control @param {Actions} actions */
function parameterField({ name, label, hint, value, choices, empty, disabled, changed }, actions) {
  const look = { name, disabled, "aria-label": `refit with ${label}` };
  const field = choices
    ? html(
        "select",
        look,
        String(value) in choices ? "" : choice("", String(value), true),
        ...Object.entries(choices).map(([key, text]) => choice(key, text, key === value)),
      )
    : html("input", { ...look, type: "text", inputmode: "decimal", placeholder: empty });
  if (!choices) field.setAttribute("value", value === null ? "" : String(value));
  field.addEventListener("change", () => {
    const text = field.value.trim();
    // What is no number is sent as it is, for the kernel to say what it wants instead.
    const isNumber = !choices && Number.isFinite(Number(text));
    actions.change(name, text === "" ? null : isNumber ? Number(text) : text);
  });
  return html(
    "label",
    { class: changed && "changed", title: hint },
    html("span", {}, label),
    field,
  );
}

/** Both held-out losses, and whether the change was for the better. @param {LivePage} page @param {Outcome} outcome */
function scoreboard(page, { losses, verdicts }) {
  const both = [losses[0], losses[losses.length - 1]];
  const isApart = (/** @type {number} */ digits) =>
    number(both[0] ?? NaN, digits) !== number(both[1] ?? NaN, digits);
  const digits = [4, 5, 6, 7].find(isApart) ?? 4;
  const scores = ["original", "changed"].map((name, k) => {
    const loss = both[k];
    if (loss === null) return "";
    return html(
      "div",
      { class: `score ${seriesOf(page, k)}` },
      html("span", {}, name),
      html("b", { "data-value": loss }, number(loss, digits)),
      html("small", {}, page.metric.replaceAll("_", " ")),
    );
  });
  const lines = verdicts.map(({ text, lean }, k) => {
    const mark = html("span", { class: `lean${lean}`, "aria-hidden": "true" }, "✗≈✓"[lean + 1]);
    return html("p", { class: k ? "" : "judgement" }, mark, " ", text);
  });
  return { scores, lines };
}

/** @param {LivePage} page @param {Actions} actions @param {boolean} inFull with the steps and the notes */
export function outcomePanel(page, actions, inFull) {
  const { outcome } = page;
  if (!outcome) return "";
  const { steps, standing, losses, parting, notes } = outcome;
  const { scores, lines } = scoreboard(page, outcome);
  const show = html("button", { click: () => actions.goTo(parting) }, "Show me");
  const undo = html(
    "button",
    { click: actions.undo, title: `Take back ${steps[steps.length - 1]}` },
    "↶ Undo",
  );
  const where = html(
    "p",
    { class: "parting" },
    parting.text,
    " ",
    parting.node === null ? "" : show,
  );
  const last = html("p", { class: "step" }, bold(standing.join("; ")), " ", undo);
  const words = html("div", { class: "said" }, last, ...lines, where);
  const history = steps.map((step, k) => {
    const loss = losses[k] === null ? "" : html("small", {}, ` ${number(losses[k], 6)}`);
    return html("li", {}, step, loss);
  });
  return html(
    "div",
    { class: "result" },
    html("div", { class: "scores" }, ...scores, words),
    inFull && steps.length > 2 ? html("ol", { start: 0 }, ...history) : "",
    inFull ? note(notes.join(" ")) : "",
  );
}

/** @param {LivePage} page @param {Actions} actions @param {HTMLElement} status */
export function benchPanel(page, actions, status) {
  const fields = page.controls.map((control) => parameterField(control, actions));
  const lead = "The model is refitted and shown beside the original, which stays as it is.";
  const form = html("form", { submit: (event) => event.preventDefault() }, ...fields);
  const root = html(
    "section",
    { class: "bench" },
    html("h3", {}, "Change something"),
    html("p", { class: "lead" }, lead),
    form,
    status,
    outcomePanel(page, actions, true),
  );
  return { root, reset: () => form.reset() };
}

/** Any row by its label, the fit on any feature, and any of a round's trees. @param {LivePage} page @param {Actions} actions */
export function lookPanel({ models: [model], outputs, output, nInputs, nRows }, actions) {
  const features = model.fit.axes.map(({ feature }) => feature);
  /** @param {string} label @param {string[]} names @param {number} chosen @param {(k: number) => void} take */
  function menu(label, names, chosen, take) {
    const entries = names.map((name, k) => choice(String(k), name, k === chosen));
    const select = html("select", { "aria-label": label }, ...entries);
    select.addEventListener("change", () => take(Number(select.value)));
    return names.length > 1 ? html("label", {}, `${label} `, select) : "";
  }
  const across = (/** @type {number} */ k) =>
    actions.look(output, features.includes(k) ? features.toReversed() : features.with(0, k));
  const box = html("input", { type: "text", "aria-label": "label of the row to follow" });
  box.addEventListener("change", () => box.value && actions.follow(box.value));
  const nDots = model.fit.axes[0].rows.length;
  const sample = `The dots are ${whole(nDots)} of the ${whole(nRows)} rows. Every sum is over all.`;
  return html(
    "div",
    { class: "control look" },
    html("label", {}, "Follow the row labelled ", box),
    menu("Draw the fit on", model.features.slice(0, nInputs), features[0], across),
    menu("Show the trees of", outputs, output, (k) => actions.look(k, features)),
    nDots < nRows ? html("small", {}, sample) : "",
  );
}
