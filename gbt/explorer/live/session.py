"""Answer the page's questions, and keep the changes that stand. It knows nothing of widgets.

A question is a dict. Its "ask" names the method that answers it, and the rest are the arguments.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import cast

import numpy as np
import pandas as pd

from gbt.boosters.config import Config
from gbt.core.part import check_choice
from gbt.data.dataset import Dataset, Given
from gbt.estimators.fitted import FittedModel
from gbt.explorer import privacy
from gbt.explorer.content import Shown, summary
from gbt.explorer.encoding import Document, listed
from gbt.explorer.fits import read_features
from gbt.explorer.live import outcome
from gbt.explorer.live.answers import Answers
from gbt.explorer.live.controls import Value, changed_by, controls_document
from gbt.explorer.live.jobs import Job, Progress
from gbt.explorer.live.refits import HeldOut, Trainer, check_repeatable
from gbt.explorer.live.searches import FEATURES_AT_ONCE
from gbt.explorer.selection import Request
from gbt.explorer.shown import copy_of, shown_of
from gbt.growth.choosing.overruled import Overruled, Ruling

DOTS = 2000  # More would only cover each other. Any other row is drawn when it is asked for.
COLOURS = [6, 4]  # The models are the palette's grey and purple, as blue and orange are signs.
QUESTIONS = "open rest move search curve follow look change overrule undo status stop".split()


@dataclass
class Version:
    """The user's model, or that model after some changes."""

    model: FittedModel
    config: Config
    step: str = "the original"  # the last change, in words
    ruling: Ruling | None = None  # the split that it took, if it did
    held: HeldOut | None = None  # The original is measured at the first change.
    parting: Document | None = None
    overruled: Document | None = None  # where the last change took a split, if it did
    notes: list[str] = field(default_factory=list)


def _snapshot(given: Given) -> Given:
    """The page asks long after the cell has run, when the user may have edited the arrays."""
    X, y, sample_weight, qid, offset, side, groups = given
    return Dataset(X, y, sample_weight, offset, side, qid, groups)._given


