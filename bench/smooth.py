"""Made-up tables of smooth functions with interactions, and little noise."""

from collections.abc import Callable

import numpy as np
import pandas as pd

Generator = np.random.Generator
Table = tuple[np.ndarray, np.ndarray]  # X, and the function at each of its rows
ROWS = 8000
NOISE = 0.1  # as a share of the function's standard deviation


def arm(random: Generator) -> Table:
    """How far the tip of an arm of six links is from a point, given its joints' angles."""
    angles = random.uniform(-1, 1, (ROWS, 6))
    tips = np.exp(1j * angles.cumsum(axis=1)) @ np.linspace(1, 0.5, 6)
    return angles, np.abs(tips - (1 + 2j))


def torque(random: Generator) -> Table:
    """The torque at the shoulder of a two-link arm, from its angles, speeds and accelerations."""
    X = random.uniform(-1.5, 1.5, (ROWS, 10))  # The last four columns are idle.
    shoulder, elbow, speed, elbow_speed, push, elbow_push = X[:, :6].T
    inertia = (3 + 2 * np.cos(elbow)) * push + (1 + np.cos(elbow)) * elbow_push
    coriolis = np.sin(elbow) * elbow_speed * (2 * speed + elbow_speed)
    return X, inertia - coriolis + 2 * np.cos(shoulder) + np.cos(shoulder + elbow)


def circuit(random: Generator) -> Table:
    """The phase of a series circuit, from its resistance, frequency, inductance and capacitance."""
    X = random.lognormal(0, 0.5, (ROWS, 4))
    resistance, frequency, inductance, capacitance = X.T
    return X, np.arctan((frequency * inductance - 1 / (frequency * capacitance)) / resistance)


def sensors(random: Generator) -> Table:
    """Twenty sensors each see a bent mixture of five sources. The target is a product of two."""
    sources = random.normal(size=(ROWS, 5))
    X = np.tanh(sources @ random.normal(size=(5, 20)) / 3) + 0.02 * random.normal(size=(ROWS, 20))
    return X, sources[:, 0] * sources[:, 1] + np.sin(sources[:, 2])


def network(random: Generator) -> Table:
    """A small neural network of random weights, on twelve columns of falling importance."""
    X = random.normal(size=(ROWS, 12))
    weights = random.normal(size=(12, 8)) * 0.75 ** np.arange(12)[:, None]
    return X, np.tanh(X @ weights) @ random.normal(size=8)


def load(make: Callable[[Generator], Table], classify: bool) -> tuple[pd.DataFrame, np.ndarray]:
    random = np.random.default_rng(0)
    X, truth = make(random)
    y = truth + NOISE * truth.std() * random.normal(size=ROWS)
    return pd.DataFrame(X).add_prefix("x"), (y > np.median(y)).astype(int) if classify else y


def load_all() -> dict[str, tuple[pd.DataFrame, np.ndarray]]:
    numbers = {
        make.__name__: load(make, False) for make in (arm, torque, circuit, sensors, network)
    }
    return numbers | {f"{make.__name__}, classes": load(make, True) for make in (arm, network)}
