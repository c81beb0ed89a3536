// The element: one state for all its panels. A shadow root keeps pages and their hosts apart.

import { cellPanels } from "./cells.js";
import { seriesOf } from "./chart.js";
import { player, setSlider, slider } from "./controls.js";
import { bold, counted, html, number, whole } from "./dom.js";
import { fitPanels } from "./fit.js";
import { nodeWords, roundWords } from "./glossary.js";
import { followTheme, shareKeys } from "./host.js";
import { lossPanel } from "./loss.js";
import { WORDS, nodesOf, roundOf, testOf } from "./model.js";
import { nodePanel } from "./node.js";
import { followPanel, weightPanel } from "./rows.js";
import { treePanels } from "./tree.js";

/** @param {string} text @returns {Promise<Page>} */
function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

/** @param {string} title @param {string} lead @param {(HTMLElement | string)[]} parts */
function section(title, lead, ...parts) {
  return html("section", {}, html("h3", {}, title), html("p", { class: "lead" }, lead), ...parts);
}

/** @param {Panel[]} panels */
function figures(panels) {
  const kind = panels.length > 4 ? "figures many" : "figures";
  return html("div", { class: kind }, ...panels.map(({ root }) => root));
}

/** One part for each model, side by side. @param {Page} page @param {HTMLElement[]} parts */
function beside(page, parts) {
  const { models } = page;
  const columns = parts.map((part, k) => {
    const name = html("h4", {}, html("i", { class: seriesOf(page, k) }), models[k].name);
    return html("div", { class: "model" }, models.length > 1 ? name : "", part);
  });
  return html("div", { class: "beside" }, ...columns);
}

/** The title, and what the data is. @param {Page} page @param {() => void} switchTheme */
function pageHeader({ models, subject = models[0].name, summary }, switchTheme) {
  const lead = html("p", { class: "lead" }, `${subject}: ${summary}`);
  const title = html("div", {}, html("h2", {}, "Inside the trees"), lead);
  return [
    html("header", {}, title, html("button", { click: switchTheme }, "Light / dark")),
    html("p", { class: "about" }, models[0].about),
  ];
}

/** What the page holds of single rows, and what it leaves out. @param {Page} page */
function pageNotice(page) {
  const leftOut = html(
    "details",
    {},
    html("summary", {}, "What else it leaves out, and how to get it"),
    html("ul", {}, ...page.leftOut.map((text) => html("li", {}, text))),
  );
  return html(
    "aside",
    { class: page.private ? "notice" : "notice public", hidden: !page.holds.length },
    html("p", {}, bold("What this page holds of single rows. "), page.holds.join(" ")),
    page.leftOut.length ? leftOut : "",
  );
}

/** @param {Page} page @param {State} state @param {Change} change @returns {Panel} */
function roundControl(page, state, change) {
  const { play, step } = WORDS[page.models[0].kind];
  const last = page.rounds.length - 1;
  const [input, text] = [slider(step, (place) => change({ place })), html("output")];
  const rewind = () => state.place === last && change({ place: 0 });
  function advance() {
    change({ place: Math.min(state.place + 1, last) });
    return state.place < last;
  }
  const button = player(play, rewind, advance, () => Math.max(100, 700 - 50 * state.place));
  const root = html("div", { class: "control pinned", hidden: !last }, button, input, text);
  function update() {
    text.textContent = `${step} ${page.rounds[state.place]}`;
    setSlider(input, state.place, last, text.textContent);
  }
  return { root, update };
}

/** @param {View[]} views @returns {Panel} */
function growthControl(views) {
  const [{ page, state, change, round }] = views;
  const all = () => Math.max(...views.map((view) => (view.round().tree.left.length - 1) / 2));
  /** The node that was split last becomes the chosen one. @param {number} splits */
  function growTo(splits) {
    const node = splits ? round().tree.left.indexOf(2 * splits - 1) : 0;
    change({ splits, node: Math.max(0, node) });
  }
  function advance() {
    growTo(Math.min(state.splits + 1, all()));
    return state.splits < all();
  }
  const [input, text] = [slider("splits made", growTo), html("output")];
  const rewind = () => state.splits >= all() && growTo(0);
  const button = player("Grow", rewind, advance, () => Math.max(250, Math.min(800, 9000 / all())));
  const kind = page.rounds.length > 1 ? "control pinned second" : "control pinned";
  function update() {
    const made = Math.min(state.splits, all());
    const isCut = views.some((view) => Object.keys(view.round().tree.cut).length);
    const isFolded = views.some((view) => Object.keys(view.round().tree.folded).length);
    const total = Math.max(...views.map((view) => nodesOf(view.round().tree)[0].leaves - 1));
    text.textContent = `${whole(made)} of ${counted(total, isFolded ? "drawn split" : "split")}${isCut ? " ✂" : ""}`;
    setSlider(input, made, all(), text.textContent);
  }
  return { root: html("div", { class: kind }, button, input, text), update };
}

