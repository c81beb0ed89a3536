"""The keys of a model file, as types. docs/model-file.md says what each of them means.

A *document* is the dict that is written as JSON, or pickled. These types say what a sound one
holds. One that was read from a file may hold anything, so the readers convert and check each value.
A key is `NotRequired` if an earlier version of the format lacks it, or if only some models have it.
"""

from typing import NotRequired, TypeAlias, TypedDict

import numpy as np

from gbt.io.values import Encoded, Json

# An array when it is written and in a pickle, and nested lists when it is read from a file.
Numbers: TypeAlias = "np.ndarray | list[int] | list[Json]"
Parameters: TypeAlias = dict[str, Encoded]


class OrdersDocument(TypedDict):
    """The columns that are looked up by the category in one of the user's."""

    feature: int
    names: list[str]
    means: Numbers
    default: Json
    common: "Numbers | None"


class OrdersOfFormat3(TypedDict):
    """The mean residuals by which the categories of some columns were ordered."""

    features: list[int]
    means: list[np.ndarray]


class MeanSplitsDocument(TypedDict):
    """In format 3: the splits of one tree that are thresholds on such means."""

    orders: str
    nodes: Numbers
    columns: Numbers
    thresholds: Numbers


class SlopesDocument(TypedDict):
    features: Numbers
    centres: Numbers
    slopes: Numbers


# The fields of a tree's nodes, each as an array. Formats 2 and 3 may have "nodes", in base64.
class NodesDocument(TypedDict, total=False):
    nodes: str
    feature: Numbers
    left: Numbers
    missing_left: Numbers
    categories: Numbers
    n: Numbers
    threshold: Numbers
    gain: Numbers
    G: Numbers
    H: Numbers
    value: Numbers


class TreeDocument(NodesDocument):
    output: int
    sets: list[list[int]]
    votes: "Numbers | None"
    vector: NotRequired[bool]
    linear: NotRequired[SlopesDocument]
    by_means: NotRequired[MeanSplitsDocument]
    gaps: NotRequired["Numbers | str | None"]
    shares: NotRequired["Numbers | str | None"]


class TreeOutline(TypedDict):
    """A tree whose numbers are among the model's "packed" bytes."""

    output: int
    size: int  # its number of nodes
    gaps: bool
    sets: NotRequired[list[int]]  # how many, and how many words each has
    shares: NotRequired[bool]
    votes: NotRequired[int]  # how many each node has
    vector: NotRequired[bool]
    linear: NotRequired[SlopesDocument]


class RoundDocument(TypedDict):
    trees: list[TreeDocument] | list[TreeOutline]
    linear: "Numbers | None"
    calibration: NotRequired["Numbers | None"]
    weight: Json
    dropped: Json
    shrink: Json
    setup: int | None
    metrics: dict[str, Json]
    rate: Json
    next_rate: Json
    error: Json
    seconds: Json
    scored: Json


class SetupDocument(TypedDict):
    params: Parameters
    seed: int
    fingerprint: str
    version: NotRequired[int]


class ColumnsDocument(TypedDict):
    names: Encoded
    kinds: list[str]
    categories: dict[str, Encoded]
    missing: Encoded
    origin: str
    ordered: NotRequired[tuple[int, ...]]
    coded: NotRequired[tuple[int, ...]]
    sparse: NotRequired[bool]
    gaps: NotRequired[tuple[int, ...] | None]
    zones: NotRequired[dict[str, str]]
    crosses: NotRequired[list["tuple[int, int, bool, float, float] | LinearScoreDocument"]]


class LinearScoreDocument(TypedDict):
    output: int
    features: list[int]
    centres: list[float]
    slopes: list[float]
    spreads: list[float]
    floors: NotRequired[list[float]]


class ClassesDocument(TypedDict):
    values: Encoded
    dtype: NotRequired[str]  # A pickle holds the array itself, and so needs none.


class EnsembleDocument(TypedDict):
    """All that a model has learnt. Its keys lie at the top level, beside those of the `Header`."""

    columns: ColumnsDocument
    classes: ClassesDocument | None
    base: Numbers
    has_offset: NotRequired[bool]
    combine: str
    link: str
    best: int | None
    seed: int
    bundles: list[list[int]]
    extras: dict[str, Numbers]
    labels: NotRequired[ClassesDocument]
    spreads: NotRequired[list["SpreadDocument"]]
    orders: NotRequired[dict[str, OrdersDocument]]
    setups: list[SetupDocument]
    rounds: list[RoundDocument]
    packed: NotRequired[bytes | str]  # A file has the bytes in base64.


class SpreadDocument(TypedDict):
    """What `predict_interval` needs for one target."""

    model: EnsembleDocument
    ratios: Numbers
    n_rows: int


class Header(TypedDict):
    format: str
    version: int
    estimator: NotRequired[str]  # A pickle names the class in its own way.
    params: Parameters


class ModelDocument(Header, EnsembleDocument):
    """A whole file."""
