// The tree, with zoom, pan and folding. It is laid out whole and only revealed as it grows, so
// that nothing moves. Only a list makes room as it goes, to keep new children by their parent.

import { branch, colourKeys, colouring, digitsOf, nodeCard } from "./cards.js";
import { pannable } from "./controls.js";
import { html, legend, svg, whole } from "./dom.js";
import { GAPS, INDENT, layOut } from "./layout.js";
import { nodesOf, pathTo } from "./model.js";

/** @typedef {import("./layout.js").Direction} Direction */

const WHOLE_SPLITS = 63; // A tree of more splits starts folded,
const OPEN_SPLITS = 31; // with only so many of them open.
const NARROW = 640; // With fewer pixels, a tree that does not fit is drawn as a list.
const READABLE_ZOOM = 0.85; // A tree is shrunk no further unless the reader asks.
const SETTLING = 1000; // So many milliseconds after a change of round, the box fits its tree.
const LEAF_WIDTH = 135; // A leaf takes about so many pixels.

/** The nodes that no fold hides, parents first. @param {TreeNode[]} nodes @param {Set<number>} folded */
function unfoldedNodes(nodes, folded) {
  const shown = [nodes[0]];
  for (const { index, left } of shown) {
    if (left >= 0 && !folded.has(index)) shown.push(nodes[left], nodes[left + 1]);
  }
  return shown;
}

/** Each is for a tree that does not fit in the one before. @type {Direction[]} */
const DIRECTIONS = ["down", "right", "list"];

/**
 * What trees side by side share: the reader's direction, each one's own need, and their redrawing.
 * @typedef {{turned?: Direction, needs: Direction[], followers: (() => void)[]}} Neighbours
 */

/** A tree for each model. All run in one direction, so that they can be compared. @param {View[]} views */
export function treePanels(views) {
  /** @type {Neighbours} */
  const neighbours = { needs: [], followers: [] };
  return views.map((view, place) => treePanel(view, neighbours, place));
}

