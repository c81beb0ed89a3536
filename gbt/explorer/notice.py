"""Say what a page is of, what it holds of single rows, what it left out, and how to get that."""

from gbt.explorer.cells import Cells
from gbt.explorer.fits import Fit
from gbt.explorer.folding import Outline
from gbt.explorer.privacy import FEWEST_ROWS
from gbt.explorer.selection import FEATURES, FINE, Selection
from gbt.explorer.words import counted

NAMED_FEATURES = 3  # The words about the data give so many features as examples.


def about_data(fit: Fit | Cells, target: str | None, n_splits: int | None) -> str:
    """Tell a beginner what the table is, and what the model is to learn from it."""
    schema, classes = fit.data.schema, fit.ensemble.classes
    names = [schema.title(feature) for feature in range(min(schema.n_inputs, NAMED_FEATURES))]
    more = ", …" if schema.n_inputs > NAMED_FEATURES else ""
    features = f"{counted(schema.n_inputs, 'feature')} ({', '.join(names)}{more})"
    if fit.subject.is_ratio:
        aim = "its hazard ratio, which multiplies the chance that its event comes at any moment"
    elif fit.data.has_queries:
        aim = "a score that puts the rows of each query in order"
    elif classes is None:
        aim = (
            f"its target, {target}"
            if target not in (None, "target", "y")
            else "a number, its target"
        )
    elif len(classes) == 2 and len(fit.data.y) == 1:
        aim = f"whether its {target or 'class'} is {classes[0]} or {classes[1]}"
    else:
        aim = f"its {target or 'class'}; this page follows {fit.subject.title}"
    text = (
        f"The data is a table of {counted(len(fit.data.rows), 'row')}, one for each example. "
        f"From a row's {features}, the model learns to predict {aim}."
    )
    if n_splits is None:
        return text
    return (
        f"{text} These are the training rows of the first of the comparison's "
        f"{counted(n_splits, 'fold')}, and the loss is on that fold's held-out rows. The "
        "comparison's table is the mean of all its folds."
    )


def about_rows(fit: Fit | Cells, outlines: list[dict[int, Outline]]) -> list[str]:
    """Say what the file holds of single rows. Each model has an outline for each round."""
    if isinstance(fit, Fit):
        n_dots, n_rows = len(fit.dots), len(fit.data.rows)
        which = f"all {n_rows:,}" if n_dots == n_rows else f"{n_dots:,} of the {n_rows:,}"
        drawn = f"It draws {which} rows, with their labels, values, targets and paths."
        return [
            drawn if n_dots else "It has no dots (dots= draws some).",
            "Its leaves and candidates give away any row's target, so publish it only if the data "
            "is public. It was made with private=False.",
        ]
    n_folded = sum(len(outline.folded) for model in outlines for outline in model.values())
    folded = f"It folds {counted(n_folded, 'split')} that would tell of fewer."
    return [
        f"Every figure is of at least {FEWEST_ROWS} rows, so rows are drawn as cells with their "
        "means.",
        *([folded] if n_folded else []),
        "For public data, private=False shows every split, candidate and row.",
    ]


def left_out(
    fits: list[Fit | Cells], outlines: list[dict[int, Outline]], selection: Selection
) -> list[str]:
    """Say what the budgets left out, each with the argument that brings it back."""
    data, notes = fits[0].data, []
    n_rounds = selection.rounds[-1] + 1
    if len(selection.rounds) < n_rounds:
        notes.append(f"It has {len(selection.rounds)} of the {n_rounds:,} rounds (rounds=).")
    each = max(len(fit.ensemble.rounds[0].trees) for fit in fits)
    if each > 1:
        notes.append(f"Of each round's {each} trees it has one (output=).")

    n_nodes = n_searched = n_cut = 0
    for fit, model in zip(fits, outlines):
        for index, outline in model.items():
            lefts = fit.subject.tree_of(fit.ensemble.rounds[index]).nodes["left"][outline.nodes]
            n_nodes += len(outline.nodes)
            n_searched += min(len(outline.nodes), selection.searched.get(index, 0))
            n_cut += bool((lefts >= 0).sum() - len(outline.folded) > len(outline.nodes) // 2)
    if n_searched < n_nodes:
        rounds = ", ".join(map(str, selection.searched))
        notes.append(
            f"It has the candidates of {n_searched:,} of the {n_nodes:,} nodes, from the top of "
            f"the trees of these rounds: {rounds} (rounds=, nodes=)."
        )
    if n_cut:
        notes.append(
            f"It cuts {counted(n_cut, 'tree')} short, where the picture shows scissors "
            "(rounds=[k] draws more of tree k, and nodes= more still)."
        )
    if data.n_features > FEATURES:
        notes.append(f"A node has curves for its {FEATURES} best features.")
    if selection.points is not None and len(data.rows) > selection.points:
        notes.append(
            f"A curve is thinned to about {selection.points} thresholds, or "
            f"{FINE * selection.points} for a node's leading features (points=)."
        )
    if selection.overlays < data.n_features - data.schema.holds_codes.sum():
        notes.append(
            f"The other methods' candidates are drawn on a node's {selection.overlays} best "
            "numeric features (overlays=)."
        )
    fit = fits[0]
    if isinstance(fit, Cells):
        notes.append(
            f"It lacks each candidate that is within {FEWEST_ROWS} rows of its other sums, and the "
            "names of smaller categories. A threshold beside a rarer value is moved to a round "
            "number that parts the training rows in the same way (private=False)."
        )
        return notes
    for feature, axis in zip(fit.features, fit.axes):
        if axis.n_drawn < axis.n_steps:
            notes.append(
                f"The fit has {axis.n_steps:,} steps along {data.schema.title(feature)}; the "
                f"{axis.n_drawn:,} of the most gain are drawn."
            )
    if 0 < selection.dots < len(data.rows):
        notes.append("The dots are a sample, but every sum is over all the rows (dots=).")
    return notes
