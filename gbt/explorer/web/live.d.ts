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

// What gbt/explorer/live/session.py writes.

interface Reply {
  /** The number of the kernel's newest page. */
  page?: number;
  /** Whether the question was about an earlier one. */
  stale?: boolean;
  error?: string;
  /** Only a newly opened page has them. */
  controls?: Control[];
}

/** Its rounds are outlines, with no tree, until they are asked for. */
interface LivePage extends Page {
  page: number;
  /** It names the notebook's output of the saved page. */
  token: string;
  controls: Control[];
  outcome: Outcome | null;
  /** The names of a round's trees, if it has several. */
  outputs: string[];
  output: number;
  nInputs: number;
  nRows: number;
  /** Whether a refit is under way. */
  working: boolean;
}

interface Control {
  name: string;
  label: string;
  hint: string;
  value: string | number | null;
  choices: Record<string, string> | null;
  /** What an empty box stands for. */
  empty: string;
  disabled: boolean;
  changed: boolean;
}

interface Spot {
  round: number;
  output?: number;
  node: number | null;
}

interface Outcome {
  /** The original and each change, with the held-out loss after it. */
  steps: string[];
  losses: (number | null)[];
  /** The changes that no later one has dropped. */
  standing: string[];
  /** A lean is 1 for better, -1 for worse, and 0 for neither or in doubt. */
  verdicts: { text: string; lean: number }[];
  parting: Spot & { text: string };
  overruled: Spot | null;
  notes: string[];
}

interface Progress {
  text: string;
  share: number;
}

/** One row's values, and an entry for each round. */
interface RowStory {
  values: Record<number, string[]>;
  predictions: number[];
  weights: number[];
  kinds: (number | null)[];
}

interface Search {
  /** How many features are not listed yet. */
  more?: number;
  isAtMaxDepth?: boolean;
}

interface FeatureCurve {
  /** What the kernel calls the feature. */
  column?: number;
  lacksRivals?: boolean;
  isWhole?: boolean;
}

// What the script works with.

/** A kernel is "silent" if it has not heard a question, and nothing tells why. */
type Health = "well" | "working" | "busy" | "silent" | "gone";

/** What anywidget gives to a view. */
interface WidgetView {
  el: HTMLElement;
  model: {
    send(content: object): void;
    on(event: string, listener: (...parts: any[]) => void): void;
    off(event: string, listener: (...parts: any[]) => void): void;
    widget_manager?: { kernel?: { status: string } | null };
  };
}

/** What the reader can do. */
interface Actions {
  ask(slot: string, question: object, done: (reply: any) => void): void;
  change(name: string, value: string | number | null): void;
  overrule(candidate: object): void;
  undo(): void;
  look(output: number, features: number[]): void;
  follow(label: string): void;
  goTo(spot: Spot): void;
}
