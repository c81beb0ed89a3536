// What gbt/explorer/content.py writes. A null stands for NaN or an infinity.

interface Page {
  metric: string;
  summary: string;
  rounds: number[];
  models: Model[];
  leftOut: string[];
}

interface Model {
  name: string;
  features: string[];
  dates: number[];
  gradient: boolean;
  fit: { axes: Axis[]; title: string; y: number[]; averaged: boolean };
  losses: Record<string, { x: number[]; y: number[] }>;
  rounds: Round[];
}

interface Axis {
  feature: number;
  grid: number[];
  rows: number[];
  labels?: string[];
}

type Step = [name: string, working: string];

interface Round {
  index: number;
  tree: number;
  rules: Rules;
  nodes: TreeNode[];
  fit: number[];
  residuals: number[];
  boost?: { weights: number[]; losses: number[]; steps: Step[] };
  /** Kinds are 0 for left out, 1 for kept, and 2 for weighted up. */
  sample?: { sizes: number[] | null; factors: number[]; kinds: number[]; counts: number[] };
}

interface Rules {
  newton: boolean;
  lambda: number;
  alpha: number;
  gamma: number;
  minRows: number;
  minWeight: number;
  monotone: number[];
  method: string;
}

interface Sums {
  G: number;
  H: number;
  n: number;
}

interface TreeNode extends Sums {
  left: number;
  test: string | null;
  gain: number;
  lower: number | null;
  upper: number | null;
  value: string;
  sign: number;
  stopped?: string | null;
  curves?: FeatureCurve[];
  steps?: Step[];
}

/** Candidates in order, with the sums of their left sides. The chosen one's `why` is empty. */
interface Curve {
  count: number;
  x: number[];
  added: string[] | null;
  missingLeft: number[];
  G: number[];
  H: number[];
  n: number[];
  gain: number[] | null;
  why: string[];
}

interface FeatureCurve extends Curve {
  feature: number;
  rivals: Record<string, Curve>;
}

// What the script works with.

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
  place: number;
  splits: number;
  node: number;
  feature: number | null;
}

interface Panel {
  root: HTMLElement;
  update(): void;
}

type Change = (changes: Partial<State>) => void;
