"""Round a page's thresholds by the rule of `Tree.threshold_text`, and hide the rows' values."""

import math
from collections.abc import Callable

import numpy as np

from gbt.core.short_numbers import hair, number_text, shortest_between
from gbt.data.checked import Data
from gbt.data.columns import DATETIME, DURATION
from gbt.data.table import dense_columns
from gbt.explorer.privacy import FEWEST_ROWS
from gbt.kernels.types import Floats

DIGITS = np.arange(1, 12)  # Floats can round to so few digits without doubt.
EXACT_POWER = 22  # 10²² is the greatest power of ten that a float holds exactly.
TIME_UNITS = np.array([1, 60, 3600, 86_400])  # A second, a minute, an hour and a day.


def shortest_numbers(low: Floats, high: Floats, near: Floats) -> Floats:
    """Apply `shortest_between` to arrays, in which low ≤ near < high.

    A page has tens of thousands of thresholds, so this rounds each one down and up to every
    number of digits at once, as [threshold, digits]. What floats leave in doubt goes to
    `shortest_between`, which works in decimal.
    """
    lows, highs, nears = low[:, None], high[:, None], near[:, None]
    with np.errstate(all="ignore"):
        decimals = DIGITS - 1 - np.floor(np.log10(np.abs(nears)))
        multiplier = 10.0 ** decimals.clip(0)
        divisor = 10.0 ** (-decimals).clip(0)
        scaled = nears * multiplier / divisor
        rounded = np.stack([np.floor(scaled), np.ceil(scaled)]) * divisor / multiplier
        is_single = (lows.astype(np.float32) == lows) & (highs.astype(np.float32) == highs)
        as_read = np.where(is_single, rounded.astype(np.float32), rounded)
        fits = (lows <= rounded) & (rounded < highs) & (lows <= as_read) & (as_read < highs)
        reach = hair(lows, highs, nears)
        fits &= np.abs(rounded - nears) <= reach

        shortest = np.arange(len(near)), fits.any(axis=0).argmax(axis=1)
        down_fits, up_fits = fits[0][shortest], fits[1][shortest]
        fraction = scaled[shortest] % 1
        is_up = up_fits & (~down_fits | (fraction > 0.5))
        numbers = np.where(is_up, rounded[1][shortest], rounded[0][shortest])
        is_tie = down_fits & up_fits & (np.abs(fraction - 0.5) < 1e-3)
        is_exact = np.abs(decimals).max(axis=1) <= EXACT_POWER
        is_far_from_zero = np.abs(near) > reach[:, 0]
    is_sure = (down_fits | up_fits) & ~is_tie & is_exact & is_far_from_zero
    for k in np.flatnonzero(~is_sure):
        numbers[k] = shortest_between(float(low[k]), float(high[k]), float(near[k]))
    return numbers


class ShortThresholds:
    """Rounds one column's thresholds by a hair, and never past one of its training values."""

    def __init__(self, data: Data, feature: int, private: bool) -> None:
        self.schema = data.schema
        self.private = private
        self.feature = feature
        values = dense_columns(data.table, [feature])[data.rows, 0]
        self.values = np.concatenate([[-np.inf], np.sort(values[~np.isnan(values)]), [np.inf]])
        self.rounded: dict[float, float] = {}

    def _neighbours(self, thresholds: Floats) -> tuple[Floats, Floats]:
        """Find the training values on either side of each threshold."""
        above = np.searchsorted(self.values, thresholds, "right").clip(1, len(self.values) - 1)
        return self.values[above - 1], self.values[above]

    def _placed(self, thresholds: Floats) -> Floats:
        """On a private page, move each threshold to a round number near the middle of its gap.

        A threshold is one row's value, or halfway between two, and three such halves give all
        three values. It stays where it is only between values that enough rows share.
        """
        if not self.private:
            return thresholds
        low, high = self._neighbours(thresholds)
        ends = np.array([low, high])
        n_sharing = np.searchsorted(self.values, ends, "right") - np.searchsorted(self.values, ends)
        with np.errstate(all="ignore"):
            # Beyond the last finite value, the gap is taken to be about as wide as that is large.
            start = np.where(np.isinf(low), high - np.abs(high) - 1, low)
            stop = np.where(np.isinf(high), low + np.abs(low) + 1, high)
            half = stop / 2 - start / 2
            # The coarsest step of 1, 2 or 5 times a power of ten that stays in the middle half.
            reach = half * (1 + 1e-6)
            power = 10.0 ** np.floor(np.log10(reach))
            step = power * np.select([reach >= 5 * power, reach >= 2 * power], [5, 2], 1)
            if self.schema.kinds[self.feature] in (DATETIME, DURATION):
                units = TIME_UNITS[np.searchsorted(TIME_UNITS, half, "right") - 1]
                step = np.where(half >= 1, units, step)
            middles = np.round((start + half) / step) * step
        is_moved = np.isfinite(thresholds) & (n_sharing.min(axis=0) < FEWEST_ROWS)
        return np.where(is_moved & (low < middles) & (middles < high), middles, thresholds)

    def numbers(self, thresholds: Floats) -> list[float | None]:
        """Round each threshold. "Present against missing" has none, and gets None."""
        wanted = thresholds.tolist()
        new = np.array([at for at in set(wanted) - self.rounded.keys() if math.isfinite(at)])
        if len(new):
            placed = self._placed(new)
            numbers = shortest_numbers(*self._neighbours(placed), placed)
            self.rounded |= zip(new.tolist(), numbers.tolist())
        return list(map(self.rounded.get, wanted))

    def texts(self, thresholds: Floats) -> list[str]:
        """Write each threshold as a number, a date or a duration."""
        if self.schema.kinds[self.feature] not in (DATETIME, DURATION):
            return ["" if at is None else number_text(at) for at in self.numbers(thresholds)]
        thresholds = self._placed(thresholds)
        gaps = np.column_stack([thresholds, *self._neighbours(thresholds)]).tolist()
        return [
            self.schema.threshold_words(self.feature, *gap) if np.isfinite(gap[0]) else ""
            for gap in gaps
        ]


ThresholdsOf = Callable[[Data, int], ShortThresholds]  # This finds those of a table's column.
