"""Each row's prediction by the model that did not see it."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from gbt.data.checked import Data
from gbt.data.folds import Fold
from gbt.data.targets import read_only
from gbt.estimators.base import Model
from gbt.estimators.predicting import Classifier
from gbt.experiments.splits import Split
from gbt.kernels.types import Indices
from gbt.objectives.links import LINKS


def as_folds(splits: Iterable[Split | Fold]) -> list[Fold]:
    """Pairs of (train, test) rows, which `folds=` and scikit-learn's `cv=` take."""
    return [(read_only(np.array(train)), read_only(np.array(held))) for train, held, *_ in splits]


def predict_held(model: Model, held: Data, rows: Indices) -> pd.DataFrame:
    """A classifier's `predict_proba` or another model's `predict`, with `rows` as the index."""
    ensemble = model._fitted
    held = held.read_as(ensemble.schema)
    with model._threads(held.table):
        score = ensemble.raw(held.table, held.offset)
    index = pd.Index(rows, name="row")
    if isinstance(model, Classifier):
        return pd.DataFrame(model._probabilities(score), index, model._label_names)
    predicted = LINKS[ensemble.link](score)
    return pd.DataFrame(predicted.T, index, ["prediction"] if len(predicted) == 1 else None)


def in_order_of_rows(by_split: Mapping[int, pd.DataFrame]) -> pd.DataFrame:
    """One table by `row` and `split`, from the `predict_held` of each split."""
    return pd.concat(by_split, names=["split"]).swaplevel().sort_index()
