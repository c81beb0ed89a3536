"""The pruned scan is only a shortcut: it chooses what the plain scan chooses."""

import warnings

import pytest

from gbt.boosters import config
from tests.combinations import draw
from tests.tables import assert_same_model


@pytest.mark.parametrize("seed", range(1000, 1135))
def test_both_scans_grow_the_same_trees(seed, monkeypatch):
    model, given = draw(seed)
    warnings.simplefilter("ignore")
    try:
        pruned = model._unfitted().fit(**given)
    except ValueError:
        pytest.skip("this combination is refused")
    monkeypatch.setattr(config.Settings, "pruned", False)
    assert_same_model(model.fit(**given), pruned)