/** @param {View} view @param {Neighbours} neighbours @param {number} place @returns {Panel} */
function treePanel(view, neighbours, place) {
  const { model, state, change } = view;
  const stage = html("div", { class: "stage", role: "tree", "aria-label": "The tree" });
  const sizer = html("div", { class: "sizer" }, stage);
  const box = html("div", { class: "tree" }, sizer);
  const keys = html("div");
  /** @type {TreeNode[]} */
  let nodes = [];
  /** @type {Set<number>} */
  let folded = new Set();
  /** @type {Map<number, {card: HTMLElement, edge?: SVGGElement}>} */
  let drawn = new Map();
  /** @type {import("./layout.js").Layout} */
  let layout;
  /** What the reader asked for. @type {{zoom?: number}} */
  const wanted = {};
  let zoom = 1;
  let settling = 0;
  let last = { room: 0, ...state };

  const agreed = () =>
    neighbours.turned ?? DIRECTIONS.findLast((way) => neighbours.needs.includes(way)) ?? "down";
  const isAstray = () => drawn.size > 0 && layout.direction !== agreed();
  neighbours.followers.push(() => isAstray() && update());

  /** Measure the cards at the width that suits a direction. @param {TreeNode[]} shown @param {Direction} direction */
  function measure(shown, direction) {
    const depth = shown[shown.length - 1].depth;
    const share = (box.clientWidth - LEAF_WIDTH - 30) / (depth || 1) - GAPS.right.along;
    const widest = direction === "down" ? 170 : Math.max(128, Math.min(230, share));
    stage.className = `stage ${direction}`;
    stage.style.setProperty("--room", `${box.clientWidth - 24}px`);
    stage.style.setProperty("--indent", `${INDENT}px`);
    stage.style.setProperty("--widest", `${Math.floor(widest)}px`);
    const sizes = new Map();
    for (const [index, { card }] of drawn) {
      sizes.set(index, { width: card.offsetWidth, height: card.offsetHeight });
    }
    const born = shown.filter(({ index }) => index <= 2 * state.splits);
    return layOut(direction === "list" ? born : shown, sizes, direction);
  }

  /** Down the page if it fits, then to the right, and otherwise whichever is narrowest. @param {TreeNode[]} shown */
  function bestLayout(shown) {
    if (neighbours.turned) return measure(shown, neighbours.turned);
    const down = measure(shown, "down");
    if (down.width * READABLE_ZOOM <= box.clientWidth) return down;
    const right = measure(shown, "right");
    if (right.width * READABLE_ZOOM <= box.clientWidth) return right;
    if (box.clientWidth < NARROW) return measure(shown, "list");
    return right.width < down.width ? right : measure(shown, "down");
  }

  /** @param {TreeNode} node */
  function foldButton({ index, number, leaves }) {
    const isFolded = folded.has(index);
    const label = `${isFolded ? "Unfold" : "Fold"} node ${number}`;
    const look = { class: "fold", tabindex: -1, "aria-label": label, "data-fold": index };
    const mark = html("button", look, isFolded ? "+" : "−");
    return [
      mark,
      isFolded ? html("span", { class: "below" }, `${whole(leaves)} leaves folded`) : "",
    ];
  }

  function draw() {
    const shown = unfoldedNodes(nodes, folded);
    const [colourOf, digits] = [colouring(model, nodes), digitsOf(nodes)];
    const hadFocus = stage.matches(":focus-within");
    const branches = svg("svg", { "aria-hidden": "true" });
    drawn = new Map();
    stage.replaceChildren(branches);
    for (const node of shown) {
      const card = nodeCard(model, node, colourOf(node), digits);
      card.classList.toggle(
        "searched",
        node.index < view.round().searches.length && !node.withheld,
      );
      const { searches, overruled } = view.round();
      if (searches[node.index]?.overruled || overruled?.includes(node.number)) {
        card.classList.add("overruled");
        card.querySelector(".test")?.append(html("span", { class: "below" }, "overruled"));
      }
      if (node.left >= 0) {
        card.querySelector(".test")?.append(...foldButton(node));
        card.ariaExpanded = String(!folded.has(node.index));
      }
      drawn.set(node.index, { card });
      stage.append(card);
    }
    layout = bestLayout(shown);
    neighbours.needs[place] = layout.direction;
    if (isAstray()) layout = measure(shown, agreed());
    for (const [index, part] of drawn) {
      const { x = 0, y = 0 } = layout.boxes.get(index) ?? {};
      Object.assign(part.card.style, { left: `${x}px`, top: `${y}px` });
      if (!index) continue;
      part.edge = branch(layout, nodes, nodes[index], colourOf(nodes[index]).kind);
      branches.append(part.edge);
    }
    branches.setAttribute("width", String(layout.width));
    branches.setAttribute("height", String(layout.height));
    const fitted = Math.min(layout.height < 400 ? 1.2 : 1, box.clientWidth / layout.width);
    setZoom(wanted.zoom ?? (fitted < READABLE_ZOOM - 0.01 ? 1 : fitted));
    mark();
    if (hadFocus) drawn.get(state.node)?.card.focus({ preventScroll: true });
    for (const follow of neighbours.followers) follow();
  }

  /** Show how far the tree has grown, the chosen node, and the followed row's path. */
  function mark() {
    const chosen = state.node < nodes.length ? state.node : 0;
    const leaf = state.row === null ? -1 : (view.round().leaves?.[state.row] ?? -1);
    const indicesTo = (/** @type {number} */ end) => pathTo(nodes, end).map(({ index }) => index);
    const [toChosen, toLeaf] = [new Set(indicesTo(chosen)), new Set(indicesTo(leaf))];
    const isWhole = 2 * state.splits >= nodes.length - 1;
    for (const [index, { card, edge }] of drawn) {
      const { test, left } = nodes[index];
      for (const part of edge ? [card, edge] : [card]) {
        part.classList.toggle("unborn", index > 2 * state.splits);
        part.classList.toggle("trodden", toLeaf.has(index));
      }
      edge?.classList.toggle("path", toChosen.has(index));
      card.classList.toggle("split", left < 0 ? Boolean(test) && isWhole : left < 2 * state.splits);
      card.ariaSelected = String(index === chosen);
      card.tabIndex = index === chosen ? 0 : -1;
    }
    const treeKeys = [...colourKeys(model, nodes), ["ring", "missing values go this way"]];
    // The keys are the same in every round, since another line of them would move the tree.
    if (!view.live) treeKeys.push(["rim", "click to see the splits that it tried"]);
    if (view.page.private) treeKeys.push(["dashed", "split hidden, to keep single rows private"]);
    if (leaf >= 0) treeKeys.push(["series2 dash", "the followed row"]);
    keys.replaceChildren(legend(treeKeys));
  }

  /** @param {number} factor */
  function setZoom(factor) {
    zoom = factor;
    stage.style.transform = `scale(${zoom})`;
    sizer.style.width = `${Math.floor(layout.width * zoom)}px`;
    sizer.style.height = `${Math.ceil(layout.height * zoom)}px`;
  }

  /** Zoom about a point of the window, by default the chosen node. @param {number} factor @param {number} [x] @param {number} [y] */
  function zoomBy(factor, x, y) {
    const [before, old] = [sizer.getBoundingClientRect(), zoom];
    wanted.zoom = Math.max(Math.min(zoom, 0.1), Math.min(3, zoom * factor));
    setZoom(wanted.zoom);
    if (x === undefined || y === undefined) return reveal([state.node]);
    const after = sizer.getBoundingClientRect();
    box.scrollBy(
      after.left + ((x - before.left) * zoom) / old - x,
      after.top + ((y - before.top) * zoom) / old - y,
    );
  }

  /** Scroll the box, and never the page, so that these nodes are in it; the first matters most. @param {number[]} indices @param {ScrollBehavior} behavior */
  function reveal(indices, behavior = "instant") {
    const outer = box.getBoundingClientRect();
    const beyond = (/** @type {number} */ before, /** @type {number} */ after) =>
      before < 24 ? before - 24 : Math.max(0, Math.min(after + 24, before - 24));
    let [left, top] = [0, 0];
    for (const card of indices.toReversed().flatMap((index) => drawn.get(index)?.card ?? [])) {
      const inner = card.getBoundingClientRect();
      const [x, y] = [inner.left - outer.left - left, inner.top - outer.top - top];
      left += beyond(x, x + inner.width - box.clientWidth);
      top += beyond(y, y + inner.height - box.clientHeight);
    }
    if (left || top) box.scrollBy({ left, top, behavior });
  }

  /** While the rounds play or a list grows, the box keeps its height, so that nothing below it moves. */
  function holdHeight() {
    box.style.height = `${box.offsetHeight}px`;
    clearTimeout(settling);
    settling = window.setTimeout(() => (box.style.height = ""), SETTLING);
  }

  /** Unfold the way down to a node. Returns whether any of it was folded. @param {number} index */
  function openTo(index) {
    const above = index < nodes.length ? pathTo(nodes, index).slice(0, -1) : [];
    return above.filter((node) => folded.delete(node.index)).length > 0;
  }

  /** @param {number} index */
  function choose(index) {
    change({ node: index, splits: Math.max(state.splits, Math.ceil(index / 2)) });
  }

  /** @param {number} index */
  function toggleFold(index) {
    if (!folded.delete(index)) folded.add(index);
    // A node opens by a few levels, not by all the thousands that may lie below it.
    const opened = unfoldedNodes(nodes, folded).filter((node) => !drawn.has(node.index));
    for (const node of opened.slice(2 * OPEN_SPLITS - 2)) folded.add(node.parent);
    choose(index);
    draw();
    reveal([index, nodes[index].left, nodes[index].left + 1]);
  }

  stage.addEventListener("click", ({ target }) => {
    if (!(target instanceof HTMLElement)) return;
    const card = target.closest(".node");
    if (target.dataset.fold) toggleFold(Number(target.dataset.fold));
    else if (card instanceof HTMLElement) {
      choose(nodes.findIndex(({ number }) => String(number) === card.dataset.node));
    }
  });
  stage.addEventListener("keydown", (event) => {
    const { index, parent, left } = nodes[state.node] ?? nodes[0];
    const sibling = index % 2 ? index + 1 : index - 1;
    const children = left < 0 ? [index, index] : [left, left + 1];
    /** @type {Record<string, number>} */
    const moves =
      layout.direction === "down"
        ? {
            ArrowUp: parent,
            ArrowDown: children[0],
            ArrowLeft: children[0],
            ArrowRight: children[1],
          }
        : { ArrowLeft: parent, ArrowRight: children[0], ArrowUp: sibling, ArrowDown: sibling };
    if (event.key in moves) {
      choose(Math.max(0, moves[event.key]));
      drawn.get(state.node)?.card.focus();
    } else if (event.key === "Enter" || event.key === " ") {
      if (left >= 0) toggleFold(index);
    } else return;
    event.preventDefault();
  });
  pannable(box, zoomBy);

  function fit() {
    const tallest = Math.min(parseFloat(getComputedStyle(box).maxHeight), 0.75 * innerHeight);
    wanted.zoom = Math.min(1, box.clientWidth / layout.width, (tallest - 4) / layout.height);
    setZoom(wanted.zoom);
  }
  /** @param {() => void} alter */
  const redrawn = (alter) => () => {
    alter();
    draw();
    reveal([state.node]);
  };
  /** @type {Record<Direction, Direction>} */
  const nextDirection = { down: "right", right: "list", list: "down" };
  const turn = () => (neighbours.turned = nextDirection[layout.direction]);
  /** @param {string} text @param {() => void} click @param {string} title */
  const tool = (text, click, title, label = text) =>
    html("button", { click, title, "aria-label": label }, text);
  const unfoldAll = tool(
    "Unfold all",
    redrawn(() => folded.clear()),
    "Show every branch",
  );
  const tools = html(
    "div",
    { class: "control tools" },
    tool("−", () => zoomBy(1 / 1.25), "Zoom out", "Zoom out"),
    tool("+", () => zoomBy(1.25), "Zoom in", "Zoom in"),
    tool("Fit", fit, "Shrink the tree until all of it is in view"),
    tool(
      "Reset zoom",
      redrawn(() => delete wanted.zoom),
      "Go back to a size that can be read",
    ),
    tool("Turn", redrawn(turn), "Draw the tree downwards, to the right or as a list"),
    unfoldAll,
    keys,
  );

  function update() {
    const current = nodesOf(view.round().tree);
    const isNewTree = current !== nodes;
    if (isNewTree && state.place !== last.place) holdHeight();
    if (isNewTree) {
      nodes = current;
      const open = nodes.length > 2 * WHOLE_SPLITS + 1 ? OPEN_SPLITS : WHOLE_SPLITS;
      folded = new Set(nodes.filter(({ left }) => left > 2 * open).map(({ index }) => index));
    }
    const leaf = state.row === null ? undefined : view.round().leaves?.[state.row];
    const followsRow = leaf !== undefined && (isNewTree || state.row !== last.row);
    const hasGrown = !isNewTree && state.splits !== last.splits;
    const newest = hasGrown && state.splits ? [2 * state.splits - 1, 2 * state.splits] : [];
    const wantedInView = [
      ...(followsRow ? [leaf] : []),
      ...(isNewTree || hasGrown || state.node !== last.node ? [state.node] : []),
      ...(nodes[newest[0]]?.parent === state.node ? newest : []),
    ];
    const hasOpened = wantedInView.filter(openTo).length > 0;
    const isResized = root.clientWidth !== last.room;
    const needsRoom = hasGrown && layout.direction === "list";
    if (needsRoom) holdHeight();
    if (isNewTree || hasOpened || isResized || needsRoom || isAstray()) draw();
    else mark();
    if (isResized) reveal([state.node]);
    const isStep = hasGrown && state.splits === last.splits + 1;
    const glides = isStep && !matchMedia("(prefers-reduced-motion: reduce)").matches;
    reveal(wantedInView, glides ? "smooth" : "instant");
    last = { room: root.clientWidth, ...state };
  }
  const root = html("div", {}, tools, box);
  return { root, update };
}
