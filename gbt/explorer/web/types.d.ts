// What gbt/explorer/content.py writes. A null among numbers stands for NaN or an infinity.

interface Page {
  metric: string;
  summary: string;
  /** What the header calls the models, if not by the first one's name. */
  subject?: string;
  private: boolean;
  /** The rounds that can be scrubbed. */
  rounds: number[];
  models: Model[];
  /** The models' places in the palette, if they are not the first ones. */
  colours?: number[] | null;
  holds: string[];
  leftOut: string[];
}

interface Model {
  name: string;
  kind: "gradient" | "samme" | "r2" | "forest" | "tree";
  /** What the prediction is. */
  title: string;
  /** What each raw score is, or each class if the trees vote. */
  scores: string[];
  /** If it is a probability: what a target of 0 means, and a target of 1. */
  classes: [string, string] | null;
  /** What the data is, in words. */
  about: string;
  votes: boolean;
  /** Whether the rows have sample weights or class weights. */
  weighted: boolean;
  features: string[];
  kinds: string[];
  /** The time zones of the features that have one. */
  zones: Record<number, string>;
  /** The features that had missing values. */
  gaps: number[];
  categories: Record<number, { names: string[]; unnamed: number }>;
  /** The features whose categories were searched by their cross-fitted means. */
  rare: number[];
  fit: Fit;
  losses: { name: string; x: number[]; y: number[]; watched: boolean }[];
  /** The round that early stopping chose. */
  best: number | null;
  /** The dots' labels and values, unless the page is private. */
  rows: {
    labels: string[];
    classes?: string[] | null;
    weights: number[] | null;
    values: Record<number, string[]>;
  } | null;
  rounds: Round[];
  /** On a live page: whether any round draws or weighs the rows. */
  weighs?: boolean;
}

interface Fit {
  axes: Axis[];
  /** The range of the predictions and the targets, and the unit of any asinh scale. */
  range: number[];
  stretch: number | null;
  /** A private page has cells in place of dots, with so many rows each. */
  counts?: number[];
  /** One for each dot, or each cell's mean. So are a round's predictions, residuals and weights. */
  targets: number[] | null;
  /** The rest is of a public page. Its fit is a mean over so many rows, or 0. */
  averaged: number;
  /** Whether that mean is over other features, and over offsets. */
  others: boolean;
  offset: boolean;
  /** Whether each cell has two values, one for either end. */
  sloped: boolean;
  /** A fit on two features is in whole shades, from 0 to this. */
  shades: number;
}

/** Its cells lie between the edges, or are the labels. A last one may hold the missing values. */
interface Axis {
  feature: number;
  rows: (number | null)[];
  missing: boolean;
  range?: number[];
  stretch?: number | null;
  edges?: number[];
  /** Where each of a private page's cells lies. One of only missing values has no ends. */
  spans?: [low: number | null, high: number | null, hasMissing: boolean][];
  labels?: string[];
  others?: number;
}

type Step = [name: string, working: string];

interface Round {
  index: number;
  treeIndex: number;
  output: number;
  method: string;
  rate: number;
  /** How many earlier rounds DART left out. */
  dropped: number;
  /** What the finished model multiplies this round's tree by. */
  weight: number;
  /** What corrects each raw score if the model ends with this round. */
  calibration?: [shift: number, scale: number][];
  tree: Tree;
  /** For the tree's first nodes. */
  searches: Search[];
  /** On a live page: the searches that the kernel has sent, by their nodes. */
  asked?: Record<number, Search>;
  /** On a live page: the nodes whose splits were taken by hand. */
  overruled?: number[];
  fit: number[];
  predictions: number[];
  residuals: number[];
  leaves?: number[];
  boost?: { weights: number[]; wrong: number[] | null; steps: Step[] };
  /** Kinds are 0 for left out, 1 for kept, and 2 for weighted up. */
  sample?: { counts: number[]; sizes?: number[]; kinds?: number[]; factors?: number[] } | null;
}

interface Rules {
  newton: boolean;
  lambda: number;
  alpha: number;
  gamma: number;
  monotone: number[];
  oblivious: boolean;
  prune: boolean;
  splitsAtNoGain: boolean;
}

/** Some categories: bits for those that have names, and a count of the others. */
interface CategorySet {
  named: string;
  unnamed: number;
}

/** Only the categories that can reach the node are on either side. */
interface CategorySplit {
  left: CategorySet;
  right: CategorySet;
}

