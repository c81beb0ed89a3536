"""Candidates that the user's code proposes."""

import inspect
from collections.abc import Hashable

import numpy as np
from numpy.typing import ArrayLike

from gbt.core.limits import MAX_BINS
from gbt.data.checked import Data
from gbt.data.edges import quantile_thresholds
from gbt.data.plugins import OF_A_ROUND, PlugIn
from gbt.growth.cutter import Columns, Cutter
from gbt.growth.methods.base import ForEachTree, SplitMethod
from gbt.growth.methods.hist import Hist
from gbt.growth.settings import Offers, Problem, Sample
from gbt.kernels.records import ROW
from gbt.kernels.types import Floats, Ints

FEW_VALUES = 256  # A `Proposer` sees all of so few values, even in a long column.
BY_VALUE = {"g_by_value": "g", "h_by_value": "h"}  # the sums that it may name, and their terms


class Proposer(SplitMethod):
    """Subclass this to choose the candidate thresholds yourself.

    Attributes
    ----------
    every_tree : bool
        False: `propose` is asked once, with the sample weights. True: it is asked again for
        each tree, with that tree's hessians.
    """

    every_tree = False

    def propose(self, values: Floats, weights: Floats, feature: Hashable) -> ArrayLike:
        """Return the thresholds of one numeric column, in any order.

        On long tables several threads call this at once, each for a column of its own. With
        `every_tree`, it may also name `g_by_value` and `h_by_value`: for each of `values`, the
        weighted sum of g or of h over the drawn rows that have it. With vector leaves they have a
        column for each score.

        Parameters
        ----------
        values : ndarray
            Its distinct values, ascending; those of a sample if there are over 100,000 rows.
        weights : ndarray
            Each value's share of the weight.
        feature : str or int
            The column's name, or else its position.
        """
        raise NotImplementedError(f"{type(self).__name__} must define propose()")

    def _columns(self, cutter: Cutter) -> Columns | ForEachTree:
        proposals = _Proposals(self, cutter)
        if not self.every_tree:
            return cutter.cut_once(
                FEW_VALUES, lambda values, weights, f: proposals.ask(values, weights, f, {})
            )
        # Make now what each tree's proposal will need, so that threads do not race to make it.
        _ = cutter.presorted, cutter.binner
        return proposals.for_tree

    @property
    def _needs_all_rows(self) -> str:
        return "a Proposer with every_tree" if self.every_tree else ""


class _Proposals:
    """Asks one proposer about the columns of one table."""

    def __init__(self, proposer: Proposer, cutter: Cutter) -> None:
        self.name = type(proposer).__name__
        self.cutter = cutter
        self.data = cutter.data
        self.propose = _as_plug_in(proposer, cutter.data)

    def for_tree(self, h: Ints, problem: Problem) -> Columns:
        total_h = int(h.sum())
        numeric = self.cutter.numeric
        return self.cutter.cut_at([self._for_feature(f, h, total_h, problem) for f in numeric])

    def _for_feature(self, f: int, h: Ints, total_h: int, problem: Problem) -> Floats:
        """Ask a `Proposer` about one feature, and work out any sums by value that it names."""
        values, weights = self.cutter.weighted_values(f, h, total_h)
        offers = {"g": problem.g, "h": problem.h, **problem.offers}
        for name in set(BY_VALUE).intersection(self.propose.gbt_arguments):
            by_row = np.atleast_2d(offers[BY_VALUE[name]])
            offers[name] = self._sums_by_value(f, values, by_row, problem.sample)
        return self.ask(values, weights, f, offers)

    def _sums_by_value(self, f: int, values: Floats, by_row: Floats, sample: Sample) -> Floats:
        """[score, value] the weighted sum over the drawn rows that have each of `values`."""
        layout, entries, starts, _ = self.cutter.presorted
        feature = layout.features[f]
        column = entries[starts[f] : starts[f + 1]]
        bins = (column >> 32) - feature["first"]
        wanted_bins = np.searchsorted(layout.values_of(f), values)

        sums = np.empty((len(by_row), len(values)))
        for of_score, terms in zip(sums, by_row):
            if len(sample.weights):
                terms = np.where(sample.weights > 0, terms * sample.weights, 0.0)
            by_bin = np.bincount(bins, terms[column & ROW], feature["size"] + 1).astype(float)
            if feature["implied"] >= 0:  # The rows of a sparse column's absent value have no entry.
                by_bin[feature["implied"]] += terms.sum() - by_bin.sum()
            of_score[:] = by_bin[wanted_bins]
        return sums

    def ask(self, values: Floats, weights: Ints, f: int, offers: Offers) -> Floats:
        """The thresholds that the user's `Proposer` wants for one feature, checked and sorted."""
        if len(values) == 0:
            return np.empty(0)
        if f in self.data.mean_columns:  # A proposer knows only the user's numeric columns.
            return quantile_thresholds(values, weights, Hist().max_bins)
        label = self.data.schema.labels[f]
        answer = self.propose(values, weights / weights.sum(), label, offers=offers)
        thresholds = np.unique(np.asarray(answer, float))
        if np.isnan(thresholds).any() or len(thresholds) >= MAX_BINS:
            raise ValueError(
                f"{self.name}.propose must return fewer than {MAX_BINS:,} numbers "
                f"and no NaN, but did not for column {label!r}"
            )
        return thresholds[thresholds < np.inf]


def _as_plug_in(proposer: Proposer, data: Data) -> PlugIn:
    if proposer.every_tree:
        return PlugIn(proposer.propose, 3, data, (*OF_A_ROUND, *BY_VALUE))
    for name in set(BY_VALUE).intersection(inspect.signature(proposer.propose).parameters):
        if name not in data.side:
            raise ValueError(
                f"{type(proposer).__name__}.propose asks for {name!r}, which differs from tree to "
                "tree: give the class `every_tree = True`"
            )
    return PlugIn(proposer.propose, 3, data, ())
