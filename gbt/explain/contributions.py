"""SHAP values: each feature's share of a row's raw score, or of its probability.

`tree_shap` has the trees' part. This file adds what lies outside the trees: the first score, an
offset, a linear model and the link. The result has the layout

    contributions[row, output] = | feature 0 | feature 1 | ... | the expected score |

and each such line sums to the row's raw score. By the cover, a cross's value is shared among its
columns. Against a background, `mixtures` explains a model that has crosses.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import exprel, log_softmax

from gbt.boosters.progress import progress_bar
from gbt.core.limits import MAX_INTERACTIONS
from gbt.data.columns import NUMBER
from gbt.data.crosses import to_inputs
from gbt.data.table import dense_rows, take_rows
from gbt.explain.mixtures import Mixtures
from gbt.explain.tree_shap import TreeShap
from gbt.kernels.records import Table
from gbt.kernels.score.shortcuts.forest import TILE
from gbt.kernels.types import Floats, Ints
from gbt.model.ensemble import (
    FLOOR,
    MEDIAN,
    SCALE,
    Ensemble,
    calibrated,
    check_linear_input,
    check_offset,
    share_logits,
)
from gbt.objectives.links import LINKS, log_odds_factor

if TYPE_CHECKING:
    import shap

WEIGHTS_AT_ONCE = 2**19  # Rows are explained against a background in blocks that have so many.


def _require_sum(ensemble: Ensemble) -> None:
    if ensemble.combine == MEDIAN:
        raise ValueError(
            "AdaBoost.R2 predicts a median, not a sum of trees, so TreeSHAP does not apply"
        )


def _slopes(ensemble: Ensemble, table: Table) -> Floats:
    """[output, feature] of a model that has no trees, with any calibration."""
    coefficients = ensemble.linear
    if coefficients is None:
        return np.zeros((len(ensemble.base), len(table.absent)))
    check_linear_input(table, ensemble.schema)
    scales = 1.0 if ensemble.calibration is None else ensemble.calibration[SCALE, :, None]
    return scales * coefficients[:, :-1]


def _all_rows(table: Table) -> Floats:
    return dense_rows(table, np.arange(table.n_rows))


def _joined(values: Floats, expected: Floats) -> Floats:
    """`expected` is [output, row], or [output, 1] if it is the same for all the rows."""
    last_column = np.broadcast_to(expected.T, values.shape[:2])[:, :, None]
    return np.concatenate([values, last_column], axis=2)


def by_cover(ensemble: Ensemble, table: Table, offset: Floats | None, by_hessian: bool) -> Floats:
    """With `by_hessian`, expectations are taken as XGBoost takes them, and not over the rows."""
    _require_sum(ensemble)
    ensemble = ensemble.additive
    if ensemble.trees:
        trees = TreeShap(ensemble, by_hessian)
        values = trees.by_cover(table)
        expected = calibrated(ensemble.base[:, None], ensemble.calibration, None)
        expected = expected + trees.expected[:, None]
    else:
        # Feature j contributes βⱼ (xⱼ − its mean), and the expected score is that at the means.
        # XGBoost measures from a row of zeros. So must a model whose file holds no means.
        means = ensemble.extras.get("column_means")
        if by_hessian or means is None:
            means = np.zeros(len(table.absent))
        slopes = _slopes(ensemble, table)
        values = (_all_rows(table) - means)[:, None] * slopes
        expected = ensemble.raw(ensemble.schema.made_up(means[None]))

    if offset is not None:
        check_offset(offset, len(expected))
        expected = expected + offset
    return _joined(to_inputs(values, ensemble.schema.crosses, table), expected)


def interactions(ensemble: Ensemble, table: Table, by_hessian: bool) -> Floats:
    """[row, output, feature, feature]. A linear model has only the diagonal."""
    _require_sum(ensemble)
    size = table.n_rows * len(ensemble.base) * ensemble.schema.n_columns**2
    if size > MAX_INTERACTIONS:
        raise ValueError(
            f"the interactions of {table.n_rows:,} rows would be {size:,} numbers, and the limit "
            f"is {MAX_INTERACTIONS:,}: pass fewer rows at a time"
        )
    if not ensemble.trees:
        values = by_cover(ensemble, table, None, by_hessian)[:, :, :-1]
        return values[..., None] * np.eye(values.shape[2])
    pairs = TreeShap(ensemble.additive, by_hessian).interactions(table)
    crosses = ensemble.schema.crosses
    return to_inputs(to_inputs(pairs, crosses, table).swapaxes(2, 3), crosses, table)


def _secants(link: str, score: Floats, background_score: Floats) -> Floats:
    """[score, output, background row, row] what turns differences of scores into those of p.

    Both scores are [output, background row, row]. Let Lₖ be Δpₖ / Δ ln pₖ between the two rows. A
    softmax has Δ ln pₖ = Δsₖ − c with one c for all classes, and the Δpₖ sum to 0. It follows that
    Δpₖ = Lₖ (Δsₖ − Σₘ Lₘ Δsₘ / Σₘ Lₘ). For two classes that is shap's own factor, Δp / Δs.
    """
    factor = log_odds_factor(link, len(score))

    def of_softmax(first: Floats, second: Floats) -> Floats:
        logs = log_softmax(factor * first, axis=0), log_softmax(factor * second, axis=0)
        means = np.exp(np.maximum(*logs)) * exprel(-np.abs(logs[0] - logs[1]))
        identity = np.eye(len(means))[:, :, None, None]
        return factor * means * (identity - (means / means.sum(axis=0))[:, None])

    if link in ("softmax", "samme"):
        return of_softmax(score, background_score)
    secants = np.zeros((len(score), *background_score.shape))
    for k, pair in enumerate(zip(score, background_score)):  # Each score has a sigmoid of its own.
        secants[k, k] = of_softmax(*(np.array([np.zeros(s.shape), s]) for s in pair))[1, 1]
    return secants


def _secants_of_shares(calibration: Floats, shares: Floats, background_shares: Floats) -> Floats:
    """The same for a calibrated forest: a softmax's secants, times those of the logarithms."""
    logits = share_logits(shares, calibration), share_logits(background_shares, calibration)
    scale, floor = calibration[[SCALE, FLOOR], :, None, None]
    log_ratios = (logits[0] - logits[1]) / scale
    slopes = scale / ((np.maximum(background_shares, 0) + floor) * exprel(log_ratios))
    return _secants("softmax", *logits) * slopes[:, None]


