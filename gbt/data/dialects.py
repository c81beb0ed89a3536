"""How input is read by gbt, and by each peer: an imported model reads as its library does."""

import numpy as np
import pandas as pd

from gbt.data import columns
from gbt.data.types import ColumnKey
from gbt.kernels.types import Floats

NEAR_ZERO = float(np.float32(1e-35))  # LightGBM reads anything this small as 0


class Dialect:
    """gbt's own way of reading a table."""

    unstored = 0.0  # what a sparse matrix holds where it has no entry

    def names(self, given: pd.Index) -> list[ColumnKey]:
        """The columns' names, as the model has them."""
        return given.tolist()

    def array(self, given: np.ndarray) -> np.ndarray:
        """An array of numbers, at the precision in which the model takes it."""
        return given

    def mark_missing(self, values: np.ndarray, missing: float) -> np.ndarray:
        """The values, with NaN for each that the model takes to be missing."""
        return values if np.isnan(missing) else np.where(values == missing, np.nan, values)

    def codes(
        self,
        column: pd.Series,
        known: pd.Index,
        name: ColumnKey,
        missing: float,
        as_codes: bool,
        is_coded: bool = False,
    ) -> Floats:
        """Each value's place among the `known` categories.

        With `as_codes` a peer takes the column to hold its codes, and not names. A code is a
        place, unless the peer had no names (`is_coded`): then `known` lists the codes themselves.
        """
        return columns.read_codes(column, known, name)

    def check_numbers(self, column: pd.Series, name: ColumnKey) -> None:
        """Raise if the column cannot be read where the model has numbers."""


class Peer(Dialect):
    """What LightGBM and XGBoost have in common."""

    def check_numbers(self, column: pd.Series, name: ColumnKey) -> None:
        if isinstance(column.dtype, pd.CategoricalDtype):
            raise ValueError(
                f"column {name!r} is categorical, but the {type(self).__name__} model splits it "
                "as a number, so its categories cannot be matched: pass an array with .cat.codes "
                "in their place"
            )

    def given_codes(self, column: pd.Series, name: ColumnKey) -> Floats | None:
        """The column as codes, or None if it holds text."""
        if isinstance(column.dtype, pd.CategoricalDtype):
            column = column.cat.codes.where(column.notna())
        is_number = columns.kind_of(column, name) == columns.NUMBER
        return column.to_numpy(float, na_value=np.nan) if is_number else None


class LightGBM(Peer):
    def names(self, given: pd.Index) -> list[ColumnKey]:
        return [str(name).replace(" ", "_") for name in given]

    def array(self, given: np.ndarray) -> np.ndarray:
        """It rounds an array of integers to float32, though not a DataFrame of them."""
        return given if given.dtype == np.float64 else given.astype(np.float32, copy=False)

    def mark_missing(self, values: np.ndarray, missing: float) -> np.ndarray:
        if missing == 0:
            return np.where(np.abs(values) <= NEAR_ZERO, np.nan, values)
        return super().mark_missing(values, missing)

    def codes(
        self,
        column: pd.Series,
        known: pd.Index,
        name: ColumnKey,
        missing: float,
        as_codes: bool,
        is_coded: bool = False,
    ) -> Floats:
        given = self.given_codes(column, name) if as_codes else None
        if given is None:
            return columns.read_codes(column, known, name)
        return _places(np.trunc(given), known, is_coded)


class XGBoost(Peer):
    unstored = np.nan

    def names(self, given: pd.Index) -> list[ColumnKey]:
        if isinstance(given, pd.MultiIndex):
            return [" ".join(map(str, levels)) for levels in given]
        return list(map(str, given))

    def mark_missing(self, values: np.ndarray, missing: float) -> np.ndarray:
        with np.errstate(over="ignore"):
            return super().mark_missing(values, missing).astype(np.float32, copy=False)

    def codes(
        self,
        column: pd.Series,
        known: pd.Index,
        name: ColumnKey,
        missing: float,
        as_codes: bool,
        is_coded: bool = False,
    ) -> Floats:
        """It tells an unseen category, which gets one more code, from a missing one."""
        codes = self.given_codes(column, name) if as_codes else None
        if codes is not None:
            absent = np.isnan(codes)
            places = _places(np.floor(codes), known, is_coded)
        else:
            absent = column.isna().to_numpy()
            codes = places = columns.read_codes(column, known, name)
            is_unseen = np.isnan(codes) & ~absent
            if is_unseen.any() and not "".join(map(str, known)).isascii():
                raise ValueError(lost_names(name))
        places = np.where(np.isnan(places), len(known), places)
        return np.where(absent | (codes == missing), np.nan, places)


def _places(codes: Floats, known: pd.Index, is_coded: bool) -> Floats:
    """Each code's place among the known categories, or NaN if the model does not have it."""
    # Listed codes ascend from 0 or above, so the last one tells whether any is left out.
    is_every_code = not is_coded or not len(known) or known[-1] == len(known) - 1
    if is_every_code:
        return np.where((codes >= 0) & (codes < len(known)), codes, np.nan)
    places = known.astype(float).get_indexer(codes)
    return np.where(places < 0, np.nan, places)


def lost_names(name: ColumnKey) -> str:
    return (
        f"XGBoost garbles category names that are not ASCII, as in column {name!r}: give gbt an "
        "array of codes (.cat.codes), or train on ASCII names"
    )


DIALECTS = {"gbt": Dialect(), "lightgbm": LightGBM(), "xgboost": XGBoost()}
