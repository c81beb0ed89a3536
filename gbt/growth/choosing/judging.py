"""Judge a split that a chooser made, by the very function that judges the scan's candidates."""

from inspect import unwrap
from typing import NamedTuple

import numpy as np

from gbt.data.schema import Schema
from gbt.growth.choosing.questions import Question
from gbt.growth.splitter import Splitter
from gbt.kernels.records import FAULTY, FEW_ROWS, LIGHT, NOT_MONOTONE, H, ScanContext
from gbt.kernels.runtime.interpreter import Narrow, twin
from gbt.kernels.search.nodes import node_weight
from gbt.kernels.search.scan import judge
from gbt.kernels.types import Floats, Ints

# Why a split is impossible, by the scan's verdict. The braces name the tree's settings.
VERDICTS = {
    FEW_ROWS: "a side would have fewer rows than min_samples_leaf={0.min_samples_leaf}",
    LIGHT: "a side would have less H than min_child_weight={0.min_child_weight:g}",
    NOT_MONOTONE: "the weights of its two sides would break monotone_constraints",
    FAULTY: "its gain is not finite",
}


class Judged(NamedTuple):
    question: Question  # Its missing values have a direction by now.
    left_sums: Ints  # [lane]
    gain: float  # with γ taken off; -inf if the split is impossible
    objection: str  # why it is impossible, or else ""


def judge_question(
    splitter: Splitter, schema: Schema, node: int, rows: Ints, values: Floats, question: Question
) -> Judged:
    """`values` are those of the node's `rows`, in the question's feature."""
    stats = splitter.stats.take(rows, axis=0)
    objection = _objection_to_column(splitter, schema, node, question)

    def judged(settled: Question) -> Judged:
        left_sums = settled.goes_left(values) @ stats
        if objection:
            return Judged(settled, left_sums, -np.inf, objection)
        return Judged(settled, left_sums, *_gain(splitter, node, settled.feature, left_sums))

    if question.missing_left is not None:
        return judged(question)
    on_left = judged(question._replace(missing_left=True))
    if np.isnan(values).any():  # Algorithm 3 tries both sides, and a tie goes to the left.
        on_right = judged(question._replace(missing_left=False))
        return on_right if on_right.gain > on_left.gain else on_left
    left_h = on_left.left_sums[H]
    is_heavier = bool(left_h >= splitter.growth.sums[node, H] - left_h)
    return on_left._replace(question=question._replace(missing_left=is_heavier))


def _objection_to_column(splitter: Splitter, schema: Schema, node: int, question: Question) -> str:
    """What would forbid the question whatever the node's rows were."""
    feature = question.feature
    offered = splitter.problem.columns
    if offered is not None and not offered[feature]:
        return f"{schema.title(feature)!r} is not among the tree's columns"
    parent = int(splitter.growth.nodes["parent"][node])
    if not splitter.draws.allowed_below(splitter.growth, parent)[feature]:
        return f"interaction_constraints do not allow {schema.title(feature)!r} on this path"
    codes = question.left_codes
    is_ordered = splitter.search.features["monotone"][feature]
    if codes is not None and is_ordered and np.unique(codes).size <= np.max(codes, initial=-1):
        return "under monotone_constraints, the categories that go left must be the lowest ones"
    return ""


def _gain(splitter: Splitter, node: int, feature: int, left_sums: Ints) -> tuple[float, str]:
    """The gain and any objection. The kernels run as Python here, to the same bits."""
    total = splitter.growth.sums[node]
    if left_sums[H] in (0, total[H]):  # Every drawn row has some h.
        return -np.inf, f"no row would go {'right' if left_sums[H] else 'left'}"

    search = splitter.search
    rules = search.rules.view(Narrow)[0]
    bounds = splitter.growth.nodes.view(Narrow)[node]
    with np.errstate(all="ignore"):
        context = ScanContext(
            rules=rules,
            node=bounds,
            feature=search.features.view(Narrow)[feature],
            total=total,
            weight=twin(unwrap(node_weight))(total, rules, bounds),
            category_cost=0.0,
            noise_key=0,
            units=search.units,
            criterion_input=search.criterion_input[0],
        )
        gain, verdict = twin(unwrap(judge))(context, left_sums)
    if verdict in VERDICTS:
        return -np.inf, VERDICTS[verdict].format(splitter.settings)
    return float(gain - rules.gamma), "the criterion rules it out" if gain == -np.inf else ""
