"""The client's copy of the model, which grows as the first worker reports each round."""

from dataclasses import replace

import cloudpickle
import numpy as np
from distributed import Queue

from gbt.boosters.config import Config
from gbt.core.notices import warn
from gbt.dask.messages import Begun, Report, RoundDone, SummedUp, Traffic
from gbt.estimators.base import Model
from gbt.model.ensemble import Ensemble, Setup


class Progress:
    """The finished rounds. They outlive any worker, so a new attempt can go on from them."""

    def __init__(self, config: Config, earlier: Ensemble | None) -> None:
        self.config = config
        self.ensemble = None if earlier is None else earlier.snapshot()
        self.has_begun = False  # whether every worker of this attempt has begun its task
        self.stopped = False  # whether a callback has ended training
        self._setup: Setup | None = None
        self._traffic = [Traffic(0, 0)] * self.n_rounds

    @property
    def n_rounds(self) -> int:
        return 0 if self.ensemble is None else len(self.ensemble.rounds)

    def read(self, queue: Queue) -> None:
        """Take in all the reports that are waiting, and do not wait for more."""
        for pickled in queue.get(batch=True):
            report: Report = cloudpickle.loads(pickled)
            if isinstance(report, Begun):
                self._begin(report)
            elif isinstance(report, RoundDone):
                self._add_round(report)
            elif isinstance(report, SummedUp):
                assert self.ensemble is not None
                self.ensemble.extras, self.ensemble.spreads = report
            else:
                warn(report.message)

    def _begin(self, report: Begun) -> None:
        if self.ensemble is None:
            self.ensemble = report.ensemble
        else:  # The rows of a warm start may bring new categories, or an offset.
            self.ensemble = self.ensemble.reading_by(report.ensemble.schema)
            self.ensemble.has_offset = report.ensemble.has_offset
        self.ensemble.extras = {}  # Those of a warm start are of its earlier rounds alone.
        self.ensemble.spreads = ()
        self._setup = report.setup
        self.has_begun = True

    def _add_round(self, report: RoundDone) -> None:
        assert self.ensemble is not None
        schema = self.ensemble.schema
        trees = [replace(tree, schema=schema) for tree in report.round.trees]
        self.ensemble.rounds.append(replace(report.round, trees=trees, setup=self._setup))
        self.ensemble.best = report.best
        self.stopped = report.stopped
        self._traffic.append(report.traffic)

    def model(self) -> Model:
        """A fitted estimator of the rounds so far."""
        assert self.ensemble is not None
        self.ensemble.extras["communication"] = np.array(self._traffic, np.int64).reshape(-1, 2)
        return self.config.owner._holding(self.config.params, self.ensemble)
