"""Approximate search, on quantiles that are weighted by h (XGBoost paper, sections 3.2 and 3.3)."""

import math
from functools import reduce

import numpy as np

from gbt.core.limits import MAX_BINS
from gbt.core.part import check_choice, check_number
from gbt.data.edges import Edges, category_thresholds, quantile_thresholds
from gbt.data.summary import QuantileSummary
from gbt.growth.cutter import Columns, Cutter
from gbt.growth.methods.base import ForEachTree, SplitMethod
from gbt.kernels.data.proposals import propose_globally
from gbt.kernels.runtime.threads import this_thread
from gbt.kernels.types import Floats, Ints

SUMMARY_SIZE = 8  # A machine's quantile summary has this many values for each candidate.


class Approx(SplitMethod):
    """Approximate search: the candidates are quantiles weighted by h.

    Parameters
    ----------
    eps : float, default 0.03
        The share of the total h between two candidates; there are about 1 / eps of them.
    proposal : {"global", "local"}, default "global"
        Whether they are proposed again for each tree, or in each node.
    """

    def __init__(self, eps: float = 0.03, proposal: str = "global") -> None:
        self.eps = eps
        self.proposal = proposal

    def check(self) -> None:
        check_number("eps", self.eps, 1 / MAX_BINS, 1, below=True)
        check_choice("proposal", self.proposal, ["global", "local"])

    @property
    def n_bins(self) -> int:
        """How many bins the candidates cut a column into."""
        return max(2, math.ceil(1 / self.eps - 1e-9))  # 1 / (1 / 49) is a little over 49.

    def _columns(self, cutter: Cutter) -> Columns | ForEachTree:
        n_bins = self.n_bins
        if self.proposal == "local":
            return cutter.presorted._replace(local_bins=n_bins)

        def at_quantiles(h: Ints) -> Columns:
            if cutter.data.comm.size == 1:
                return cutter.cut(_exact_quantiles(cutter, h, n_bins))
            return cutter.cut_at(_merged_quantiles(cutter, h, n_bins))

        # Make now what each tree's proposal will need, so that threads do not race to make it.
        at_quantiles(np.ones(cutter.data.n_rows, np.int64))
        return lambda h, problem: at_quantiles(h)

    @property
    def _has_no_bins(self) -> str:
        return self._differs_by_node

    @property
    def _differs_by_node(self) -> str:
        return "local proposals" if self.proposal == "local" else ""

    @property
    def _summary(self) -> str:
        return f"ε = {self.eps:g}, {self.proposal}"


def _exact_quantiles(cutter: Cutter, h: Ints, n_bins: int) -> Edges:
    """One machine has whole sorted columns, so it needs no summary to find their quantiles."""
    layout, entries, starts, _ = cutter.presorted
    features = layout.features
    sizes = features["size"]
    n_edges = np.where(features["categorical"], sizes, sizes.clip(0, n_bins))
    edges = Edges(np.append(0, n_edges.cumsum()), np.full(n_edges.sum(), np.inf))
    for f in cutter.data.schema.categories:
        inner_edges = slice(edges.starts[f], edges.starts[f + 1] - 1)
        edges.values[inner_edges] = category_thresholds(cutter.data, f)
    scratch = np.empty((this_thread.n_tasks, 3, sizes.max() + 1), np.int64)
    propose_globally(
        entries, starts, features, layout.values, h, int(h.sum()), n_bins, scratch, *edges
    )
    return edges


def _merged_quantiles(cutter: Cutter, h: Ints, n_bins: int) -> list[Floats]:
    """Several machines merge their pruned summaries."""
    total_h = int(h.sum())
    my_summaries = [
        QuantileSummary(*cutter.weighted_values(f, h, total_h)).prune(SUMMARY_SIZE * n_bins)
        for f in cutter.numeric
    ]
    thresholds = []
    for summaries_of_column in zip(*cutter.data.comm.gather(my_summaries)):
        merged = reduce(QuantileSummary.merge, summaries_of_column)
        if len(merged) > n_bins:
            quantiles = np.unique(merged.quantile(np.arange(1, n_bins) / n_bins))
            thresholds.append(quantiles[quantiles < np.inf])
        else:  # Each value gets a bin of its own.
            ones = np.ones(len(merged.values), np.int64)
            thresholds.append(quantile_thresholds(merged.values, ones, n_bins))
    return thresholds
