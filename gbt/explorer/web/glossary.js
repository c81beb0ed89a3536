// The page's terms in plain words, for a reader who meets boosting here for the first time.

import { bold, html } from "./dom.js";

/** @param {Step[]} terms each with the rest of its sentence */
function explained(terms) {
  const lines = terms.map(([term, rest]) => html("p", {}, bold(term), ` ${rest}`));
  return html("div", { class: "words" }, ...lines);
}

/** The words beneath the pictures of the rounds. @param {Page} page */
export function roundWords(page) {
  const [{ kind, classes }] = page.models;
  const difference = classes
    ? `1 if it is of class ${classes[1]} and 0 if not, less the probability that the model gives to that`
    : "its target less its prediction";
  const under = `Under ${classes ? "log loss" : "squared error"} that is ${difference}`;
  const residual =
    kind === "gradient"
      ? `${under}. Under any loss it is −g, the way downhill`
      : `That is ${difference}`;
  /** @type {Step[]} */
  const terms = [["A residual", `is what the model still gets wrong about a row. ${residual}.`]];
  if (kind !== "tree") {
    terms.unshift(["The loss", "is one number for how wrong the model is on all the rows."]);
  }
  if (page.private) {
    // It comes before the residual, as the fit's picture does.
    terms.splice(-1, 0, [
      "A cell",
      "is a group of rows with much the same value. The page draws its means.",
    ]);
  }
  return explained(terms);
}

/** The words beneath a node's sums. @param {Page} page */
export function nodeWords(page) {
  const isWeighted = page.models.some(({ weighted, weighs, rounds }) => {
    return weighted || weighs || rounds.some(({ boost, sample }) => boost || sample);
  });
  const aboutH = isWeighted
    ? "Here a row's g and h are multiplied by its weight, which is its own, its class's or that " +
      "of its draw. So under squared error H is the rows' total weight, and need not be their number."
    : "Under squared error h is 1, and H counts the rows.";
  const isNewton = page.models.some(({ rounds }) => rounds[0].tree.rules.newton);
  /** @type {Step[]} */
  const terms = [
    [
      "A candidate",
      "is one yes-or-no question that a node could ask of its rows, such as whether a feature " +
        "is at most some threshold.",
    ],
    [
      "Its gain",
      "is how much the loss should fall if the rows that answer yes and those that answer no " +
        "each get a value of their own, in place of one for all.",
    ],
  ];
  if (isNewton) {
    terms.push(
      [
        "g, the gradient,",
        "says which way a row's loss moves as its score rises, and how fast. It is the residual " +
          "with its sign turned. G is the sum of g over some rows.",
      ],
      [
        "h, the hessian,",
        "says how sharply the row's loss curves, and so how much say the row has. H is its sum. " +
          aboutH,
      ],
      [
        "λ (lambda)",
        "is added to H. It pulls each leaf's weight towards 0, and most of all where the leaf " +
          "has few rows to go by.",
      ],
    );
  } else {
    terms.push(["H", "is the total weight of some rows."]);
  }
  if (page.models[0].scores.some((name) => name.includes("log-odds"))) {
    terms.push([
      "The log-odds",
      "of a probability p are ln(p / (1 − p)): 0 at an even chance, and above 0 where it is " +
        "likelier than not. The trees add to this score, which is then turned back into p.",
    ]);
  }
  terms.push(["γ (gamma)", "is the price of one more leaf. A split must gain more than that."]);
  return explained(terms);
}
