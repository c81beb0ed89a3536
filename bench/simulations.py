"""Made-up tables of little noise and of many kinds. No setting is ever chosen on them.

Some are smooth and some are made of steps; some are small, and some have many idle columns.
"""

import itertools

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

from bench.smooth import Generator, Table


def _between(random: Generator, n_rows: int, *ranges: tuple[float, float]) -> np.ndarray:
    low, high = np.transpose(ranges)
    return random.uniform(low, high, (n_rows, len(ranges)))


def _noisy(random: Generator, truth: np.ndarray, share: float) -> np.ndarray:
    return truth + share * truth.std() * random.normal(size=len(truth))


def borehole(random: Generator) -> Table:
    """The flow of water through a borehole (Harper and Gupta, 1983)."""
    ranges = (0.05, 0.15), (100, 5e4), (6e4, 1.2e5), (990, 1110), (63, 116), (700, 820)
    X = _between(random, 3000, *ranges, (1120, 1680), (9855, 12045))
    radius, reach, upper, upper_head, lower, lower_head, length, conductivity = X.T
    log = np.log(reach / radius)
    resistance = log * (1 + upper / lower) + 2 * length * upper / (radius**2 * conductivity)
    return X, _noisy(random, 2 * np.pi * upper * (upper_head - lower_head) / resistance, 0.03)


def crane(random: Generator) -> Table:
    """How far the tip of an arm of eight twisted links is from a point in space."""
    angles = random.uniform(-np.pi / 2, np.pi / 2, (8000, 8))
    frame = Rotation.identity(len(angles))
    tip = np.zeros((len(angles), 3))
    for joint, angle in enumerate(angles.T):
        frame = frame * Rotation.from_euler("zyx"[joint % 3], angle[:, None])
        tip += frame.apply([0.3, 0.1, 0.2])
    return angles, _noisy(random, np.linalg.norm(tip - [0.5, 0.5, 0.5], axis=1), 0.2)


def fringes(random: Generator) -> Table:
    """The brightness behind two slits. Five columns matter, and 27 are idle."""
    X = random.uniform(1, 2, (8000, 32))
    first, second, gap, angle, wavelength = X[:, :5].T
    phase = 2 * np.pi * gap * np.sin(angle / 2) / wavelength
    return X, _noisy(random, first + second + 2 * np.sqrt(first * second) * np.cos(phase), 0.15)


def throw(random: Generator) -> Table:
    """Where a ball lands, with drag and wind, by Euler's method."""
    X = _between(random, 5000, (5, 40), (0.1, 1.4), (0, 20), (0.002, 0.05), (0.2, 2), (-10, 10))
    speed, angle, height, drag, mass, wind = X.T
    place = 1j * height
    velocity = speed * np.exp(1j * angle)
    for _ in range(2000):
        airspeed = velocity - wind
        velocity = velocity - 0.005 * (9.81j + drag / mass * np.abs(airspeed) * airspeed)
        place = place + 0.005 * velocity * (place.imag >= 0)
    return X, _noisy(random, place.real, 0.05)


def autopilot(random: Generator) -> Table:
    """A saturating controller of 18 coarse and strongly correlated readings."""
    state = random.standard_t(6, (12_000, 7))
    X = (state @ random.normal(size=(7, 18)) + 0.15 * random.normal(size=(12_000, 18))).round(1)
    command = X @ random.normal(size=18)
    gain = 1 + 0.4 * np.tanh(X[:, 0])
    return X, _noisy(random, gain * np.logaddexp(0, 2 * command / command.std()), 0.2)


def tariff(random: Generator) -> Table:
    """A price that rules set, in steps, from skewed counts that are often 0."""
    X = (random.exponential(20, (10_000, 24)) * (random.random((10_000, 24)) < 0.6)).round()
    price = np.zeros(len(X))
    for _ in range(25):
        holds = (X[:, random.choice(10, 3, replace=False)] > random.integers(0, 25, 3)).T
        price += random.normal() * (holds[0] & holds[1] & ~holds[2])
    return X, _noisy(random, price.clip(-1.5, 1.5), 0.05)


