// The tree. It is laid out whole, and its nodes are only revealed, so nothing moves as it grows.

import { html, number, shorten, signClass, svg } from "./dom.js";

const [LEAF_ROOM, LETTER, TOP] = [13, 6.7, 34];

/** Each node's depth, and the range of leaves below it. @param {TreeNode[]} nodes */
function layOut(nodes) {
  const places = nodes.map(() => ({ depth: 0, first: 0, leaves: 1, x: 0, parent: 0 }));
  for (let k = nodes.length - 1; k >= 0; k--) {
    const { left } = nodes[k];
    if (left >= 0) places[k].leaves = places[left].leaves + places[left + 1].leaves;
  }
  nodes.forEach(({ left }, parent) => {
    if (left < 0) return;
    const { depth, first } = places[parent];
    Object.assign(places[left], { depth: depth + 1, first, parent });
    Object.assign(places[left + 1], {
      depth: depth + 1,
      first: first + places[left].leaves,
      parent,
    });
  });
  for (const place of places) place.x = place.first + place.leaves / 2;
  return places;
}

/** @param {TreeNode[]} nodes @param {number} room @param {(node: number) => void} choose */
function drawTree(nodes, room, choose) {
  const places = layOut(nodes);
  const width = Math.max(room, places[0].leaves * LEAF_ROOM + 20);
  const unit = Math.min((width - 20) / places[0].leaves, 190);
  const depth = Math.max(...places.map((place) => place.depth));
  const level = Math.max(26, Math.min(72, 400 / depth));
  const at = places.map(({ x, depth }) => [
    width / 2 + unit * (x - places[0].leaves / 2),
    TOP + level * depth,
  ]);
  const strongest = Math.max(...nodes.map(({ sign }) => Math.abs(sign))) || 1;
  const edges = nodes.map((node, k) => {
    const [[x0, y0], [x1, y1]] = [at[places[k].parent], at[k]];
    const d = `M${x0},${y0} C${x0},${(y0 + y1) / 2} ${x1},${(y0 + y1) / 2} ${x1},${y1}`;
    const answer = k && places[k].depth < 3 && Math.abs(x1 - x0) > 22 ? (k % 2 ? "yes" : "no") : "";
    return svg(
      "g",
      { class: "edge" },
      svg("path", { d, pathLength: 1, "stroke-width": 1 + (13 * node.H) / nodes[0].H }),
      svg("text", { x: (x0 + x1) / 2, y: (y0 + y1) / 2 + 4, "text-anchor": "middle" }, answer),
    );
  });
  const marks = nodes.map((node, k) => {
    const letters = (places[k].leaves * unit - 6) / LETTER;
    const words = node.test ? `${node.test}? Gain ${number(node.gain)}` : `A leaf: ${node.value}`;
    const r = unit > 40 ? 9 : places[k].leaves > 3 ? 7 : 5;
    const keydown = (/** @type {KeyboardEvent} */ event) => {
      const below = node.left < 0 ? [k, k] : [node.left, node.left + 1];
      const next = {
        ArrowUp: places[k].parent,
        ArrowLeft: below[0],
        ArrowDown: below[0],
        ArrowRight: below[1],
        Enter: k,
        " ": k,
      }[event.key];
      if (next === undefined) return;
      event.preventDefault();
      choose(next);
      marks[next].focus();
    };
    /** @type {SVGGElement} */
    const mark = svg(
      "g",
      {
        class: "node",
        transform: `translate(${at[k]})`,
        role: "button",
        "aria-label": `Node ${k}. ${words}`,
        "data-node": k,
        click: () => choose(k),
        keydown,
      },
      svg("title", {}, `#${k} ${words}, ${number(node.n)} rows`),
      svg("circle", {
        class: "target",
        r: Math.max(6.5, Math.min(22, (places[k].leaves * unit) / 2, level / 2)),
      }),
      svg("circle", { class: "base", r }),
      svg("circle", {
        class: `value ${signClass(node.sign)}`,
        r,
        "fill-opacity": 0.3 + (0.7 * Math.abs(node.sign)) / strongest,
      }),
      svg("circle", { class: "ring", r: r + 4 }),
      svg(
        "text",
        { class: "test", y: -r - 7, "text-anchor": "middle" },
        node.test && letters >= 9 && level > 36 ? shorten(node.test, letters) : "",
      ),
      svg(
        "text",
        { class: "leaf", y: r + 16, "text-anchor": "middle" },
        letters >= Math.min(node.value.length, 9) ? shorten(node.value, letters) : "",
      ),
    );
    mark.classList.toggle("detailed", Boolean(node.curves));
    return mark;
  });
  const root = svg(
    "svg",
    {
      width,
      height: TOP + level * depth + 34,
      role: "group",
      "aria-label": "The tree. Arrow keys move between its nodes.",
    },
    ...edges,
    ...marks,
  );
  return { root, edges, marks, places, nodes, room };
}

/** @param {() => Round} current @param {State} state @param {Change} change @returns {Panel} */
export function treePanel(current, state, change) {
  const root = html("div", { class: "tree" });
  /** @type {ReturnType<typeof drawTree> | undefined} */
  let drawn;
  const choose = (/** @type {number} */ node) =>
    change({ node, splits: Math.max(state.splits, Math.ceil(node / 2)) });
  const update = () => {
    const { nodes } = current();
    if (drawn?.nodes !== nodes || drawn.room !== root.clientWidth) {
      drawn = drawTree(nodes, root.clientWidth, choose);
      root.replaceChildren(drawn.root);
      root.scrollLeft = (root.scrollWidth - root.clientWidth) / 2;
    }
    const [chosen, path] = [state.node < nodes.length ? state.node : 0, new Set([0])];
    for (let k = chosen; k; k = drawn.places[k].parent) path.add(k);
    const { marks, edges } = drawn;
    nodes.forEach(({ left }, k) => {
      for (const part of [marks[k], edges[k]])
        part.classList.toggle("unborn", k > 2 * state.splits);
      edges[k].classList.toggle("path", path.has(k));
      marks[k].classList.toggle("split", left >= 0 && left < 2 * state.splits);
      marks[k].setAttribute("aria-pressed", String(k === chosen));
      marks[k].setAttribute("tabindex", k === chosen ? "0" : "-1");
    });
  };
  return { root, update };
}
