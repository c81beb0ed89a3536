// The element: one state for all its panels. A shadow root keeps pages and their hosts apart.

import { html, legend, player, setSlider, slider } from "./dom.js";
import { nodePanel } from "./node.js";
import { lossPanel, roundOf, roundPanels } from "./rounds.js";
import { treePanel } from "./tree.js";

/** @param {string} text @returns {Promise<Page>} */
function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(
    new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")),
  ).json();
}

/** JupyterLab and VS Code say which theme they have; anywhere else the system does. */
function prefersDark() {
  const { jpThemeLight, vscodeThemeKind } = document.body.dataset;
  if (jpThemeLight) return jpThemeLight === "false";
  return vscodeThemeKind
    ? !vscodeThemeKind.includes("light")
    : matchMedia("(prefers-color-scheme: dark)").matches;
}

/** @param {Page} page */
function build(page) {
  /** @type {State} */
  const state = { place: 0, splits: Infinity, node: 0, feature: null };
  const currents = page.models.map((model) => () => roundOf(page, model, state));
  const allSplits = () => Math.max(...currents.map((current) => (current().nodes.length - 1) / 2));
  const [lastPlace, several] = [page.rounds.length - 1, page.models.length > 1];

  /** @type {Change} */
  function change(changes) {
    const isNewRound = "place" in changes && changes.place !== state.place;
    Object.assign(
      state,
      isNewRound ? { splits: Infinity, node: 0 } : {},
      isNewRound || "node" in changes ? { feature: null } : {},
      changes,
    );
    update(isNewRound);
  }
  const growTo = (/** @type {number} */ splits) =>
    change({
      splits,
      node: Math.max(
        0,
        currents[0]().nodes.findIndex(({ left }) => left === 2 * splits - 1 && splits),
      ),
    });

  const [roundSlider, roundText] = [slider("round", (place) => change({ place })), html("output")];
  const [splitSlider, splitText] = [slider("splits made", growTo), html("output")];
  const playRounds = player(
    "Boost",
    () => state.place === lastPlace && change({ place: 0 }),
    () => (change({ place: Math.min(state.place + 1, lastPlace) }), state.place < lastPlace),
    () => 600,
  );
  const playSplits = player(
    "Grow",
    () => state.splits >= allSplits() && growTo(0),
    () => (growTo(Math.min(state.splits + 1, allSplits())), state.splits < allSplits()),
    () => Math.max(150, Math.min(800, 9000 / allSplits())),
  );
  const loss = lossPanel(page, state, change);
  const fits = page.models.map((model, k) => roundPanels(model, currents[k]));
  const trees = currents.map((current) => treePanel(current, state, change));
  const nodes = page.models.map((model, k) => nodePanel(model, currents[k], state, change));

  function update(all = true) {
    const made = Math.min(state.splits, allSplits());
    roundText.textContent = `round ${page.rounds[state.place]}`;
    splitText.textContent = `${made} of ${allSplits()} splits`;
    setSlider(roundSlider, state.place, lastPlace, roundText.textContent);
    setSlider(splitSlider, made, allSplits(), splitText.textContent);
    for (const panel of [...(all ? [loss, ...fits.flat()] : []), ...trees, ...nodes])
      panel.update();
  }

  const roots = (/** @type {Panel[]} */ panels) => panels.map(({ root }) => root);
  const beside = (/** @type {HTMLElement[]} */ parts) =>
    html(
      "div",
      { class: "beside" },
      ...parts.map((part, k) =>
        html(
          "div",
          { class: "model" },
          several
            ? html("h4", {}, html("i", { class: `series${k % 5}` }), page.models[k].name)
            : "",
          part,
        ),
      ),
    );
  const section = (
    /** @type {string} */ title,
    /** @type {string} */ lead,
    /** @type {HTMLElement[]} */ ...parts
  ) => html("section", {}, html("h3", {}, title), html("p", { class: "lead" }, lead), ...parts);
  const figures = (/** @type {Panel[]} */ panels) =>
    html("div", { class: "figures" }, ...roots(panels));
  const theme = html("button", { click: () => main.classList.toggle("dark") }, "Light / dark");
  const main = html(
    "div",
    { class: "page", keydown: (event) => event.stopPropagation() },
    html(
      "header",
      {},
      html(
        "div",
        {},
        html("h2", {}, "Inside the trees"),
        html(
          "p",
          { class: "lead" },
          `${several ? `${page.models.length} models` : page.models[0].name}: ${page.summary}`,
        ),
      ),
      theme,
    ),
    section(
      "Round by round",
      "Each round adds a tree. Move along, and everything below follows.",
      html("div", { class: "control" }, playRounds, roundSlider, roundText),
      ...(several ? [figures([loss]), beside(fits.map(figures))] : [figures([loss, ...fits[0]])]),
    ),
    section(
      "Split by split",
      "Watch this round's tree grow in the order that it was built. Choose any node to question it.",
      html("div", { class: "control" }, playSplits, splitSlider, splitText),
      beside(roots(trees)),
      legend([
        ["negative", "a leaf that is negative"],
        ["positive", "positive"],
        ["faint", "a branch is as wide as its H"],
      ]),
    ),
    section(
      "Why there?",
      "A node tries every candidate, and keeps the one that gains most. Try to beat it.",
      beside(roots(nodes)),
    ),
    html(
      "footer",
      {},
      html(
        "b",
        {},
        page.leftOut.length ? "What this page leaves out. " : "This page leaves nothing out.",
      ),
      page.leftOut.join(" "),
    ),
  );
  main.classList.toggle("dark", prefersDark());
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () =>
    main.classList.toggle("dark", prefersDark()),
  );
  let width = -1;
  new ResizeObserver(() => {
    if (width !== main.clientWidth) requestAnimationFrame(() => update());
    width = main.clientWidth;
  }).observe(main);
  return { main, update };
}

/** @param {string} tag @param {string} style */
export function defineExplorer(tag, style) {
  if (customElements.get(tag)) return;
  customElements.define(
    tag,
    class extends HTMLElement {
      async connectedCallback() {
        if (this.shadowRoot) return;
        const root = this.attachShadow({ mode: "open" });
        const { main, update } = build(await unpack(this.dataset.numbers ?? ""));
        root.append(html("style", {}, style), main);
        update();
      }
    },
  );
}