/** @param {View} view @returns {Panel} */
function rowControl({ model, state, change }) {
  const count = model.fit.axes[0].rows.length;
  const input = slider("row to follow", (place) => change({ row: place ? place - 1 : null }));
  const text = html("output");
  const root = html("div", { class: "control", hidden: !count }, bold("Follow a row"), input, text);
  function update() {
    const { row } = state;
    text.textContent = row === null ? "or click a dot" : `row ${model.rows?.labels[row]}`;
    setSlider(input, row === null ? 0 : row + 1, count, text.textContent);
  }
  return { root, update };
}

/** Leads to the chosen node's panel. Below the root, it stays in view over a tall tree. @param {View} view @param {HTMLElement} target @returns {Panel} */
function chosenBar({ model, state, round }, target) {
  const text = html("span");
  const click = () => target.scrollIntoView({ behavior: "smooth" });
  const root = html("div", { class: "chosen" }, text, html("button", { click }, "Why there? ↓"));
  function update() {
    const nodes = nodesOf(round().tree);
    const node = nodes[state.node] ?? nodes[0];
    root.classList.toggle("floating", node.index > 0);
    const end = node.withheld ? "its split is folded" : "a leaf";
    const what = node.test ? `${testOf(model, node)}, gain ${number(node.gain)}` : end;
    text.replaceChildren(bold(`Node ${node.number} `), `${what}, ${counted(node.n, "row")}`);
  }
  return { root, update };
}

/** A saved page has all its numbers. A `live` one gets them as they are needed. @param {Page} page @param {Live} [live] */
export function build(page, live) {
  /** @type {State} */
  const state = live?.state ?? { place: 0, splits: Infinity, node: 0, row: null };
  /** @type {View[]} */
  const views = page.models.map((model) => {
    return { page, model, state, change, live, round: () => roundOf(page, model, state) };
  });
  const [first] = views;
  const isComparison = views.length > 1;
  const words = WORDS[first.model.kind];

  const rounds = roundControl(page, state, change);
  const loss = first.model.kind === "tree" ? [] : [lossPanel(page, state, change)];
  const fits = views.map((view) => {
    const hasWeights =
      view.model.weighs ?? view.model.rounds.some((one) => one.boost || one.sample);
    const panels = page.private ? cellPanels(view) : fitPanels(view);
    return [...panels, ...(hasWeights ? [weightPanel(view)] : [])];
  });
  const [row, follows] = [rowControl(first), views.map(followPanel)];
  const [growth, trees, nodes] = [growthControl(views), treePanels(views), views.map(nodePanel)];
  const sideBySide = (/** @type {Panel[]} */ panels) =>
    beside(
      page,
      panels.map(({ root }) => root),
    );
  const followed = sideBySide(follows);
  const why = section(
    "Why there?",
    "A node tries every candidate, and keeps the one that gains most. Try to beat it.",
    sideBySide(nodes),
    nodeWords(page),
  );
  const chosen = chosenBar(first, why);
  chosen.root.hidden = isComparison;

  function update(isAll = true) {
    followed.hidden = state.row === null;
    const upper = isAll ? [rounds, ...loss, ...fits.flat(), row, ...follows] : [];
    for (const panel of [...upper, growth, chosen, ...trees, ...nodes]) panel.update();
  }

  /** @type {Change} */
  function change(changes) {
    if (live?.waitsFor(changes, change)) return;
    const isNewRound = "place" in changes && changes.place !== state.place;
    Object.assign(state, isNewRound ? { splits: Infinity, node: 0 } : {}, changes);
    update(isNewRound || "row" in changes);
  }

  const main = html(
    "div",
    { class: "page" },
    ...pageHeader(page, () => main.classList.toggle("dark")),
    live?.slots.top ?? "",
    rounds.root,
    section(
      words.title,
      words.lead,
      ...(isComparison
        ? [figures(loss), beside(page, fits.map(figures))]
        : [figures([...loss, ...fits[0]])]),
      roundWords(page),
      row.root,
      live?.slots.row ?? "",
      followed,
    ),
    section(
      "Split by split",
      "Watch the tree grow in the order that it was built. A branch is as wide as its share of " +
        "the rows. Choose any node to question it.",
      live?.slots.tree ?? "",
      growth.root,
      html("div", {}, sideBySide(trees), chosen.root),
    ),
    why,
    pageNotice(page),
  );
  const leaveTheme = followTheme(main);
  let width = -1;
  function fitWidth() {
    if (width === main.clientWidth) return;
    width = main.clientWidth;
    update();
  }
  new ResizeObserver(() => requestAnimationFrame(fitWidth)).observe(main);
  return { main, fitWidth, change, leaveTheme };
}

/** @param {string} tag @param {string} style */
export function defineExplorer(tag, style) {
  if (customElements.get(tag)) return;
  class Explorer extends HTMLElement {
    async connectedCallback() {
      if (this.shadowRoot) return;
      const root = this.attachShadow({ mode: "open" });
      shareKeys(this);
      const { main, fitWidth } = build(await unpack(this.dataset.numbers ?? ""));
      root.append(html("style", {}, style), main);
      fitWidth();
    }
  }
  customElements.define(tag, Explorer);
}
