"""The split methods that a user can choose. They differ only in which thresholds are candidates.

These classes just hold parameters. `gbt.growth.sources` prepares the columns for each of them.
"""

import math
from collections.abc import Callable, Hashable

from numpy.typing import ArrayLike

from gbt.core.limits import MAX_BINS
from gbt.core.part import Part, check_choice, check_number
from gbt.kernels.types import Floats


class Exact(Part):
    """Exact greedy search: every boundary between two distinct values is a candidate."""


class Hist(Part):
    """Histogram search: each column is cut into bins once, before the first tree.

    Parameters
    ----------
    max_bins : int, default 255
        The most bins of a numeric column. Missing values have one more, and each category
        has its own.
    """

    def __init__(self, max_bins: int = 255) -> None:
        self.max_bins = max_bins

    def check(self) -> None:
        check_number("max_bins", self.max_bins, 2, MAX_BINS, whole=True)


class Approx(Part):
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


class Proposer(Part):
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


NAMES: dict[str, Callable[[], Part]] = {
    "hist": Hist,
    "exact": Exact,
    "approx": Approx,
    "local": lambda: Approx(proposal="local"),
}


def read_method(method: str | Part) -> Part:
    """The checked method that the `split_method` parameter stands for."""
    if isinstance(method, Exact | Hist | Approx | Proposer):
        method.check()
        return method
    check_choice("split_method", method, NAMES)
    return NAMES[str(method)]()


def is_local(method: Part) -> bool:
    """Whether each node proposes its own candidates."""
    return isinstance(method, Approx) and method.proposal == "local"
