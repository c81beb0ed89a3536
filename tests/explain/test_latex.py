"""Explanations as LaTeX, and the books' numbers beside gbt's."""

import numpy as np
import pandas as pd
import pytest

import gbt
from tests.latex import compiled
from tests.tables import classes, numbers

SIX = np.arange(6.0)[:, None]
LABELS = np.array([1, 1, 1, -1, -1, 1])
NAMES = [r"\input{x} 5% #1 $a$ & b", "[*]~^_<|>--\"`'", "größe é\n\n年龄\x00😀"]


def test_the_books_gain_is_per_row():
    text = str(gbt.DecisionTreeClassifier().fit(SIX, LABELS).explain_split(SIX, LABELS))
    assert "= 1.3333" in text and "per row, without W and γ: 0.22222" in text
    X, y = gbt.datasets.five_people()
    text = str(gbt.DecisionTreeRegressor().fit(X, y).explain_split(X, y))
    assert "= 33.75" in text and "per row, without ½ W and γ: 13.5" in text


def test_the_books_alpha_is_half_and_only_for_two_classes():
    text = str(gbt.AdaBoostClassifier(n_estimators=2).fit(SIX, LABELS).explain_round(SIX, LABELS))
    assert f"half of this, {np.log(5) / 2:.5g}; then wrong rows × {np.sqrt(5):.5g}" in text
    three = [0, 0, 1, 1, 2, 2]
    model = gbt.AdaBoostClassifier(n_estimators=2).fit(SIX, three)
    assert "half" not in str(model.explain_round(SIX, three))


def test_a_derivation_has_its_symbols_as_formulas():
    X, y = gbt.datasets.five_people()
    latex = gbt.BoostingRegressor(n_estimators=1).fit(X, y).explain_split(X, y).to_latex()
    assert latex.isascii() and r"G\(^2\) / (H + \(\lambda\))" in latex


@pytest.mark.slow
def test_explanations_compile_and_names_stay_text(tmp_path):
    X, y = numbers(90, 3, 0, 0.1)
    labels = np.array(NAMES)[classes(y, 3)]
    X = pd.DataFrame(X, columns=NAMES)
    kinds = pd.DataFrame({"kind": pd.Categorical(labels)})
    fits = [
        (gbt.BoostingRegressor(n_estimators=1, reg_alpha=0.1), X, y),
        (gbt.BoostingRegressor(n_estimators=1), kinds, y),
        (gbt.BoostingClassifier(n_estimators=1), X, labels),
        (gbt.DecisionTreeClassifier(criterion="gain_ratio"), X, labels),
        (gbt.DecisionTreeRegressor(max_depth=1), X, y),
        (gbt.AdaBoostClassifier(n_estimators=1), X, y > 0),
    ]
    parts = []
    for model, table, target in fits:
        model.fit(table, target)
        leaf = len(model.trees_[0].nodes) - 1
        parts += [model.explain_split(table, target, node=node).to_latex() for node in (0, leaf)]
        parts.append(model.explain_round(table, target).to_latex())
    text = compiled("".join(parts), tmp_path)
    assert NAMES[0] in text and "[U+5E74][U+9F84]" in text
    assert f"gain {fits[0][0].trees_[0].nodes['gain'][0]:.5g}" in text
