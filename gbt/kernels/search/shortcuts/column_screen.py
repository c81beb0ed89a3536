"""A shortcut for histograms: find which of a node's columns can win, before any is scanned.

A scan decides something at every candidate, and on a small table the processor spends most of its
time on having guessed those decisions wrongly. The screen decides nothing. It goes through a column
twice. First it lists G_L and H_L after each bin that has rows:

    bins      | 2, 1 | 0, 0 | -3, 2 | 0, 0 | 4, 1 |
    G_L          2            -1             3
    H_L          1             3             4

Then it finds the highest children's score in that list (see `bounds`), for which one vector
instruction handles several candidates. The column of the highest score is scanned first. Its best
split then beats the scores of nearly all the other columns, so those need no scan.
"""

import numpy as np

from gbt.kernels.records import Feature, G, H, Rules
from gbt.kernels.runtime.arrays import signed, u
from gbt.kernels.runtime.intrinsics import bits_float, float_bits
from gbt.kernels.runtime.jit import inline, loop
from gbt.kernels.search.scan import is_too_light
from gbt.kernels.search.shortcuts.bounds import children_score
from gbt.kernels.search.shortcuts.scratch import Screen
from gbt.kernels.search.shortcuts.switches import COLUMN_SCREEN
from gbt.kernels.types import Bools, Ints, Records


@inline
def suits_screen(rules: Rules) -> bool:
    """Whether the gain is that of equation 7, and only the best split is wanted."""
    return rules.shortcuts & COLUMN_SCREEN != 0 and rules.ceiling > 0 and not rules.criterion


@loop
def screen_columns(
    all_features: Records,
    features: Ints,
    is_drawn: Bools,
    hist: Ints,
    total: Ints,
    rules: Rules,
    screen: Screen,
    task: int,
) -> int:
    """Fill the task's part of the screen, and return the place in `features` of the leader."""
    leader = 0
    leading_score = 0.0
    for j in range(len(features)):
        feature = all_features[features[j]]
        screen.scores[task, j] = np.inf
        # Categories are not in order yet, and an implied bin is not filled yet.
        if not is_drawn[features[j]] or feature.categorical or feature.implied >= 0:
            continue
        score, count = _screen_column(feature, hist, total, rules, screen.left_sums[task])
        screen.scores[task, j] = score
        screen.n_candidates[task, j] = count
        if score > leading_score:
            leader = j
            leading_score = score
    return leader


@inline
def _screen_column(
    feature: Feature, hist: Ints, total: Ints, rules: Rules, left_sums: Ints
) -> tuple[float, int]:
    """A column's highest children's score, and how many candidates it has."""
    g_lefts = left_sums[G]
    h_lefts = left_sums[H]
    cells = hist[feature.first :]
    g = 0
    h = 0
    n_filled = 0
    for b in range(feature.size):
        g += cells[u(b), G]
        h += cells[u(b), H]
        g_lefts[u(n_filled)] = g
        h_lefts[u(n_filled)] = h
        n_filled += cells[u(b), H] != 0  # After an empty bin, the same place is written again.

    total_g = total[G]
    total_h = total[H]
    highest = 0
    n_candidates = 0
    for missing_left in range(1 + (h < total_h)):  # The missing values have what the bins lack.
        missing_g = (total_g - g) * missing_left
        missing_h = (total_h - h) * missing_left
        count = max(n_filled - signed(h + missing_h == total_h), 0)  # Some row must go right.
        n_candidates += count
        for k in range(count):
            g_left = g_lefts[u(k)] + missing_g
            h_left = h_lefts[u(k)] + missing_h
            score = children_score(g_left, h_left, total_g, total_h, rules)
            is_light = is_too_light(h_left * rules.h_unit, (total_h - h_left) * rules.h_unit, rules)
            # Compared as bits, a NaN is the highest score of all, so the scan will report it.
            highest = max(highest, 0 if is_light else float_bits(abs(score)))
    return bits_float(highest), n_candidates
