"""What the client tells the workers, and what the first worker reports back.

All of it travels by cloudpickle, which can also carry plug-ins that were written in a notebook.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from distributed import Queue

from gbt.boosters.config import Config
from gbt.kernels.types import Floats
from gbt.model.ensemble import Ensemble, Round, Setup, Spread


class Plan(NamedTuple):
    """What is to be trained. It is the same in every attempt."""

    config: Config
    seed: int
    strategy: str
    top_k: int


@dataclass
class Attempt:
    """One try at finishing the fit, with the workers that are alive at its start."""

    plan: Plan
    job: str  # a name that no other attempt has, for its tasks, mailboxes and queue
    addresses: list[str]  # the workers, in order of rank
    earlier: Ensemble | None  # the rounds of a warm start and of the attempts that failed
    queue: Queue  # carries the reports to the client


class Begun(NamedTuple):
    """Every worker has read its rows and is ready for the first round."""

    ensemble: Ensemble  # without any rounds
    setup: Setup  # All the rounds of an attempt share it, so it is sent only once.


class Traffic(NamedTuple):
    """What a worker sent to the others."""

    bytes: int
    exchanges: int


class RoundDone(NamedTuple):
    round: Round  # without its setup, and without its trees' schema
    best: int | None  # the best round so far, under early stopping
    traffic: Traffic
    stopped: bool  # whether a callback has asked to stop


class SummedUp(NamedTuple):
    """What is worked out only for a finished model."""

    extras: dict[str, Floats]
    spreads: Sequence[Spread]


class Warned(NamedTuple):
    message: str


Report = Begun | RoundDone | SummedUp | Warned
