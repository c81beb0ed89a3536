"""What a `Chooser` is shown. Nothing is worked out before it is asked for."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gbt.core import keys
from gbt.core.cached import cached_property
from gbt.data.table import dense_rows
from gbt.data.targets import by_row, read_only
from gbt.data.types import ColumnKey
from gbt.growth.candidates import candidate_table, copy_fields
from gbt.growth.choosing.chooser import Split
from gbt.growth.choosing.judging import Judged, judge_question
from gbt.growth.choosing.questions import Question
from gbt.kernels.records import VALID, H
from gbt.kernels.types import Bools, Floats, Ints, Records

if TYPE_CHECKING:
    from gbt.growth.choosing.choices import Batch, Choices


class Node:
    """A leaf of the growing tree, as `Chooser.choose` is shown it. It lasts until that returns.

    Attributes
    ----------
    round, output : int
        Its tree's round, and which of that round's trees it is in.
    path : str
        The way from the root, such as "LR" for left and then right. The root has "".
    depth : int
    """

    def __init__(self, choices: "Choices", batch: "Batch", place: int, number: int) -> None:
        self._choices = choices
        self._batch = batch
        self._place = place  # in the batch
        self._number = number  # in the tree
        # The splits of `candidate`, each with the very question that was searched.
        self._offered: dict[Split, Question] = {}
        self.round = choices.round
        self.output = choices.output
        self.path = choices.paths[number]
        self.depth = len(self.path)

    def __repr__(self) -> str:
        where = f"node {self.path!r}" if self.path else "the root"
        output = f", output {self.output}" if self.output else ""
        return f"<{where} of round {self.round}{output}>"

    @property
    def _growing(self) -> "Choices":
        if self._choices.shown is not self:
            raise ValueError(f"{self!r} has grown on: ask for what you need inside choose()")
        return self._choices

    # Its rows.

    @cached_property
    def rows(self) -> Ints:
        """The positions of its rows in the table, among those that the round drew."""
        order, _, spans = self._growing.splitter.rows
        start, stop = spans[self._number].tolist()
        return read_only(order[start:stop].astype(np.int64))

    @cached_property
    def X(self) -> Floats:
        """Its rows, as a dense array of floats. A category is its code, and NaN is missing."""
        data = self._growing.translator.data
        return dense_rows(data.table, self.rows)[:, : data.schema.n_columns]

    def values(self, feature: ColumnKey) -> Floats | pd.Categorical:
        """One column of `X`, by name or position. Categories come as a `pd.Categorical`."""
        translator = self._growing.translator
        position = translator.schema.position(feature)
        values = translator.values(position, self.rows)
        known = translator.schema.categories.get(position)
        if known is None:
            return values
        return pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), known)

    @cached_property
    def weights(self) -> Floats:
        """Each row's weight: yours, times that of any sampler, bootstrap or class."""
        weights = self._growing.splitter.problem.sample.weights
        return weights[self.rows] if len(weights) else np.ones(len(self.rows))

    @cached_property
    def g(self) -> Floats:
        """Each row's gradient times its weight, so that they add up to the node's G.

        Vector leaves have a column for each score. A tree of classes has one for each class, which
        holds -h in the rows of that class.
        """
        splitter = self._growing.splitter
        if n_classes := splitter.settings.n_classes:
            is_of_class = splitter.data.y[0, self.rows, None] == np.arange(n_classes)
            return np.where(is_of_class, -self.h[:, None], 0.0)
        return self._weighted(splitter.problem.g)

    @cached_property
    def h(self) -> Floats:
        """Each row's hessian times its weight. Vector leaves have a column for each score."""
        return self._weighted(self._growing.splitter.problem.h)

    def _weighted(self, of_all_rows: Floats) -> Floats:
        return by_row(np.atleast_2d(of_all_rows).take(self.rows, axis=1) * self.weights).copy()

    @cached_property
    def random(self) -> np.random.Generator:
        """A generator that is keyed by the seed, the tree and the path, so a replay draws alike."""
        return keys.generator(self._key, "choose")

    @property
    def _key(self) -> keys.KeyParts:
        return self._growing.splitter.problem.key, self.output, self.path

    # The engine's search.

    @cached_property
    def columns(self) -> list[ColumnKey]:
        """The columns that it drew, and that any interaction constraints allow."""
        labels = self._growing.translator.labels
        is_drawn = self._batch.columns_of(self._place)[: len(labels)]
        return [labels[feature] for feature in np.flatnonzero(is_drawn).tolist()]

    @cached_property
    def best(self) -> Split | None:
        """The split that the engine would make, or None if it would leave a leaf."""
        choices = self._growing
        question = choices.found_for(self._batch, self._place)
        return None if question is None else choices.translator.split_of(question)

    @cached_property
    def _trace(self) -> tuple[Records, Floats]:
        return self._growing.trace(self._batch, self._number)

    @cached_property
    def candidates(self) -> pd.DataFrame:
        """The split method's candidates on the node's columns, less those that are impossible.

        It has the columns of `SplitExplanation.candidates`, up to the sums, and then `gain`.
        A row with a `category` is a set: it adds that one to those of the rows before it that have
        the same `feature`. If the node has gaps there, each `missing_goes` has its own run of sets.
        `candidate` spells the set out.
        """
        splitter = self._growing.splitter
        trace, thresholds = self._trace
        labels = np.flatnonzero((trace["verdict"] == VALID) & (trace["gain"] > -np.inf))
        fields = copy_fields(trace[labels], thresholds[labels])
        del fields["count"]  # A fit counts rows only if it must, but a replay always does.
        units = splitter.rules["g_unit"], splitter.rules["h_unit"]
        table = candidate_table(splitter.data, splitter.growth.sums[self._number], units, fields)
        table.index = pd.Index(labels)
        return table

    def candidate(self, label: int) -> Split:
        """The `Split` for a label of `candidates`, such as `node.candidates["gain"].idxmax()`."""
        choices = self._growing
        trace, thresholds = self._trace
        if not (isinstance(label, int | np.integer) and 0 <= label < len(trace)):
            raise ValueError(f"{label!r} is not a label of node.candidates")
        record = trace[label]
        missing_left = record["missing_left"] == 1
        if record["missing_left"] < 0:  # The node has no missing value.
            missing_left = (
                record["h"] >= choices.splitter.growth.sums[self._number, H] - record["h"]
            )
        feature = int(record["feature"])
        is_set = feature in choices.splitter.data.schema.categories
        left_codes = self._left_codes(label, missing_left) if is_set else None
        question = Question(feature, float(thresholds[label]), left_codes, bool(missing_left))
        split = choices.translator.split_of(question)
        self._offered[split] = question
        return split

    def _left_codes(self, label: int, missing_left: bool) -> Ints:
        """A candidate set has the categories that its scan had passed. See `mark_categories`."""
        splitter = self._growing.splitter
        trace, _ = self._trace
        feature, cut, direction = trace[["feature", "cut", "missing_left"]][label].tolist()
        if splitter.search.features["monotone"][feature]:
            return np.arange(cut + 1)
        earlier = trace[: label + 1]
        is_of_scan = (earlier["feature"] == feature) & (earlier["missing_left"] == direction)
        codes = earlier["cut"][is_of_scan].astype(np.int64)
        if not missing_left:
            return codes
        all_codes = np.arange(len(splitter.data.schema.categories[feature]))
        is_absent = ~np.isin(all_codes, self._choices.translator.values(feature, self.rows))
        return np.union1d(codes, all_codes[is_absent])

    # Trying a split.

    def _judged(self, split: Split) -> Judged:
        choices = self._growing
        translator = choices.translator
        question = None
        if split is vars(self).get("best", ...):
            question = choices.found_for(self._batch, self._place)
        elif self._offered and isinstance(split, Split):
            question = self._offered.get(split)
        question = question or translator.question_of(split)
        values = translator.values(question.feature, self.rows)
        return judge_question(
            choices.splitter, translator.schema, self._number, self.rows, values, question
        )

    def gain(self, split: Split | None) -> float:
        """What a split would gain by the model's criterion, less γ; or -inf if it is impossible.

        None stands for a leaf, which gains 0.
        """
        return 0.0 if split is None else self._judged(split).gain

    def goes_left(self, split: Split) -> Bools:
        """For each of `rows`, whether a split would send it left."""
        if split is None:
            raise ValueError("goes_left needs a Split; None is a leaf, which sends no row anywhere")
        question = self._judged(split).question
        return question.goes_left(self._choices.translator.values(question.feature, self.rows))