class Session:
    """One live page. All its methods are for the kernel's own thread, but for `_refitted`."""

    def __init__(
        self, model: FittedModel, given: Given, validation: Given | None, request: Request
    ) -> None:
        model = copy_of(model)
        self.given = _snapshot(given)
        self.validation = validation and _snapshot(validation)
        shown, self.metric = shown_of(model, self.given, self.validation)
        self.trainer = Trainer(model, self.given, self.validation)
        self.versions = [Version(model, self.trainer.config)]
        self.job: Job[tuple[Version, Shown]] | None = None
        self.begun = self.trainer.config, ""  # what the job is fitting, and that in words

        ensemble = shown.replay.ensemble
        self.features = read_features(ensemble, request.features)
        self.output = request.output
        self.n_dots = DOTS if request.dots is None else request.dots
        with shown.replay.threads():
            data = shown.replay.recipe(0).data.as_predicted
            self.shuffled = privacy.shuffled_rows(data, self.features, ensemble.raw(data.table))
        # Each new page has a number, by which a view finds out that its own is out of date.
        self._numbers = count()
        self._show([shown])

    @property
    def model(self) -> FittedModel:
        return copy_of(self.versions[-1].model)

    def _show(self, models: list[Shown]) -> None:
        about = self.features, self.output, self.shuffled, self.n_dots
        self.answers = [Answers(shown, *about) for shown in models]
        self.page = next(self._numbers)

    def _show_beside(self, changed: Shown | None) -> None:
        """Put another model beside the original, or none."""
        about = self.features, self.output, self.shuffled, self.n_dots
        self.answers[1:] = [] if changed is None else [Answers(changed, *about)]
        self.page = next(self._numbers)

    def _show_version(self, version: Version) -> None:
        is_original = version is self.versions[0]
        self._show_beside(None if is_original else shown_of(version.model, self.given, None)[0])

    def answer(self, ask: str, page: int | None = None, **arguments: object) -> Document:
        """Answer a question. One from a page that is out of date is told only that."""
        check_choice("ask", ask, QUESTIONS)
        if ask not in ("open", "rest") and page != self.page:
            return {"page": self.page, "stale": True}
        method: Callable[..., Document | None] = getattr(self, ask)
        return (method(**arguments) or {}) | {"page": self.page}

    # Looking.

    def open(self) -> Document:
        """All that the page needs before it asks for a round."""
        original, now = self.versions[0], self.versions[-1]
        if not self.answers:
            self._show([shown_of(original.model, self.given, self.validation)[0]])
            self._show_version(now)
        first = self.answers[0]
        models, metric = [answers.shown for answers in self.answers], self.metric
        if now is not original:
            names = ["original", "changed"]
            if original.held and now.held:
                metric = f"held-out {now.held.metric}"
                curves = [pd.Series(original.held.curve), pd.Series(now.held.curve)]
            else:
                curves = [shown.losses["train"] for shown in models]
                metric = f"training {metric}"
            models = [
                shown._replace(name=name, losses={name: curve}, watched=None)
                for shown, name, curve in zip(models, names, curves)
            ]
        n_rounds = max(answers.ensemble.n_kept for answers in self.answers)
        n_outputs = len(first.ensemble.rounds[0].trees)
        return {
            "metric": metric,
            "subject": first.shown.name,
            "summary": summary(first.fit, n_rounds),
            "private": False,
            "rounds": list(range(n_rounds)),
            "models": [answers.opening(shown) for answers, shown in zip(self.answers, models)],
            "colours": None if now is original else COLOURS,
            "holds": [],
            "leftOut": [],
            "controls": controls_document(now.config, original.config),
            "outcome": None if now is original else self._outcome(),
            "outputs": first.fit.subject.scores if n_outputs > 1 else [],
            "output": first.fit.subject.output,
            "nInputs": first.ensemble.schema.n_inputs,
            "nRows": len(self.shuffled),
            "working": self.job is not None,
        }

    def rest(self) -> None:
        """Free the binned and sorted tables, since a widget outlives its page."""
        self.answers = []
        self.page = next(self._numbers)

    def _outcome(self) -> Document:
        original, before, now = self.versions[0], *self.versions[-2:]
        verdicts = []
        if now.held and original.held:
            verdicts.append(outcome.verdict_of(now.held, original.held, "the original"))
        if now.held and before.held and before is not original:
            verdicts.append(outcome.verdict_of(now.held, before.held, "before the last change"))
        losses = [version.held.loss if version.held else np.nan for version in self.versions]
        # A split that was taken is dropped once another is taken above it or in an earlier round.
        rulings = [None, *outcome.rulings_of(now.config)]
        return {
            "steps": [version.step for version in self.versions],
            "standing": [own.step for own in self.versions[1:] if own.ruling in rulings],
            "losses": listed(losses),
            "verdicts": verdicts,
            "parting": now.parting,
            "overruled": now.overruled,
            "notes": outcome.how_held_out(self.trainer, original.model) + now.notes,
        }

    def move(self, rounds: list[list[int]], dot: int | None) -> Document:
        """Some rounds of each model, and one dot's way through all of them."""
        return {
            "rounds": [list(map(own.round, wanted)) for own, wanted in zip(self.answers, rounds)],
            "rows": [] if dot is None else [answers.row(dot) for answers in self.answers],
        }

    def search(self, model: int, round: int, node: int, listed: int = 0) -> Document:
        """A node's search, with the `listed` features that the page has already, and more."""
        answers = self.answers[model]
        with answers.replay.threads():
            return {"search": answers.search(round).of_node(node, listed + FEATURES_AT_ONCE)}

    def curve(self, model: int, round: int, node: int, column: int, whole: bool) -> Document:
        answers = self.answers[model]
        with answers.replay.threads():
            return {"curve": answers.search(round).of_feature(node, column, whole)}

    def follow(self, label: str) -> Document:
        """Find a row by its label, and make it a dot if it is none."""
        labels = self.answers[0].shown.naming.rows
        names = self.shuffled if labels is None else labels[self.shuffled]
        places = np.flatnonzero([str(name) == label for name in names])
        if not len(places):
            raise ValueError(f"no row that the model was trained on has the label {label!r}")
        row = self.shuffled[places[0]]
        if places[0] >= self.n_dots:
            self.shuffled = np.insert(np.delete(self.shuffled, places[0]), self.n_dots, row)
            self.n_dots += 1
            self._show([answers.shown for answers in self.answers])
        return {"dot": int(np.searchsorted(self.answers[0].fit.dots, row))}

    def look(self, output: int, features: list[int]) -> None:
        """Follow another output, or draw the fit on other columns."""
        self.output, self.features = output, features
        self._show([answers.shown for answers in self.answers])

    # Changing.

    def change(self, name: str, value: Value) -> Document:
        """Begin a refit with a new value in a control. It takes in any that is under way."""
        if self.job is None:
            return self._begin(*changed_by(self.versions[-1].config, name, value))
        config, step = changed_by(self.begun[0], name, value)
        return self._begin(config, f"{self.begun[1]}; {step}")

    def overrule(self, round: int, node: int, column: int, n: int, missing: int) -> Document:
        """Begin a refit in which a node of the newest model takes one of its candidates."""
        config, answers = self.versions[-1].config, self.answers[-1]
        if config.chooser is not None and not isinstance(config.chooser, Overruled):
            raise ValueError("this model's splits are its own chooser's, so none can be overruled")
        with answers.replay.threads():
            search = answers.search(round)
            split = search.split_of(node, column, n, missing)
        output = answers.tree_index(round) % len(answers.ensemble.rounds[round].trees)
        ruling = Ruling.of(round, output, outcome.path_to(search.grown.tree, node), split)
        # What lies below the node will grow anew, and so will the later rounds of boosting.
        rulings = outcome.rulings_of(config)
        kept = [old for old in rulings if not old.follows(ruling, config.booster)]
        chooser = Overruled([tuple(own) for own in (*kept, ruling)])  # A pickle names no class.
        changed = config.owner._configure(config.params, chooser=chooser)
        return self._begin(changed, f"tree {search.grown.index}, node {node}", ruling)

    def _begin(self, config: Config, step: str, ruling: Ruling | None = None) -> Document:
        check_repeatable(self.versions[0].model._fitted)
        self.stop()
        self.begun = config, step
        n_measured = 2 if self.versions[0].held is None else 1
        n_stages = 2 + n_measured * len(self.trainer.folds)
        self.job = Job(lambda progress: self._refitted(config, step, ruling, progress), n_stages)
        return self.status()

    def _refitted(
        self, config: Config, step: str, ruling: Ruling | None, progress: Progress
    ) -> tuple[Version, Shown]:
        """The job. Its replays are its own, since the kernel's thread may be using the page's."""
        original = self.versions[0]
        model = self.trainer.fit(config, progress)
        version = Version(model, config, step, ruling)
        if ruling is not None:
            tree, nodes = outcome.nodes_along(model._fitted, ruling)
            if tree is None or not outcome.is_obeyed(model._fitted, ruling):
                raise ValueError(
                    "that split was not made: a constraint, pruning, max_leaves or early stopping "
                    "left no room for it"
                )
            version.step += f": your split, {tree.describe(nodes[-1])}"
            version.overruled = {"round": ruling.round, "node": nodes[-1]}
        shown, _ = shown_of(model, self.given, None)
        if original.held is None:
            replay = original.model._replay(self.given)
            original.held = self.trainer.held_out(original.config, replay, "original", progress)
        version.held = self.trainer.held_out(config, shown.replay, "changed", progress)
        progress.begin("Finding where the models part")
        version.parting = outcome.parting_of(original.model, model, self.given)
        rulings = outcome.rulings_of(config)
        version.notes = outcome.about_rulings(rulings, model._fitted, version.held)
        return version, shown

    def status(self) -> Document:
        """How far the refit has got. Once it is done, its model becomes the newest."""
        job = self.job
        if job is not None and job.thread.is_alive():
            return {"progress": {"text": job.progress.text, "share": job.progress.share}}
        self.job = None
        if job is not None and job.error is not None:
            raise job.error
        if job is not None:
            version, shown = cast(tuple[Version, Shown], job.result)
            version.notes += dict.fromkeys(job.warnings)
            self._show_beside(shown)
            self.versions.append(version)
        return {"progress": None}

    def stop(self) -> None:
        """Drop the refit that is under way. The model stays as it was."""
        if self.job is not None:
            self.job.stop()
            self.job = None

    def undo(self) -> None:
        """Take back the last change."""
        self.stop()
        if len(self.versions) > 1:
            self._show_version(self.versions[-2])
            self.versions.pop()
