"""An imported model reads its input as the library that trained it does."""

from typing import Any

import numpy as np
import pandas as pd

from gbt.data import columns

NEAR_ZERO = float(np.float32(1e-35))  # LightGBM reads anything this small as 0


def read_categories(
    column: pd.Series, known: pd.Index, name: Any, origin: str, missing: float, as_codes: bool
) -> np.ndarray:
    """The codes that the peer would see. With `as_codes` the column gives them, not its names."""
    is_category = isinstance(column.dtype, pd.CategoricalDtype)
    if as_codes and (is_category or columns.kind_of(column, name) == columns.NUMBER):
        given = column.cat.codes.where(column.notna()) if is_category else column
        given = given.to_numpy(float, na_value=np.nan)
        absent = np.isnan(given) | ((given == missing) & (origin == "xgboost"))
        codes = np.trunc(given) if origin == "lightgbm" else np.floor(given)
        codes[absent | (codes < 0) | (codes >= len(known))] = np.nan
    else:
        codes, absent = columns.read_codes(column, known, name), column.isna().to_numpy()
        if origin == "xgboost":
            if (np.isnan(codes) & ~absent).any() and not "".join(map(str, known)).isascii():
                raise ValueError(lost_names(name))
            absent = absent | (codes == missing)
    if origin == "xgboost":  # it tells an unseen category from a missing one
        codes = np.where(absent, np.nan, np.where(np.isnan(codes), len(known), codes))
    return codes


def lost_names(name: Any) -> str:
    return (
        f"XGBoost garbles category names that are not ASCII, as in column {name!r}: give gbt an "
        "array of codes (.cat.codes), or train on ASCII names"
    )


def check_numbers(column: pd.Series, name: Any, origin: str) -> None:
    if isinstance(column.dtype, pd.CategoricalDtype):
        raise ValueError(
            f"column {name!r} is categorical, but the {origin} model splits it as a number, so "
            "its categories cannot be matched: pass an array with .cat.codes in their place"
        )
