"""`gbt.explore`: a live page where somebody can click on it, and otherwise a saved one."""

import sys
from collections.abc import Iterable

from gbt.data.dataset import Given, TableOrDataset
from gbt.data.reading import name_eval_sets
from gbt.data.types import ColumnKey, ColumnLike, SideColumns
from gbt.estimators.fitted import FittedModel
from gbt.explorer.page import Explorer
from gbt.explorer.selection import Options
from gbt.explorer.shown import copy_of, shown_of


def _has_a_reader() -> bool:
    """Whether this is a kernel with a person at its notebook.

    nbconvert and papermill run a notebook with nobody there, and say so by allowing no `input`.
    """
    ipython = sys.modules.get("IPython")
    request = getattr(ipython and ipython.get_ipython(), "parent_header", None)
    return request is not None and request.get("content", {}).get("allow_stdin", True)


def explore(
    model: FittedModel,
    X: TableOrDataset,
    y: ColumnLike | None = None,
    *,
    private: bool = True,
    dots: int | None = None,
    rounds: int | Iterable[int] | None = None,
    nodes: int | None = None,
    points: int | None = None,
    overlays: int | None = None,
    features: ColumnKey | Iterable[ColumnKey] | None = None,
    output: int | None = None,
    sample_weight: ColumnLike | None = None,
    qid: ColumnLike | None = None,
    offset: ColumnLike | None = None,
    side: SideColumns | None = None,
    groups: ColumnLike | None = None,
    X_val: TableOrDataset | None = None,
    y_val: ColumnLike | None = None,
) -> Explorer:
    """Make a page on which to step through the rounds, and to question each node.

    In a notebook the page is live: it asks the kernel for any round, node or row, refits the model
    with a parameter changed, and lets you overrule a split. `model` itself is never changed.

    What is saved, in a file or in the notebook, needs no kernel. By default every figure in that
    page is of at least 5 rows (see docs/explorer.md), and it stays within about 3 MB. `private`,
    `rounds`, `nodes`, `points` and `overlays` are about that page alone.

    Parameters
    ----------
    model : fitted estimator
    X, y, sample_weight, qid, offset, side, groups
        What `fit` was given. Other data is refused.
    private : bool, default True
        Draw the rows as cells with their means, and fold each split that sets fewer than 5 rows
        apart. False is for public data: it adds every split and candidate, and dots for single
        rows, with their labels, values and paths.
    dots : int, optional
        How many rows are drawn: by default 2,000 on a live page, and 400 with `private=False`.
    rounds : int or list of int, optional
        How many rounds have candidates, or which. The others can still be scrubbed.
    nodes : int, optional
        How many of the first nodes of those rounds' trees have their candidates.
    points : int, optional
        About how many thresholds a gain curve has. A node's leading features get eight times as
        many. By default 24; with `private=False`, all of them if the table is small enough.
    overlays : int, optional
        On how many of a node's best features the other split methods' candidates are drawn.
    features : one or two columns, optional
        Those to draw the fit on. By default all of up to two, or else the one of the most gain.
    output : int, optional
        The place of the class, target or quantile to follow. With objective="normal", 1 is σ.
    X_val, y_val : optional
        New rows, on which the loss is drawn and each change is judged. A `Dataset` brings their
        weights, offsets or queries. Without them, a change is judged by cross-validation.

    Returns
    -------
    Explorer
    """
    given = Given(X, y, sample_weight, qid, offset, side, groups)
    validation = name_eval_sets(None, False, Given(X_val, y_val)).get("valid")
    options = Options(
        private=private,
        dots=dots,
        rounds=rounds,
        nodes=nodes,
        points=points,
        overlays=overlays,
        features=features,
        output=output,
    )
    if _has_a_reader():
        from gbt.explorer.live.widget import LiveExplorer  # A script need not wait for IPython.

        return LiveExplorer(model, given, validation, options)
    shown, metric = shown_of(model, given, validation)
    return Explorer([shown], metric, copy_of(model), **options)
