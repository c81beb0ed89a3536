"""Try the formulas of `gain.py` on made-up candidates, for `gbt.growth.edits`.

Candidate i has the rules `all_rules[i]`, the node `nodes[i]`, and the sums `lefts[i]` out of
`totals[i]`. These functions are only ever interpreted, so they cost no time to compile.
"""

from gbt.kernels.records import G, H, Node, Rules
from gbt.kernels.runtime.jit import inline
from gbt.kernels.search.gain import leaf_weight, split_gain
from gbt.kernels.search.shortcuts.bounds import children_score, may_reach, score_to_beat
from gbt.kernels.search.vector import gain_of_one_score, vector_values
from gbt.kernels.types import Ints, Records


@inline
def _weight_and_gain(rules: Rules, node: Node, left: Ints, total: Ints) -> tuple[float, float]:
    """The parent's weight and the candidate's gain, as the scan would find them."""
    g_left = left[G] * rules.g_unit
    h_left = left[H] * rules.h_unit
    g_right = (total[G] - left[G]) * rules.g_unit
    h_right = (total[H] - left[H]) * rules.h_unit
    w_left = leaf_weight(g_left, h_left, rules, node)
    w_right = leaf_weight(g_right, h_right, rules, node)
    weight = leaf_weight(total[G] * rules.g_unit, total[H] * rules.h_unit, rules, node)
    return weight, split_gain(g_left, h_left, w_left, g_right, h_right, w_right, weight, rules)


def gains_obey_bound(all_rules: Records, nodes: Records, lefts: Ints, totals: Ints) -> bool:
    """Whether the bound lets each candidate through when the gain to beat is its own."""
    for i in range(len(nodes)):
        rules = all_rules[i]
        left = lefts[i]
        total = totals[i]
        weight, gain = _weight_and_gain(rules, nodes[i], left, total)
        to_beat = score_to_beat(gain, total, weight, rules)
        if not may_reach(to_beat, left[G], left[H], left[H], total[G], total[H], rules):
            return False
    return True


def vector_form_agrees(all_rules: Records, nodes: Records, lefts: Ints, totals: Ints) -> bool:
    """Whether `vector.py` gives each candidate the weight and the gain that `gain.py` does."""
    for i in range(len(nodes)):
        rules = all_rules[i]
        left = lefts[i]
        total = totals[i]
        weight, gain = _weight_and_gain(rules, nodes[i], left, total)

        g = total[G] * rules.g_unit
        h = total[H] * rules.h_unit
        g_left = left[G] * rules.g_unit
        h_left = left[H] * rules.h_unit
        vector_weight = vector_values(g, h, rules.reg_lambda, rules.reg_alpha, 1.0)
        vector_gain = gain_of_one_score(
            g_left, h_left, g - g_left, h - h_left, rules.reg_lambda, rules.reg_alpha
        )

        gain_tolerance = 1e-6 * children_score(left[G], left[H], total[G], total[H], rules)
        weights_agree = abs(vector_weight - weight) <= 1e-9 * abs(weight)
        if not (weights_agree and abs(vector_gain - gain) <= gain_tolerance):
            return False
    return True
