"""The bounded scan is only a shortcut: it chooses what the plain scan chooses."""

import pytest

from gbt.boosters import config
from tests.combinations import fitted_draws
from tests.tables import assert_same_model


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("first", range(1000, 1156, 26))
def test_both_scans_grow_the_same_trees(first, monkeypatch):
    compared = 0
    for _, bounded, given in fitted_draws(range(first, first + 26)):
        with monkeypatch.context() as patch:
            patch.setattr(config.Settings, "uses_bounds", False)
            plain = bounded._unfitted().fit(**given)
        if bounded.trees_:
            assert_same_model(plain, bounded)
            compared += 1
    assert compared > 18
