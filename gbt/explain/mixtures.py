"""Shapley values against a background, from the model's scores on mixtures of two rows.

TreeSHAP takes each column of the trees for a player of its own. A cross is none: it changes with
the columns that it is made of. So a model with crosses is explained by the definition. A *mixture*
has some columns of the explained row, and the others of a background row, and its crosses are
worked out anew.

The Shapley values are the slopes of a weighted regression of the mixtures' scores on which columns
they take from the explained row (Lundberg and Lee, 2017). With few columns every mixture is scored,
and that is exact. With more, each background row gets a sample of its own.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from gbt.core import keys
from gbt.data.table import dense_rows
from gbt.kernels.records import Table
from gbt.kernels.types import Bools, Floats, Ints
from gbt.model.ensemble import Ensemble

MIXTURES = 2**17  # for each explained row, shared among the rows of the background
FEWEST_A_PLAYER = 16  # mixtures with each background row
VALUES_AT_ONCE = 2**21


class Plan(NamedTuple):
    """The mixtures with one background row, and how their scores make the Shapley values."""

    from_explained: Bools  # [mixture, player] whether the column is the explained row's
    credits: Floats  # [mixture, player] what the player gets of its score, less the first mixture's


def _coalitions(n_players: int, size: int, most: int, key: int) -> Bools:
    """[coalition, player] all the sets of `size` players, or else `most` that are drawn."""
    n_sets = math.comb(n_players, size)
    if n_sets <= 8 * most:  # These are few enough to be drawn without replacement.
        listed = np.array(list(itertools.combinations(range(n_players), size)))
        chosen = listed[keys.uniform(key, n_sets).argsort()[:most]]
    else:
        chosen = keys.uniform(key, most * n_players).reshape(most, -1).argsort(axis=1)[:, :size]
    members = np.zeros((len(chosen), n_players), bool)
    np.put_along_axis(members, chosen, True, axis=1)
    return members


def _plan(n_players: int, n_mixtures: int, key: int) -> Plan:
    """Each coalition comes with its complement. That makes any interaction of two columns exact."""
    members = [np.zeros((1, n_players), bool), np.ones((1, n_players), bool)]
    weights = [np.zeros(2)]
    sizes = range(1, n_players // 2 + 1)
    for size in sizes:
        # Small sizes have few coalitions, and leave the rest of their share to the others.
        n_left = n_mixtures - sum(map(len, members))
        most = max(n_left // (2 * len(sizes[size - 1 :])), n_players if size == 1 else 1)
        drawn = _coalitions(n_players, size, most, keys.key(key, size))
        of_size = (0.5 if 2 * size == n_players else 1.0) / (size * (n_players - size))
        members += [drawn, ~drawn]
        weights.append(np.full(2 * len(drawn), of_size / len(drawn)))
    coalitions = np.vstack(members)

    # The slopes must sum to the whole change of the score. So each player gets an even share of
    # that, and the regression finds how they differ from it, from what those shares leave over.
    fullness = coalitions.mean(axis=1)
    centred = coalitions - fullness[:, None]
    weighted = centred * np.concatenate(weights)[:, None]
    credits = np.linalg.solve(centred.T @ weighted + 1.0, weighted.T).T
    credits[1] = 1 / n_players - fullness @ credits
    return Plan(coalitions, credits)


def _players(ensemble: Ensemble) -> Ints:
    """The user's columns that any split depends on. All others have a Shapley value of 0."""
    schema = ensemble.schema
    nodes = ensemble.predictor.nodes
    players = set()
    for feature in np.unique(schema.origins[nodes["feature"][nodes["left"] >= 0]]).tolist():
        is_cross = feature >= schema.n_inputs
        players |= set(
            schema.crosses[feature - schema.n_inputs].features if is_cross else [feature]
        )
    return np.array(sorted(players), np.int64)


class Mixtures:
    """Explains rows against a background of `n_background` rows, a part of it at a time."""

    def __init__(self, ensemble: Ensemble, n_background: int) -> None:
        self.ensemble = ensemble
        self.players = _players(ensemble)
        share = min(MIXTURES // n_background, 2 * VALUES_AT_ONCE // ensemble.schema.n_inputs)
        self.n_mixtures = max(share, FEWEST_A_PLAYER * len(self.players))

    def _against_one(self, rows: Floats, other: Floats, plan: Plan) -> Floats:
        """[score, row, player] the Shapley values against one background row."""
        schema = self.ensemble.schema
        from_explained = np.zeros((len(plan.credits), schema.n_inputs), bool)
        from_explained[:, self.players] = plan.from_explained
        values = np.empty((len(self.ensemble.base), len(rows), len(self.players)))
        size = max(1, VALUES_AT_ONCE // (len(from_explained) * len(schema.kinds)))
        for start in range(0, len(rows), size):
            block = slice(start, start + size)
            mixed = np.where(from_explained, rows[block, None], other)
            scores = self.ensemble.raw(schema.made_up(mixed.reshape(-1, schema.n_inputs)))
            scores = scores.reshape(len(scores), *mixed.shape[:2])
            values[:, block] = np.einsum("srm,mp->srp", scores - scores[..., :1], plan.credits)
        return values

    def against(
        self, table: Table, background: Table, weights: Floats | None, first: int
    ) -> Floats:
        """As `TreeShap.against`. `first` is the number of this part's first background row."""
        n_inputs = self.ensemble.schema.n_inputs
        rows = dense_rows(table, np.arange(table.n_rows))[:, :n_inputs]
        others = dense_rows(background, np.arange(background.n_rows))[:, :n_inputs]
        values = np.zeros((len(rows), len(self.ensemble.base), n_inputs))
        for b, other in enumerate(others if len(self.players) else ()):
            # The draw is keyed by the background row, so every explained row has the same one.
            plan = _plan(len(self.players), self.n_mixtures, keys.key("mixtures", first + b))
            found = self._against_one(rows, other, plan)
            if weights is not None:
                found = np.einsum("sor,srp->orp", weights[:, :, b], found)
            values[:, :, self.players] += found.swapaxes(0, 1)
        return values
