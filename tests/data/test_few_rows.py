"""A frame of few rows is read cell by cell, to the same floats and the same errors."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from gbt.data import few_rows
from gbt.data.schema import Schema
from gbt.data.table import dense_rows

COLUMNS = {
    "floats": pd.Series([0.1, np.nan, -np.inf]),
    "single": pd.Series([0.1, 2, 3], dtype="float32"),
    "whole": pd.Series([1, 2**53 + 1, 0]),
    "flags": pd.Series([True, False, True]),
    "nullable": pd.Series([1, None, 2], dtype="Int64"),
    "nullable flags": pd.Series([True, None, False], dtype="boolean"),
    "decimal": pd.Series([Decimal("0.1"), None, Decimal(2)]),
    "text": pd.Series(["a", None, "b"]),
    "strings": pd.Series(["b", None, "1"], dtype="string"),
    "category": pd.Series(pd.Categorical(["c", "a", None], ["z", "c", "a"])),
    "numbered": pd.Series(pd.Categorical([1, 0, 2])),
    "numbered with a gap": pd.Series(pd.Categorical([1, None, 2])),
    "flags as categories": pd.Series(pd.Categorical([True, False, True])),
    "dates": pd.Series(pd.to_datetime(["2020-01-01", None, "2021-05-06"]).as_unit("ns")),
    "durations": pd.Series(pd.to_timedelta([1, 2, None], "h").as_unit("ns")),
    "empty": pd.Series([None] * 3),
}


def outcome(schema, X):
    try:
        return repr(dense_rows(schema.read(X, "model"), np.arange(len(X))).tolist())
    except (ValueError, TypeError) as error:
        return str(error)


@pytest.mark.parametrize("trained", COLUMNS)
def test_any_column_in_place_of_any_other(trained, monkeypatch):
    for beside in {}, {"other": COLUMNS["whole"]}, {"other": COLUMNS["category"]}:
        schema = Schema.infer(pd.DataFrame({"x": COLUMNS[trained], **beside}), np.nan)
        for given in COLUMNS.values():
            whole = pd.DataFrame({"x": given, **beside})
            for X in whole, whole[:1]:
                with monkeypatch.context() as patch:
                    patch.setattr(few_rows, "FEW_ROWS", 0)
                    expected = outcome(schema, X)
                assert outcome(schema, X) == expected
