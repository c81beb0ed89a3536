"""Write the top of a page: what it holds of single rows, what it left out, and how to get that."""

from gbt.explorer.fits import Fit
from gbt.explorer.privacy import FEWEST_ROWS
from gbt.explorer.selection import FEATURES, FINE, Selection
from gbt.explorer.words import counted


def _about_dots(fit: Fit, private: bool) -> str:
    n_dots, n_rows = len(fit.dots), len(fit.data.rows)
    if not n_dots:
        return "It has no dots, and holds no row's values (dots= draws some)."
    which = f"all {n_rows:,} rows" if n_dots == n_rows else f"{n_dots:,} of the {n_rows:,} rows"
    if not private:
        return f"It draws {which}, with their labels, values, targets and paths through the trees."
    held = [fit.data.schema.title(feature) for feature in fit.features]
    if fit.subject.has_targets:
        held.append("the target")
    held += ["the predictions", "the residuals"]
    if fit.subject.kind in ("samme", "r2"):
        held.append("the weights")
    return (
        f"It draws {which}, without their labels or their order. Of each it holds "
        f"{', '.join(held[:-1])} and {held[-1]}, as coarsely as they are drawn."
    )


def _about_small_leaves(fits: list[Fit]) -> list[str]:
    count = 0
    for fit in fits:
        nodes = fit.ensemble.predictor.nodes
        count += int(((nodes["left"] < 0) & (nodes["n"] < FEWEST_ROWS)).sum())
    if not count:
        return []
    return [
        f"The model itself has {counted(count, 'leaf', 'leaves')} of fewer than {FEWEST_ROWS} "
        f"rows, and such a leaf tells of its rows (min_samples_leaf={FEWEST_ROWS} prevents that)."
    ]


def about_rows(fits: list[Fit], selection: Selection) -> list[str]:
    """Say what the file holds of single rows."""
    dots = _about_dots(fits[0], selection.private)
    if not selection.private:
        return [
            dots,
            "Its candidates give away other rows' targets too, so publish it only if the data is "
            "public. It was made with private=False.",
        ]
    return [
        dots,
        f"Candidates are at least {FEWEST_ROWS} rows apart, and smaller categories have no names.",
        *_about_small_leaves(fits),
        "private=False adds every candidate, and the rows' labels and paths.",
        *(["dots=0 leaves the rows out."] if selection.dots else []),
    ]


def left_out(fits: list[Fit], selection: Selection) -> list[str]:
    """Say what the budgets left out, each with the argument that brings it back."""
    data, notes = fits[0].data, []
    n_rounds = selection.rounds[-1] + 1
    if len(selection.rounds) < n_rounds:
        notes.append(f"It has {len(selection.rounds)} of the {n_rounds:,} rounds (rounds=).")
    each = max(len(fit.ensemble.rounds[0].trees) for fit in fits)
    if each > 1:
        notes.append(f"Of each round's {each} trees it has one (output=).")

    n_nodes = n_searched = n_cut = 0
    for fit in fits:
        for index in fit.rounds:
            trees = fit.ensemble.rounds[index].trees
            size = len(trees[fit.subject.output % len(trees)].nodes)
            n_nodes += size
            n_searched += min(size, selection.searched.get(index, 0))
            n_cut += size > selection.nodes_drawn(index)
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
    if selection.overlays < data.n_features - len(data.schema.categories):
        notes.append(
            f"The other methods' candidates are drawn on a node's {selection.overlays} best "
            "numeric features (overlays=)."
        )
    for feature, axis in zip(fits[0].features, fits[0].axes):
        if axis.n_drawn < axis.n_steps:
            notes.append(
                f"The fit has {axis.n_steps:,} steps along {data.schema.title(feature)}; the "
                f"{axis.n_drawn:,} of the most gain are drawn."
            )
    if 0 < selection.dots < len(data.rows):
        notes.append("The dots are a sample, but every sum is over all the rows (dots=).")
    return notes
