// Elements and numbers. Strings only ever become text nodes, so users' text stays text.

/** @typedef {Record<string, string | number | boolean | ((event: any) => void)>} Attributes */
/** @typedef {Node | string} Child */

/** @template {Element} T @param {T} element @param {Attributes} attributes @param {Child[]} children */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false) element.setAttribute(name, String(value));
  }
  element.append(...children);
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

/** @param {number} value */
export function number(value, digits = 4) {
  const size = Math.abs(value);
  const text =
    size >= 1e9 || (size && size < 1e-4)
      ? Number(value.toPrecision(digits)).toExponential()
      : value.toLocaleString(
          "en",
          size >= 10 ** digits
            ? { maximumFractionDigits: 0 }
            : { maximumSignificantDigits: digits },
        );
  return value ? text.replaceAll("-", "−") : "0";
}

/** @param {string} text @param {number} most */
export function shorten(text, most) {
  const letters = [...text];
  return letters.length <= most ? text : letters.slice(0, Math.max(most - 1, 0)).join("") + "…";
}

/** @param {number} value */
export function signClass(value) {
  return value < 0 ? "negative" : value > 0 ? "positive" : "neutral";
}

/** @param {string} label @param {(value: number) => void} moved */
export function slider(label, moved) {
  const input = html("input", { type: "range", min: 0, "aria-label": label });
  input.addEventListener("input", () => moved(input.valueAsNumber));
  return input;
}

/** @param {HTMLInputElement} input @param {number} value @param {number} most @param {string} spoken */
export function setSlider(input, value, most, spoken) {
  Object.assign(input, { max: String(most), value: String(value), disabled: most < 1 });
  input.setAttribute("aria-valuetext", spoken);
}

/**
 * A button that calls `advance` at intervals, until that returns false or it is pressed again.
 * @param {string} label @param {() => void} rewind @param {() => boolean} advance
 * @param {() => number} pause
 */
export function player(label, rewind, advance, pause) {
  let timer = 0;
  const show = () => (button.textContent = timer ? "Pause" : `▸ ${label}`);
  const tick = () => {
    timer = button.isConnected && advance() ? window.setTimeout(tick, pause()) : 0;
    show();
  };
  const click = () => {
    clearTimeout(timer);
    if (!timer) rewind();
    timer = timer ? 0 : window.setTimeout(tick, pause());
    show();
  };
  const button = html("button", { class: "play", click });
  show();
  return button;
}

/** @param {Step[]} steps */
export function stepTable(steps) {
  const rows = steps.map(([name, text]) =>
    html("tr", {}, html("th", {}, name), html("td", {}, text)),
  );
  return html("table", { class: "steps" }, ...rows);
}

/** @param {[string, string][]} entries a class and its meaning */
export function legend(entries) {
  const keys = entries.map(([kind, text]) => html("span", {}, html("i", { class: kind }), text));
  return html("div", { class: "legend" }, ...keys);
}
