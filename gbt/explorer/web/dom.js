// Elements and numbers. Strings only ever become text nodes, so users' text stays text.

/** @typedef {Record<string, string | number | boolean | ((event: any) => void)>} Attributes */
/** @typedef {Node | string} Child */

/** @template {Element} T @param {T} element @param {Attributes} attributes @param {Child[]} children */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false) element.setAttribute(name, String(value));
  }
  element.append(...children.filter((child) => child !== ""));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag @param {Attributes} attributes @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} K
 * @param {K} tag @param {Attributes} attributes @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Making a format is slow, so there is one for each number of digits. @type {Intl.NumberFormat[]} */
const FORMATS = [];

/** So many significant digits, or below a million all of the whole part. @param {number} value */
export function number(value, digits = 4) {
  if (!Number.isFinite(value)) return "–";
  if (!value) return "0";
  const size = Math.abs(value);
  if (size >= 10 ** Math.max(6, digits) || size < 1e-4) {
    return Number(value.toPrecision(digits)).toExponential().replace("+", "").replaceAll("-", "−");
  }
  const shown = Math.max(digits, Math.floor(Math.log10(size)) + 1);
  FORMATS[shown] ??= new Intl.NumberFormat("en", { maximumSignificantDigits: shown });
  return FORMATS[shown].format(value).replace("-", "−");
}

/** @param {number} value */
export function signed(value, digits = 3) {
  return (value > 0 ? "+" : "") + number(value, digits);
}

/** A count, with all its digits. @param {number} count */
export function whole(count) {
  return number(count, 15);
}

/** @param {number} count @param {string} thing */
export function counted(count, thing, things = `${thing}s`) {
  return `${whole(count)} ${count === 1 ? thing : things}`;
}

/** @param {number} value */
export function signClass(value) {
  return value < 0 ? "negative" : value > 0 ? "positive" : "neutral";
}

/** @param {Child[]} children */
export function bold(...children) {
  return html("b", {}, ...children);
}

/** @param {Child[]} children */
export function note(...children) {
  return html("p", { class: "note" }, ...children);
}

/** A row of a table, led by its heading. @param {Child} heading @param {Child[]} cells */
export function tableRow(heading, ...cells) {
  const wrapped = cells.map((cell) =>
    cell instanceof HTMLTableCellElement ? cell : html("td", {}, cell),
  );
  return html("tr", {}, html("th", {}, heading), ...wrapped);
}

/** @param {string[]} headings */
export function tableHead(...headings) {
  return html("tr", {}, ...headings.map((text) => html("th", {}, text)));
}

/** @param {Step[]} steps */
export function stepTable(steps) {
  return html("table", { class: "steps" }, ...steps.map(([name, text]) => tableRow(name, text)));
}

/** @param {string[][]} entries a class and its meaning */
export function legend(entries) {
  const keys = entries.map(([kind, text]) => html("span", {}, html("i", { class: kind }), text));
  return html("div", { class: "legend" }, ...keys);
}

export function figure(name = "") {
  const caption = html("figcaption");
  const plot = html("div", { class: "plot" });
  const below = html("div");
  return { root: html("figure", { class: name }, caption, plot, below), caption, plot, below };
}
