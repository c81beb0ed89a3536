// What a live page adds to a saved one.

/** The page's way to the kernel. */
interface Live {
  state: State;
  /** What it puts among the panels. */
  slots: Record<"top" | "row" | "tree", HTMLElement>;
  /** Whether a change needs numbers that are still to come. It is then made when they have. */
  waitsFor(changes: Partial<State>, change: Change): boolean;
  overruler(view: View): Overruler;
}

/** The live part of a node's panel. It calls `redraw` when an answer has come. */
interface Overruler {
  root: HTMLElement;
  ask(round: Round, node: TreeNode, redraw: () => void): void;
  show(round: Round, node: TreeNode, trial: Picked, redraw: () => void): void;
}

interface Picked {
  curve?: FeatureCurve;
  picked: number;
}
