"""Every choice combines with every other, or the pair is refused by name."""

import re

import numpy as np
import pytest

from tests.combinations import draw

REFUSALS = "cannot be combined with|holds out nothing"


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("first", range(0, 540, 45))
def test_drawn_parameters_fit_predict_and_replay(first):
    fitted = 0
    for seed in range(first, first + 45):
        model, given = draw(seed)
        try:
            model.fit(**given)
        except ValueError as error:
            assert re.search(REFUSALS, str(error)), (seed, model)
            continue
        fitted += 1
        assert np.isfinite(model.raw_score(given["X"])).all(), (seed, model)
        tree = model.trees_[-1]
        node = seed % len(tree.nodes)
        why = model.explain_split(tree=-1, node=node, **given)
        assert len(why.rows) == tree.nodes["n"][node], (seed, model)
        assert why.candidates["chosen"].sum() == (tree.nodes["left"][node] >= 0), (seed, model)
        if model.get_params().get("max_samples") is None and "Tree" in type(model).__name__:
            reached = model.apply(given["X"])[why.rows, 0]
            assert all(node in tree.path_to(leaf) for leaf in set(reached)), (seed, model)
    assert fitted > 25