def houses(random: Generator) -> Table:
    """The heat that each of 864 designs of a house needs: a small table, on a grid."""
    levels = [1, 1.5, 2.5], [1, 2, 3], range(4), [0, 0.1, 0.25, 0.4], [0.3, 0.8], [0.5, 1, 2]
    X = np.array(list(itertools.product(*levels)))
    aspect, floors, facing, glass, leak, draught = X.T
    walls = 6 * floors * np.sqrt(200 / floors) * (np.sqrt(aspect) + 1 / np.sqrt(aspect))
    lost = walls * (leak * (1 - glass) + 2.8 * glass) + leak * 200 / floors + 60 * draught
    return X, _noisy(random, lost - walls * glass * (1 + 0.5 * np.cos(facing * np.pi / 2)), 0.03)


def mortar(random: Generator) -> Table:
    """The strength of 1,100 mixes, by Abrams' law, as they age."""
    X = _between(random, 1100, (150, 500), (0, 300), (0, 200), (130, 240), (0, 20), (600, 1000))
    X[:, 1:3] *= random.random((1100, 2)) < 0.5
    cement, slag, ash, water, additive, _ = X.T
    days = random.choice([3, 7, 14, 28, 56, 90, 365], len(X))
    binder = cement + (0.8 * slag + 0.4 * ash) * days / (days + 10)
    strength = 100 / 5 ** ((water - additive) / binder) * days / (4 + 0.85 * days)
    return np.column_stack([X, days]), _noisy(random, strength, 0.15)


def strokes(random: Generator) -> Table:
    """Ten signs, each written in three ways, as eight points of a slanted and shaky pen."""
    shapes = random.normal(size=(30, 8, 2)).cumsum(axis=1)
    style = random.integers(30, size=9000)
    slants = np.eye(2) + 0.3 * random.normal(size=(9000, 2, 2))
    points = shapes[style] @ slants + 0.3 * random.normal(size=(9000, 8, 2)).cumsum(axis=1)
    points -= points.min(axis=1, keepdims=True)
    points /= points.max(axis=1, keepdims=True)
    return (100 * points).round().reshape(-1, 16), style % 10


def fields(random: Generator) -> Table:
    """Six crops, seen in four bands at nine pixels, of which some lie in the next field."""
    spectra = 80 + 12 * random.normal(size=(6, 4))
    crop, next_crop = random.integers(6, size=(2, 6000, 1))
    seen = np.where(random.random((6000, 9)) < 0.15, next_crop, crop)
    light = random.lognormal(0, 0.12, (6000, 1, 1))
    soil = 5 * random.normal(size=(6000, 1, 4))
    pixels = light * (spectra[seen] + soil) + 3 * random.normal(size=(6000, 9, 4))
    return pixels.round().reshape(-1, 36), crop[:, 0]


def vowels(random: Generator) -> Table:
    """Two classes, of twenty tilted clusters each, in five columns."""
    cluster = random.integers(40, size=5400)
    tilts = 0.2 * random.normal(size=(40, 5, 5))
    spread = np.einsum("rij,rj->ri", tilts[cluster], random.normal(size=(5400, 5)))
    return random.normal(size=(40, 5))[cluster] + spread, cluster % 2


def orbits(random: Generator) -> Table:
    """Whether a body falls on a planet, circles it or escapes, from its place and velocity."""
    X = random.normal(size=(6000, 6)) * [1, 1, 1, 0.6, 0.6, 0.6]
    place, velocity = X[:, :3], X[:, 3:]
    energy = (velocity**2).sum(axis=1) / 2 - 1 / np.linalg.norm(place, axis=1)
    momentum = (np.cross(place, velocity) ** 2).sum(axis=1)
    nearest = momentum / (1 + np.sqrt(1 + 2 * energy * momentum))
    return X, np.where(energy > 0, 2, nearest > 0.2).astype(int)


def load_all() -> dict[str, tuple[pd.DataFrame, np.ndarray]]:
    numbers = borehole, crane, fringes, throw, autopilot, tariff, houses, mortar
    loaded = {}
    for make in *numbers, strokes, fields, vowels, orbits:
        X, y = make(np.random.default_rng(0))
        loaded[make.__name__] = pd.DataFrame(X).add_prefix("x"), y
    return loaded
