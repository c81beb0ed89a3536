"""Work out what the picture of a round shows. `gbt.plot.rounds` draws it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gbt.core.part import check_number
from gbt.data.dataset import Given
from gbt.data.table import take_rows
from gbt.data.targets import check_length, encode_labels, in_order_of, is_table
from gbt.kernels.runtime.threads import JobThreads
from gbt.kernels.types import Floats
from gbt.model.ensemble import MEDIAN, SUM, Ensemble, Stage
from gbt.model.few_trees import add_trees
from gbt.objectives.links import LINKS
from gbt.plot import views
from gbt.plot.dependence import read_output
from gbt.plot.style import some_rows

if TYPE_CHECKING:
    from gbt.estimators.fitted import FittedModel

MOST_DOTS = 2000


class Step(NamedTuple):
    """One round. Predictions are [output, place of the grid], and the rest is of one output."""

    round: int
    before: Floats | None  # A mean or a median of no trees has no value.
    after: Floats
    tree: Floats  # [output, place] what the round's trees say by themselves
    residuals: Floats  # [row] −g
    weights: Floats  # [row]


class Story(NamedTuple):
    """Some rounds of a model, and what their pictures have in common."""

    ensemble: Ensemble
    view: views.View
    y: Floats  # [row] a number, or the code of a class
    output: int
    output_name: str
    steps: list[Step]


def _targets(ensemble: Ensemble, given: Given, output: int, n_rows: int) -> Floats:
    y = given.opened().y
    if y is None:
        raise ValueError("y is needed: give the X and y that the model was fitted to")
    names = ensemble.labels if ensemble.classes is None else ensemble.classes
    values = np.asarray(y if names is None else in_order_of(y, names))
    check_length(values, "y", n_rows)
    if is_table(y):
        return (values[:, output] if ensemble.classes is None else values.argmax(1)).astype(float)
    if ensemble.classes is None:
        return values.ravel().astype(float)
    return encode_labels(values.ravel(), ensemble.classes)


def tell(model: FittedModel, given: Given, rounds: Sequence[int], output: int | None) -> Story:
    """Follow the model through its rounds, and keep what happened in some of them."""
    ensemble, table = model._fitted, model._table(given.X)
    if not ensemble.trees:
        raise ValueError("this model has no trees")
    for index in rounds:
        check_number("round", index, 0, ensemble.n_kept - 1, whole=True)
    output, output_name = read_output(ensemble, output)
    rows = some_rows(table.n_rows, MOST_DOTS)
    y = _targets(ensemble, given, output, table.n_rows)[rows]
    # Two classes share one score, which speaks for the second and against the first.
    n_scores = len(ensemble.base)
    sign = -1 if ensemble.classes is not None and n_scores == 1 and output == 0 else 1
    link = LINKS[ensemble.link]

    steps = {}
    with JobThreads(1, len(rows) * ensemble.n_kept).at_work():
        offset = None
        if ensemble.schema.n_inputs <= 2:
            view = views.on_columns(ensemble, table, rows)
        else:
            shown = take_rows(table, rows)
            view = views.lined_up(shown, np.lexsort([link(ensemble.raw(shown))[output], y]))
            offset = model._offset(given.X, None, table)
        stage = Stage(ensemble, view.table, None if offset is None else offset[:, rows])
        for index in sorted(set(rounds)):
            stage.extend(ensemble.kept[len(stage.rounds) : index])
            before = None
            if index > 0 or ensemble.combine == SUM:
                before = link(stage.final_score if index else stage.score).copy()
            added = ensemble.kept[index]
            stage.add(added)
            alone = np.zeros_like(stage.total)
            add_trees(view.table, added.trees, [sign] * len(added.trees), alone)
            steps[index] = before, link(stage.final_score).copy(), alone

    told = []
    for index in rounds:
        inputs = model.explain_round(given.X, given.y, index, given.sample_weight)
        g = inputs.g.reshape(table.n_rows, -1)[rows]
        residuals = -sign * g[:, min(output, g.shape[1] - 1)]
        # AdaBoost.R2 draws rows by their weights. The picture shows the weights, not the draw.
        weights = (
            inputs.table["weight"].to_numpy() if ensemble.combine == MEDIAN else inputs.weights
        )
        told.append(Step(index, *steps[index], residuals, weights[rows]))
    return Story(ensemble, view, y, output, output_name, told)
