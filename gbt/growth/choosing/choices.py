"""A chooser's turns in the growth loop, for one tree.

The loop runs as Python, with a `Choices` as its steps and as its review:

1. `advance` splits the parents. Where the chooser overruled the engine, the rows are then moved by
   their values, since a chosen threshold may lie inside a bin. The children's histograms are built
   from those rows, so all that follows is as if the engine had found the split.
2. The children's search is put off until the chooser asks for its result, which it may never do.
3. `review` shows it each child, and writes down its answers in place of the engine's.
"""

from dataclasses import dataclass, replace

import numpy as np

from gbt.growth.candidates import in_order_of_ties
from gbt.growth.choosing.chooser import Split
from gbt.growth.choosing.judging import Judged
from gbt.growth.choosing.node import Node
from gbt.growth.choosing.questions import Question, Translator
from gbt.growth.splitter import Splitter
from gbt.kernels.growth.retries import retry
from gbt.kernels.growth.steps import Steps
from gbt.kernels.records import OPEN, PARTITION, SEARCH, STATISTICS, H
from gbt.kernels.search.nodes import trace_thresholds
from gbt.kernels.types import Bools, Floats, Ints, Records, UInt32s
from gbt.model.tree import Tree

SPLITTING = OPEN | PARTITION


@dataclass
class Batch:
    """New nodes that one step searches together."""

    parents: Ints
    nodes: Ints
    drawn: Bools  # [node, feature], or one row for all
    is_searched: bool = False
    found: list[tuple[int, int, float]] | None = None  # [node] feature, missing_left, threshold

    def columns_of(self, place: int) -> Bools:
        return self.drawn[place if len(self.drawn) > 1 else 0]


