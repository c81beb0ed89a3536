// A tidy layout (Reingold and Tilford, 1981) for boxes of any size.
//
// Levels follow each other *along* the tree, and the nodes of a level lie *across* it. From the
// leaves up, two sibling subtrees are pushed as close as their outlines allow, and their parent is
// centred between them. So a lopsided tree takes only the room that it fills.
//
// A narrow screen gets a list instead, with a line for each node and an indent for each level.

/** The gaps, in pixels, for a tree that grows to the right and for one that grows down. */
export const GAPS = { right: { along: 42, across: 4 }, down: { along: 52, across: 10 } };
const MARGIN = 10;
export const INDENT = 34;
const LINE_GAP = 6;

/** @typedef {keyof typeof GAPS | "list"} Direction */
/** @typedef {Map<number, {width: number, height: number}>} Sizes */
/**
 * @typedef {object} Layout
 * @property {Map<number, Box>} boxes
 * @property {number} width
 * @property {number} height
 * @property {Direction} direction
 * @property {number[]} levelEnds how far along the tree each level reaches
 */

/** Each node above its two subtrees. @param {TreeNode[]} shown @param {Sizes} sizes @returns {Layout} */
function layOutAsList(shown, sizes) {
  const byIndex = new Map(shown.map((node) => [node.index, node]));
  const boxes = new Map();
  let [right, y] = [0, MARGIN];
  const waiting = [shown[0]];
  for (let node = waiting.pop(); node; node = waiting.pop()) {
    const { width = 0, height = 0 } = sizes.get(node.index) ?? {};
    const x = MARGIN + INDENT * node.depth;
    boxes.set(node.index, { x, y, width, height });
    right = Math.max(right, x + width);
    y += height + LINE_GAP;
    const [yes, no] = [byIndex.get(node.left), byIndex.get(node.left + 1)];
    if (yes && no) waiting.push(no, yes);
  }
  return { boxes, width: right + MARGIN, height: y + MARGIN, direction: "list", levelEnds: [] };
}

/**
 * @param {TreeNode[]} shown parents before their children
 * @param {Sizes} sizes of those nodes
 * @param {Direction} direction
 * @returns {Layout}
 */
export function layOut(shown, sizes, direction) {
  if (direction === "list") return layOutAsList(shown, sizes);
  const isDown = direction === "down";
  const gaps = GAPS[direction];
  const sizeOf = (/** @type {number} */ index) => sizes.get(index) ?? { width: 0, height: 0 };
  const breadthOf = (/** @type {number} */ index) => sizeOf(index)[isDown ? "width" : "height"];

  // An outline is the [least, most] that each level of a subtree reaches, from its root's centre.
  /** @type {number[][][]} */
  const outlines = [];
  /** How far each node's centre lies from its parent's. @type {number[]} */
  const shifts = [0];
  for (const { index, left } of shown.toReversed()) {
    const outline = [[-breadthOf(index) / 2, breadthOf(index) / 2]];
    outlines[index] = outline;
    if (!sizes.has(left)) continue;
    const [first, second] = [outlines[left], outlines[left + 1]];
    let distance = 0;
    for (let level = 0; level < Math.min(first.length, second.length); level++) {
      const gap = gaps.across * (level ? 1.5 : 0.75); // siblings stand closer than cousins
      distance = Math.max(distance, first[level][1] - second[level][0] + gap);
    }
    [shifts[left], shifts[left + 1]] = [-distance / 2, distance / 2];
    for (let level = 0; level < Math.max(first.length, second.length); level++) {
      const reaches = [
        ...(first[level] ?? []).map((reach) => reach - distance / 2),
        ...(second[level] ?? []).map((reach) => reach + distance / 2),
      ];
      outline.push([Math.min(...reaches), Math.max(...reaches)]);
    }
  }

  const lengths = outlines[0].map(() => 0);
  for (const { index, depth } of shown) {
    lengths[depth] = Math.max(lengths[depth], sizeOf(index)[isDown ? "height" : "width"]);
  }
  const starts = [MARGIN];
  for (const length of lengths) starts.push(starts[starts.length - 1] + length + gaps.along);
  const least = Math.min(...outlines[0].map(([reach]) => reach));
  const most = Math.max(...outlines[0].map(([, reach]) => reach));

  /** @type {Map<number, Box>} */
  const boxes = new Map();
  const centres = [MARGIN - least];
  for (const { index, parent, depth } of shown) {
    if (index) centres[index] = centres[parent] + shifts[index];
    const across = Math.round(centres[index] - breadthOf(index) / 2);
    const [x, y] = isDown ? [across, starts[depth]] : [starts[depth], across];
    boxes.set(index, { x, y, ...sizeOf(index) });
  }
  const along = starts[lengths.length] - gaps.along + 2 * MARGIN;
  const breadth = Math.ceil(most - least) + 2 * MARGIN;
  const [width, height] = isDown ? [breadth, along] : [along, breadth];
  const levelEnds = lengths.map((length, depth) => starts[depth] + length);
  return { boxes, width, height, direction, levelEnds };
}
