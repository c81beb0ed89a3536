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
        self,
        column: pd.Series,
        known: pd.Index,
        name: Any,
        missing: float,
        as_codes: bool,
        is_coded: bool = False,
    ) -> np.ndarray:
        """Each value's place among the `known` categories.

        With `as_codes` a peer takes the column to hold its codes, and not names. A code is a
        place, unless the peer had no names (`is_coded`): then `known` lists the codes themselves.
        """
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
        self,
        column: pd.Series,
        known: pd.Index,
        name: Any,
        missing: float,
        as_codes: bool,
        is_coded: bool = False,
    ) -> np.ndarray:
        if not as_codes or (given := self.given_codes(column, name)) is None:
            return columns.read_codes(column, known, name)
        return _places(np.trunc(given), known, is_coded)


class XGBoost(Peer):
    unstored = np.nan

    def names(self, given: list[Any]) -> list[Any]:
        return list(map(str, given))

    def mark_missing(self, values: np.ndarray, missing: float) -> np.ndarray:
        with np.errstate(over="ignore"):
            return super().mark_missing(values, missing).astype(np.float32, copy=False)

    def codes(
        self,
        column: pd.Series,
        known: pd.Index,
        name: Any,
        missing: float,
        as_codes: bool,
        is_coded: bool = False,
    ) -> np.ndarray:
        """It tells an unseen category, which gets one more code, from a missing one."""
        if as_codes and (codes := self.given_codes(column, name)) is not None:
            absent = np.isnan(codes)
            places = _places(np.floor(codes), known, is_coded)
        else:
            absent = column.isna().to_numpy()
            codes = places = columns.read_codes(column, known, name)
            if (np.isnan(codes) & ~absent).any() and not "".join(map(str, known)).isascii():
                raise ValueError(lost_names(name))
        places = np.where(np.isnan(places), len(known), places)
        return np.where(absent | (codes == missing), np.nan, places)


def _places(codes: np.ndarray, known: pd.Index, is_coded: bool) -> np.ndarray:
    """NaN for a code that the model does not have. Listed codes ascend from 0 or above."""
    is_every_code = not is_coded or not len(known) or known[-1] == len(known) - 1
    if is_every_code:
        return np.where((codes >= 0) & (codes < len(known)), codes, np.nan)
    places = known.astype(float).get_indexer(codes)
    return np.where(places < 0, np.nan, places)


def lost_names(name: Any) -> str:
    return (
        f"XGBoost garbles category names that are not ASCII, as in column {name!r}: give gbt an "
        "array of codes (.cat.codes), or train on ASCII names"
    )


DIALECTS = {"gbt": Dialect(), "lightgbm": LightGBM(), "xgboost": XGBoost()}