def _explainer(
    ensemble: Ensemble, n_background: int
) -> Callable[[Table, Table, Floats | None, int], Floats]:
    """What explains some rows against a part of the background: see `Mixtures.against`."""
    trees = TreeShap(ensemble, by_hessian=False) if ensemble.trees else None
    if ensemble.schema.crosses:
        return Mixtures(ensemble, n_background).against

    def against(table: Table, background: Table, weights: Floats | None, first: int) -> Floats:
        if trees is not None:
            return trees.against(table, background, weights)
        slopes = _slopes(ensemble, table)
        differences = _all_rows(table) - _all_rows(background)[:, None]
        if weights is None:
            return differences.sum(axis=0)[:, None] * slopes
        return np.einsum("sobr,sf,brf->rof", weights, slopes, differences)

    return against


def against_background(
    ensemble: Ensemble,
    table: Table,
    offset: Floats | None,
    background: Table,
    as_probability: bool,
    verbose: bool | None,
) -> Floats:
    """The mean of the Shapley values against each background row, which takes the row's offset."""
    _require_sum(ensemble)
    if not background.n_rows:
        raise ValueError("background has no rows")
    if as_probability and ensemble.classes is None and ensemble.link != "sigmoid":
        raise ValueError("output='probability' is for a classifier")
    # A forest's shares are its probabilities already, unless it is calibrated.
    of_shares = ensemble.calibration if ensemble.link == "shares" else None
    is_rescaled = as_probability and (ensemble.link != "shares" or of_shares is not None)
    ensemble = ensemble.additive

    n_outputs = len(ensemble.base)
    against = _explainer(ensemble, background.n_rows)
    score = ensemble.raw(table, offset)
    offset = np.zeros(score.shape) if offset is None else offset
    background_score = ensemble.raw(background)
    values = np.zeros((table.n_rows, n_outputs, ensemble.schema.n_inputs))
    expected = np.zeros(score.shape)

    block_size = max(TILE, WEIGHTS_AT_ONCE // (TILE * n_outputs**2) // TILE * TILE)
    with progress_bar(table.n_rows, verbose, "row") as bar:
        for rows in _blocks(table.n_rows, block_size):
            for others in _blocks(background.n_rows, TILE):
                baselines = background_score[:, others, None] + offset[:, None, rows]
                weights = None
                if is_rescaled:
                    explained = np.broadcast_to(score[:, None, rows], baselines.shape)
                    if of_shares is None:
                        secants = _secants(ensemble.link, explained, baselines)
                        probabilities = LINKS[ensemble.link](baselines.reshape(n_outputs, -1))
                    else:
                        secants = _secants_of_shares(of_shares, explained, baselines)
                        probabilities = calibrated(baselines, of_shares, None)
                    weights = np.ascontiguousarray(secants)
                    baselines = probabilities[-n_outputs:].reshape(baselines.shape)
                values[rows] += against(
                    take_rows(table, rows), take_rows(background, others), weights, int(others[0])
                )
                expected[:, rows] += baselines.sum(axis=1)
            bar.update(len(rows))
    return _joined(values, expected) / background.n_rows


def _blocks(count: int, size: int) -> list[Ints]:
    return [np.arange(start, min(start + size, count)) for start in range(0, count, size)]


def as_explanation(ensemble: Ensemble, table: Table, contributions: Floats) -> "shap.Explanation":
    """The result of `model.contributions` for the shap package, which puts any outputs last."""
    import shap

    schema = ensemble.schema
    rows = _all_rows(table)[:, : schema.n_inputs]

    # shap colours its dots by `data`, and takes the labels of categories and dates from this.
    display_rows = None
    if set(schema.kinds) != {NUMBER}:
        display_rows = rows.astype(object)
        for feature, kind in enumerate(schema.kinds):
            if kind != NUMBER:
                texts = [schema.words(feature, value) for value in rows[:, feature]]
                display_rows[:, feature] = texts

    output_names = None
    if contributions.ndim == 3:
        names = ensemble.labels if ensemble.classes is None else ensemble.classes
        outputs = range(len(ensemble.base)) if names is None else names
        output_names = [str(output) for output in outputs]

    return shap.Explanation(
        np.moveaxis(contributions[..., :-1], -1, 1),
        base_values=contributions[..., -1],
        data=rows,
        display_data=display_rows,
        feature_names=[schema.title(feature) for feature in range(rows.shape[1])],
        output_names=output_names,
    )
