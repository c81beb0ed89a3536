"""One feature's candidates in one node, and the choice of those that a page keeps."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gbt.core.cached import cached_property
from gbt.explorer.guards import CutGuard
from gbt.explorer.privacy import FEWEST_ROWS
from gbt.explorer.row_sets import NodeGuard
from gbt.kernels.records import VALID
from gbt.kernels.types import Bools, Floats, Ints, Records


@dataclass
class Offer:
    """One split method's candidates on one feature of one node."""

    trace: Records  # These are CANDIDATE records.
    thresholds: Floats
    is_chosen: Bools
    n_present: int
    n_missing: int

    @cached_property
    def cuts(self) -> Ints:
        """Count, for each candidate, the rows that go left and have a value."""
        missing_left = self.n_missing * (self.trace["missing_left"] == 1)
        return (self.trace["count"].astype(np.int64) - missing_left).clip(0, self.n_present)

    @cached_property
    def best_cut(self) -> int:
        """Find the cut of the most gain, among those that no rule bars."""
        gains = np.where(self.trace["verdict"] == VALID, self.trace["gain"], -np.inf)
        return int(self.cuts[gains.argmax()])

    def category_order(self, sizes: Ints) -> Ints:
        """List the node's categories in the order of the scan. The last may have no candidate."""
        scanned = self.trace["cut"][np.argsort(self.cuts, kind="stable")]
        return pd.unique(np.concatenate([scanned, np.flatnonzero(sizes)])).astype(np.int64)


def _thinned(cuts: Ints, points: int | None) -> list[int]:
    """Choose about so many of the cuts, evenly. None chooses them all."""
    ascending = np.sort(cuts)
    distinct = ascending[np.diff(ascending, prepend=-1) > 0]
    if points is not None and len(distinct) > points:
        distinct = distinct[np.linspace(0, len(distinct) - 1, points).round().astype(int)]
    return distinct.tolist()


def keep_some(offers: list[Offer], points: int | None) -> list[Bools]:
    """For a public page, keep each method's best cut, the model's, and an even spread."""
    kept = []
    for offer in offers:
        wanted = [offer.best_cut, *offer.cuts[offer.is_chosen], *_thinned(offer.cuts, points)]
        kept.append(np.isin(offer.cuts, wanted))
    return kept


def keep_spaced(offers: list[Offer], points: int | None, guard: CutGuard) -> list[Bools]:
    """For a private page, keep what the guard admits. The first offer is the trained method's.

    The guard is asked about each method's best cut first, and then about the others, from the
    method that has the fewest.
    """
    trained = offers[0]
    wanted = [offer.best_cut for offer in offers]
    for offer in sorted(offers, key=lambda offer: len(offer.cuts)):
        wanted += _thinned(offer.cuts[guard.allowed[offer.cuts]], points)
    is_kept = np.zeros(trained.n_present + 1, bool)
    for cut in dict.fromkeys(wanted):
        is_kept[cut] = 0 < cut < trained.n_present and guard.admit(cut)

    # The last cut parts the rows that have a value from those that have none.
    hides_missing = guard.hides_missing
    is_kept[trained.n_present] = not hides_missing and trained.n_present >= FEWEST_ROWS
    # Where the missing rows are too few to be shown on both sides, they stay on the model's.
    hidden_side = 1 - int(trained.trace["missing_left"][trained.is_chosen].max(initial=0))
    kept = []
    for offer in offers:
        is_hidden = hides_missing & (offer.trace["missing_left"] == hidden_side)
        kept.append((is_kept[offer.cuts] & ~is_hidden) | offer.is_chosen)
    return kept


def drop_revealing(
    offer: Offer, is_kept: Bools, values: Floats, ascending: Floats, guard: NodeGuard
) -> None:
    """Take out of `is_kept` the candidates that reveal a few rows together with other sums.

    `values` has one for each of the node's rows, and `ascending` is those that are present,
    sorted. A category's value is its place in the order of the scan.
    """
    places = np.flatnonzero(is_kept)
    # The first to ask are the likeliest to stay. So the model's split and the best come first, and
    # then the others by steps of the golden ratio, which scatter them over the whole curve.
    scattered = np.arange(len(places)) * 0.618 % 1
    is_other = offer.cuts[places] != offer.best_cut
    places = places[np.lexsort([scattered, is_other, ~offer.is_chosen[places]])]

    candidates = offer.trace[places]
    cuts = offer.cuts[places]
    sampled = values[guard.places]
    last_values = np.full(len(cuts), np.nan)  # No value is at most NaN.
    last_values[cuts > 0] = ascending[cuts[cuts > 0] - 1]
    goes_left = sampled <= last_values[:, None]
    goes_left |= np.isnan(sampled) & (candidates["missing_left"] == 1)[:, None]
    feature = int(offer.trace["feature"][0])
    is_kept[places] = guard.admit(feature, goes_left, candidates["count"], offer.is_chosen[places])