/** Each array has an entry for each node. `values` has one for each output too, and `bounds` two. */
interface Tree {
  rules: Rules;
  /** Each node's number in the model. All else counts only the nodes that the page has. */
  numbers: number[];
  left: number[];
  feature: number[];
  test: (string | CategorySplit | null)[];
  missingLeft: number[];
  n: number[];
  G: number[] | null;
  H: number[];
  gain: number[];
  values: number[];
  bounds: (number | null)[] | null;
  slopes: [feature: number, centre: number, slope: number][][] | null;
  /** For a split whose children were cut off: its leaves, and its left child's sums. */
  cut: Record<number, Sums & { leaves: number }>;
  /** The splits that a private page withholds: of a few rows, or a few from another split. */
  folded: Record<number, "few" | "near">;
  /** The nodes whose sets were found as thresholds on the means of rare categories. */
  byMeans: number[];
}

interface Search {
  stopped: string | null;
  /** Who gave the node its split, if the search did not: "by hand", or by which chooser. */
  overruled?: string;
  reasons: string[];
  curves: FeatureCurve[];
  /** How many features have no candidate that the page may hold. */
  withheld?: number;
  methods?: MethodResult[];
  steps?: Step[];
}

interface MethodResult {
  name: string;
  settings: string;
  feature: number | null;
  /** Both are null if the page lacks the method's best candidate. */
  gain: number | null;
  regret: number | null;
  /** Whether it lacks exact search's best, so that the regret may be greater. */
  atLeast: boolean;
  /** Whether it takes its best candidate, so that any regret comes of one that it never tried. */
  greedy: boolean;
}

/** Candidates in order, with the sums of their left sides. */
interface Curve {
  /** How many the method tried. */
  count: number;
  /** The threshold, or how many categories go left. Null is "present against missing". */
  x: (number | null)[];
  /** Whether x counts the rows that go left, in place of a threshold that must stay unsaid. */
  ranked?: boolean;
  missingLeft: number[];
  H: number[];
  n: number[];
  G?: number[];
  gain?: number[];
  /** Places in `reasons`. The chosen candidate's reason is empty. */
  why?: number[];
  bars?: string[];
  texts?: string[];
  /** The categories that have names, and for each candidate how many of those go left. */
  order?: number[];
  named?: number[];
}

interface FeatureCurve extends Curve {
  /** Its place among the searched columns, where the means of rare categories come last. */
  feature: number;
  name: string;
  why: number[];
  /** Whether the candidate of the most gain is withheld. */
  lacksBest: boolean;
  /** The unit of an asinh scale, if the thresholds have a long tail. */
  stretch?: number | null;
  rivals: Record<string, Curve>;
}

// What the script works with.

interface Sums {
  G: number;
  H: number;
  n: number;
}

interface TreeNode extends Sums {
  index: number;
  /** What the model calls it. */
  number: number;
  /** Why the page withholds its split, or "". */
  withheld: string;
  /** -1 in a leaf, and where the tree was cut or its split is withheld. */
  left: number;
  /** -1 in the root. */
  parent: number;
  depth: number;
  leaves: number;
  feature: number;
  test: string | CategorySplit | null;
  missingLeft: boolean;
  gain: number;
  lower: number;
  upper: number;
  values: number[];
  slopes: [feature: number, centre: number, slope: number][];
  /** The sums of the left child, if it is a split. */
  leftSums: Sums | null;
}

interface Penalties {
  lambda: number;
  gamma: number;
}

interface Judged {
  left: Sums & { weight: number };
  right: Sums & { weight: number };
  gain: number;
  /** The rule that bars the candidate, or "". */
  barred: string;
}

/** What all the models on a page follow together. */
interface State {
  /** The place of the round among the page's. */
  place: number;
  splits: number;
  node: number;
  /** The dot that is followed. */
  row: number | null;
}

interface Panel {
  root: HTMLElement;
  update(): void;
}

type Change = (changes: Partial<State>) => void;

/** What each panel of one model is given. */
interface View {
  page: Page;
  model: Model;
  state: State;
  change: Change;
  live?: Live;
  round(): Round;
}

/** An axis of a chart. */
interface Scale {
  title: string;
  range: number[];
  /** The unit of an asinh scale. */
  stretch?: number | null;
  /** Names for 0, 1, 2 and so on, in place of numbers. */
  labels?: string[];
  date?: boolean;
  duration?: boolean;
  zone?: string;
  isCount?: boolean;
  /** The name of a place beyond the range, for null. */
  aside?: string;
}

interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}