class Choices:
    """What a chooser made of one tree.

    Attributes
    ----------
    overruled : dict
        By node, the question that the chooser gave it in place of the engine's.
    declined : set
        The nodes that it made leaves, where the engine might have split them.
    """

    def __init__(self, translator: Translator, splitter: Splitter, output: int) -> None:
        self.translator = translator
        self.splitter = splitter
        self.round: int = splitter.problem.offers["round"]
        self.output = output
        self.overruled: dict[int, Question] = {}
        self.declined: set[int] = set()
        self.paths = [""]  # [node]
        self.batches: list[Batch] = []  # those that wait for their review
        self.shown: Node | None = None
        # A chooser that asked for the last search will most likely ask for the next. That one is
        # then not put off, which saves a call of the kernel.
        self.wants_search = False

    # The loop's steps.

    def advance(self, phases: int, parents: Ints, nodes: Ints, drawn: Bools) -> None:
        """Split `parents` into `nodes`, and search those if that is expected to be wanted."""
        splitter = self.splitter
        numbers = parents.tolist()
        self.paths += [self.paths[parent] + side for parent in numbers for side in "LR"]
        overruled = [parent for parent in numbers if parent in self.overruled]
        if numbers and (overruled or (phases & SEARCH and not self.wants_search)):
            splitter.advance(SPLITTING, parents, nodes, drawn)
            for parent in overruled:
                self._move_rows(parent, self.overruled[parent])
            phases &= ~SPLITTING

        if not phases & SEARCH:
            splitter.advance(phases, parents, nodes, drawn)
            return
        batch = Batch(parents, nodes, drawn[: len(nodes)].copy())
        self.batches.append(batch)
        if self.wants_search:
            self._search(batch, phases)

    def _move_rows(self, parent: int, question: Question) -> None:
        def goes_left(rows: UInt32s) -> Bools:
            return question.goes_left(self.translator.values(question.feature, rows))

        self.splitter.part_again(parent, goes_left)

    def _search(self, batch: Batch, phases: int = SEARCH) -> None:
        """Search a batch as the compiled loop does, with a forest's second tries."""
        splitter = self.splitter
        splitter.advance(phases, batch.parents, batch.nodes, batch.drawn)
        batch.is_searched = True
        retries = splitter.retries
        if retries is not None and retries.are_wanted:
            draws = splitter.draws
            steps = Steps(None, None, splitter)
            nodes = self._worth_a_retry(batch.nodes)
            retry(steps, retries, draws.arrays, splitter.growth, nodes, draws.of_batch)

    def _worth_a_retry(self, nodes: Ints) -> Ints:
        """`retry` would pass over all the others, but from Python that costs two calls for each."""
        splitter = self.splitter
        sums = splitter.growth.sums[nodes]
        by_class = sums[:, STATISTICS : STATISTICS + splitter.settings.n_classes]
        is_impure = by_class.max(axis=1, initial=0) < sums[:, H]
        has_no_split = splitter.gains[nodes] == -np.inf
        return nodes[has_no_split & is_impure & self._has_rows_to_split(nodes)]

    def _has_rows_to_split(self, nodes: Ints) -> list[bool]:
        spans = self.splitter.rows.spans[nodes[0] : nodes[-1] + 1]  # A batch is consecutive.
        fewest = 2 * self.splitter.settings.min_samples_leaf
        return [stop - start >= fewest for start, stop in spans.tolist()]

    # What a node asks for.

    def _require_search(self, batch: Batch) -> None:
        self.wants_search = True
        if not batch.is_searched:
            self._search(batch)

    def found_for(self, batch: Batch, place: int) -> Question | None:
        """The engine's split of one node of a batch, if it has one."""
        splitter = self.splitter
        if batch.found is None:
            self._require_search(batch)
            batch.found = self._read_splits(batch.nodes)
        feature, missing_left, threshold = batch.found[place]
        if feature < 0:
            return None
        known = splitter.data.schema.categories.get(feature)
        left_codes = None
        if known is not None:
            words = splitter.growth.category_sets[batch.nodes[place]].astype("<i8")
            against_default = np.unpackbits(words.view(np.uint8), bitorder="little")
            left_codes = np.flatnonzero(against_default[: len(known)] != missing_left)
        return Question(feature, threshold, left_codes, bool(missing_left))

    def _read_splits(self, nodes: Ints) -> list[tuple[int, int, float]]:
        splits = self.splitter.growth.splits[nodes[0] : nodes[-1] + 1].copy()
        thresholds = np.empty(len(splits))
        splits["above"][splits["feature"] < 0] = -1  # Such a node's cut is stale, and is not read.
        trace_thresholds.unchecked(splits, *self.splitter.layout, thresholds, variant="splits")
        np.copyto(thresholds, splits["threshold"], where=~np.isnan(splits["threshold"]))
        fields = splits["feature"], splits["missing_left"], thresholds
        return list(zip(*(field.tolist() for field in fields)))

    def trace(self, batch: Batch, node: int) -> tuple[Records, Floats]:
        """A node's CANDIDATE records and their thresholds. Its split and the counts are kept."""
        self._require_search(batch)
        splitter = self.splitter
        growth = splitter.growth
        kept = growth.splits[node : node + 1], growth.left_sums[node], growth.category_sets[node]
        copies = [(array, array.copy()) for array in (*kept, splitter.search.counters)]
        drawn = splitter.draws.of_node(growth, node, len(self.paths[node]))
        trace = in_order_of_ties(splitter.trace(drawn[None], node), splitter.layout.features)
        thresholds = splitter.thresholds_of(trace)
        for array, copy in copies:
            array[:] = copy
        return trace, thresholds

    # The loop's review.

    def review(self, nodes: Ints, depth: int) -> Ints:
        """Show the chooser each new node. Those that get a split will wait in the queue."""
        self.wants_search = False
        answers: dict[int, Judged | None] = {}  # by node, where they differ from the engine's
        for batch in self.batches:
            may_split = self._has_rows_to_split(batch.nodes)
            for place, number in enumerate(batch.nodes.tolist()):
                if not may_split[place]:
                    continue
                node = self.shown = Node(self, batch, place, number)
                split = self._ask(node)
                best = vars(node).get("best", ...)  # It is there only if it was asked for.
                if split is not best and not (isinstance(split, Split) and split == best):
                    answers[number] = None if split is None else self._checked(node, split)
            if not batch.is_searched:
                self.splitter.skip_search(batch.parents, batch.nodes)
        self.shown = None
        self.batches.clear()

        for number, judged in answers.items():  # A search would have overwritten them till now.
            self._write(number, judged)
        return nodes

    def _ask(self, node: Node) -> Split | None:
        choose = self.translator.choose
        if not (choose.side_arguments or choose.gbt_arguments):
            return choose.function(node)
        problem = self.splitter.problem
        offers = {**problem.offers, "g": problem.g, "h": problem.h, "random": node._key}
        return choose(node, offers=offers, rows=node.rows)

    def _checked(self, node: Node, split: Split) -> Judged:
        judged = node._judged(split)
        if judged.objection:
            raise ValueError(
                f"{self.translator.choose.title} gave {split!r} for {repr(node)[1:-1]}, but "
                f"{judged.objection}. node.gain(split) is -inf for such a split"
            )
        return judged

    def _write(self, node: int, judged: Judged | None) -> None:
        growth = self.splitter.growth
        split = growth.splits[node]
        if judged is None:
            self.declined.add(node)
            split["feature"] = -1
            split["gain"] = -np.inf
            return
        question = self.overruled[node] = judged.question
        split["feature"] = question.feature
        split["threshold"] = question.threshold
        split["missing_left"] = question.missing_left
        split["gain"] = judged.gain
        split["cut"] = split["above"] = 0  # `_move_rows` will part the rows, whatever their bins.
        growth.left_sums[node] = judged.left_sums
        if question.left_codes is not None:
            known = self.splitter.data.schema.categories[question.feature]
            words = question.against_default(len(known))
            growth.category_sets[node] = 0
            growth.category_sets[node, : len(words)] = words

    # The grown tree.

    def keep_nodes(self, kept: Ints) -> None:
        """Follow a pruned tree's new numbers."""
        new_numbers = {old: new for new, old in enumerate(kept.tolist())}
        self.overruled = {
            new_numbers[node]: question
            for node, question in self.overruled.items()
            if node in new_numbers
        }
        self.declined = {new_numbers[node] for node in self.declined & new_numbers.keys()}

    @property
    def has_rare_sets(self) -> bool:
        """Whether it chose a set in a column whose categories the splitters do not have."""
        unsearched = self.translator.data.unsearched
        return any(question.feature in unsearched for question in self.overruled.values())

    def completed(self, tree: Tree) -> Tree:
        """The tree with what the splitter cannot know: values inside bins, and rare categories."""
        if not self.overruled:
            return tree
        translator = self.translator
        neighbours = np.array(tree._neighbours)
        sets = tree.sets
        for node, question in self.overruled.items():
            if tree.nodes["left"][node] < 0:  # It was pruned, or the leaves ran out first.
                continue
            if question.left_codes is None:
                neighbours[node] = translator.values_around(question)
            elif question.feature in translator.data.unsearched:
                words = question.against_default(
                    len(translator.schema.categories[question.feature])
                )
                sets = np.pad(sets, [(0, 0), (0, max(len(words) - sets.shape[1], 0))])
                sets[tree.nodes["categories"][node], : len(words)] = words
        return replace(tree, sets=sets, _neighbours=neighbours)
