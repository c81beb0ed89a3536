"""Which earlier rounds a round is fitted without."""

import numpy as np

from gbt.core import keys
from gbt.core.part import Part, check_number


class DART(Part):
    """Dropout for trees (Rashmi and Gilad-Bachrach, 2015): fit each round without some others.

    With k rounds dropped and learning rate η, the new trees are scaled by η / (k + η), and the
    dropped ones by k / (k + η). At η = 1 that is the paper's rule.

    Parameters
    ----------
    drop_rate : float, default 0.1
        Each earlier round's chance of being dropped.
    skip_rate : float, default 0.0
        The chance that a round drops nothing.
    max_dropped : int, default 50
        The most rounds that are dropped at once.
    """

    def __init__(self, drop_rate: float = 0.1, skip_rate: float = 0.0, max_dropped: int = 50):
        self.drop_rate = drop_rate
        self.skip_rate = skip_rate
        self.max_dropped = max_dropped

    def check(self) -> None:
        check_number("drop_rate", self.drop_rate, 0, 1)
        check_number("skip_rate", self.skip_rate, 0, 1)
        check_number("max_dropped", self.max_dropped, 1, whole=True)

    def _dropped(self, key: int, n_rounds: int) -> list[int]:
        """The earlier rounds to leave out, in ascending order."""
        draws = keys.uniform(key, n_rounds + 1)
        skip_draw, round_draws = draws[0], draws[1:]
        if skip_draw < self.skip_rate:
            return []
        likeliest = np.argsort(round_draws)[: self.max_dropped]
        return sorted(likeliest[round_draws[likeliest] < self.drop_rate].tolist())
