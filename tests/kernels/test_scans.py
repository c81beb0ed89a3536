"""The screens are only shortcuts: with them, the scan chooses what it does by itself."""

import pytest

from gbt.boosters import config
from tests.combinations import fitted_draws
from tests.tables import assert_same_model


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("first", range(1000, 1156, 26))
def test_both_scans_grow_the_same_trees(first, monkeypatch):
    compared = 0
    for _, screened, given in fitted_draws(range(first, first + 26)):
        with monkeypatch.context() as patch:
            patch.setattr(config.Settings, "uses_bounds", False)
            plain = screened._unfitted().fit(**given)
        if screened.trees_:
            assert_same_model(plain, screened)
            compared += 1
    assert compared > 18
