"""How input is read by gbt, and by each peer: an imported model reads as its library does."""

from typing import Any

import numpy as np
import pandas as pd

from gbt.data import columns

NEAR_ZERO = float(np.float32(1e-35))  # LightGBM reads anything this small as 0


class Dialect:
    unstored = 0.0  # what a sparse matrix holds where it has no entry

    def names(self, given: list[Any]) -> list[Any]:
        return given

    def mark_missing(self, values: np.ndarray, missing: float) -> np.ndarray:
        return np.where(values == missing, np.nan, values) if missing == missing else values

    def codes(
        self, column: pd.Series, known: pd.Index, name: Any, missing: float, as_codes: bool
    ) -> np.ndarray:
        """With `as_codes` a peer takes the column to hold codes, and not names."""
        return columns.read_codes(column, known, name)

    def check_numbers(self, column: pd.Series, name: Any) -> None:
        """Raise if the column cannot be read where the model has numbers."""


class Peer(Dialect):
    def check_numbers(self, column: pd.Series, name: Any) -> None:
        if isinstance(column.dtype, pd.CategoricalDtype):
            raise ValueError(
                f"column {name!r} is categorical, but the {type(self).__name__} model splits it "
                "as a number, so its categories cannot be matched: pass an array with .cat.codes "
                "in their place"
            )

    def given_codes(self, column: pd.Series, name: Any) -> np.ndarray | None:
        if isinstance(column.dtype, pd.CategoricalDtype):
            column = column.cat.codes.where(column.notna())
        is_number = columns.kind_of(column, name) == columns.NUMBER
        return column.to_numpy(float, na_value=np.nan) if is_number else None


class LightGBM(Peer):
    def names(self, given: list[Any]) -> list[Any]:
        return [str(name).replace(" ", "_") for name in given]

    def mark_missing(self, values: np.ndarray, missing: float) -> np.ndarray:
        if missing == 0:
            return np.where(np.abs(values) <= NEAR_ZERO, np.nan, values)
        return super().mark_missing(values, missing)

    def codes(
        self, column: pd.Series, known: pd.Index, name: Any, missing: float, as_codes: bool
    ) -> np.ndarray:
        if not as_codes or (given := self.given_codes(column, name)) is None:
            return columns.read_codes(column, known, name)
        return np.where((given > -1) & (given < len(known)), np.trunc(given), np.nan)


class XGBoost(Peer):
    unstored = np.nan

    def names(self, given: list[Any]) -> list[Any]:
        return list(map(str, given))

    def mark_missing(self, values: np.ndarray, missing: float) -> np.ndarray:
        with np.errstate(over="ignore"):
            return super().mark_missing(values, missing).astype(np.float32, copy=False)

    def codes(
        self, column: pd.Series, known: pd.Index, name: Any, missing: float, as_codes: bool
    ) -> np.ndarray:
        """It tells an unseen category, which gets one more code, from a missing one."""
        if as_codes and (codes := self.given_codes(column, name)) is not None:
            absent = np.isnan(codes)
        else:
            codes, absent = columns.read_codes(column, known, name), column.isna().to_numpy()
            if (np.isnan(codes) & ~absent).any() and not "".join(map(str, known)).isascii():
                raise ValueError(lost_names(name))
        seen = np.where((codes >= 0) & (codes < len(known)), np.floor(codes), len(known))
        return np.where(absent | (codes == missing), np.nan, seen)


def lost_names(name: Any) -> str:
    return (
        f"XGBoost garbles category names that are not ASCII, as in column {name!r}: give gbt an "
        "array of codes (.cat.codes), or train on ASCII names"
    )


DIALECTS = {"gbt": Dialect(), "lightgbm": LightGBM(), "xgboost": XGBoost()}
