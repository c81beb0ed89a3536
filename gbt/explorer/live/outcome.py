"""Say what came of the changes: which model is better on new rows, and where the two part."""

import re

import numpy as np

from gbt.boosters.config import Config
from gbt.boosters.parameters import FACTS
from gbt.data.dataset import Given
from gbt.estimators.fitted import FittedModel
from gbt.explain.divergence import diverge
from gbt.explorer.encoding import Document
from gbt.explorer.live.refits import HeldOut, Trainer
from gbt.explorer.words import counted
from gbt.growth.choosing.overruled import Overruled, Ruling
from gbt.model.ensemble import Ensemble
from gbt.model.tree import Tree

NAMES = {"a": "the original", "b": "the changed model"}


def rulings_of(config: Config) -> list[Ruling]:
    """The splits that were taken by hand."""
    return config.chooser.rulings if isinstance(config.chooser, Overruled) else []


def path_to(tree: Tree, node: int) -> str:
    """The way from the root to a node, as a `Chooser` is told it."""
    path, parents = "", tree.parents
    while node:
        path = "LR"[node - tree.nodes["left"][parents[node]]] + path
        node = int(parents[node])
    return path


def nodes_along(ensemble: Ensemble, ruling: Ruling) -> tuple[Tree | None, list[int]]:
    """A ruling's tree, and the nodes from its root to the ruling's own, as far as it has them."""
    if ruling.round >= ensemble.n_kept:
        return None, []
    tree = ensemble.rounds[ruling.round].trees[ruling.output]
    nodes = [0]
    for side in ruling.path:
        if (left := int(tree.nodes["left"][nodes[-1]])) < 0:
            break
        nodes.append(left + (side == "R"))
    return tree, nodes


def columns_along(ensemble: Ensemble, ruling: Ruling) -> list[object]:
    """What those nodes split on."""
    tree, nodes = nodes_along(ensemble, ruling)
    if tree is None:
        return []
    splits = [node for node in nodes if tree.nodes["left"][node] >= 0]
    return [tree.schema.label(tree.column_of(node)) for node in splits]


def is_obeyed(ensemble: Ensemble, ruling: Ruling) -> bool:
    """Whether the model has the ruling's very split at the ruling's place."""
    tree, nodes = nodes_along(ensemble, ruling)
    if tree is None or columns_along(ensemble, ruling)[len(ruling.path) :] != [ruling.feature]:
        return False
    sides = tree.goes_left(nodes[-1])
    if sides is None:
        return bool(tree.nodes["threshold"][nodes[-1]] == ruling.threshold)
    known = tree.schema.categories[tree.column_of(nodes[-1])]
    return set(known[sides[:-1]]) == set(ruling.categories or ())


def parting_of(original: FittedModel, changed: FittedModel, given: Given) -> Document:
    """Write the first node at which two models part."""
    X, y, sample_weight, qid, offset, side, groups = given
    found = diverge(
        original, changed, X, y, sample_weight, qid, offset=offset, side=side, groups=groups
    )
    each = len(original._fitted.rounds[0].trees)
    if found.tree is None and found.thresholds.empty:
        return {"text": "The two models never part: they have the same trees.", "node": None}
    if found.tree is None:
        tree, node = (int(found.thresholds[name].iloc[0]) for name in ("tree", "node"))
        text = (
            "They treat the training rows alike, but a new row can part them: first in tree "
            f"{tree}, at node {node}."
        )
        return {"text": text, "round": tree // each, "output": tree % each, "node": node}
    index, output = divmod(found.tree, each)
    reason = re.sub(r"(?<=only )[ab]\b", lambda name: NAMES[name[0]], str(found.reason))
    text = f"They first part in tree {found.tree}, at node {found.node}: {reason}."
    if "other columns" in reason:
        # A count of the rows that go differently would depend on which side each calls "yes".
        for model, why, name in zip((original, changed), found.explanations, NAMES.values()):
            if why is not None:
                text += f" {name.capitalize()} asks {model.trees_[found.tree].describe(why.node)}."
    elif len(found.rows):
        text += f" {counted(len(found.rows), 'row goes', 'rows go')} differently."
    return {"text": text, "round": index, "output": output, "node": found.node}


def verdict_of(held: HeldOut, other: HeldOut, than: str) -> Document:
    """Write whether a version does better than another, and whether the folds agree on that."""
    gains = held.sign * (other.finals - held.finals)
    gain = float(gains.mean())
    if np.isnan(gain):
        return {"text": f"The held-out {held.metric} cannot be worked out.", "lean": 0}
    if not gains.any():
        return {"text": f"On new rows it does just as well as {than}.", "lean": 0}
    share = f"{100 * abs(gain / other.loss):.2g}% " if 0 < abs(gain) < abs(other.loss) else ""
    text = f"On new rows it does {share}{'better' if gain > 0 else 'worse'} than {than}"
    n_agreeing = int((np.sign(gains) == np.sign(gain)).sum())
    if len(gains) == 1:
        doubt = _doubt_of_one_sample(held, other)
        return {"text": f"{text}. {doubt}".strip(), "lean": 0 if doubt else int(np.sign(gain))}
    if n_agreeing == len(gains):
        return {"text": f"{text}, and all {len(gains)} folds agree.", "lean": int(np.sign(gain))}
    doubt = f"The folds disagree ({n_agreeing} of {len(gains)} say so), so that may be chance"
    return {"text": f"{text} on average. {doubt}.", "lean": 0}


def _doubt_of_one_sample(held: HeldOut, other: HeldOut) -> str:
    """Say why a difference may be chance, unless it is over two of its paired standard errors."""
    if held.shares is None or held.row_losses is None or other.row_losses is None:
        return "That is one sample of rows, and another may say otherwise."
    gaps = held.row_losses - other.row_losses
    mean = held.shares @ gaps
    error = np.linalg.norm(held.shares * (gaps - mean))
    n_rows = int(np.count_nonzero(held.shares))
    if n_rows > 1 and abs(mean) > 2 * error:
        return ""
    return f"On {counted(n_rows, 'row')}, so small a gap may be chance."


def how_held_out(trainer: Trainer, original: FittedModel) -> list[str]:
    """Say which rows the losses are of, and whether those had any say in the original."""
    if trainer.validation is not None:
        notes = ["Both losses are of X_val."]
        if original._fitted.best is not None and not trainer.config.early_stopping_rounds:
            notes.append("If the original stopped early on those rows, they flatter it.")
        return notes
    if not trainer.folds:
        return ["There are too few rows or groups to hold any out. X_val= gives new ones."]
    rows = f"each of {len(trainer.folds)} folds in turn"
    if len(trainer.folds) == 1:
        rows = f"the same {counted(len(trainer.folds[0][1]), 'row')}"
    notes = [
        f"The models below have seen every row. So both were also fitted without {rows}, and "
        "measured there (X_val= gives new rows instead)."
    ]
    params = original.get_params(deep=False)
    left_open = [name for name in params if repr(params[name]) == "'auto'"]
    if tuned := [name for name in left_open if name in FACTS and FACTS[name].is_tuned]:
        notes.append(f"Both keep what the original chose from all the rows: {', '.join(tuned)}.")
    return notes


def _why_not_made(ensemble: Ensemble, ruling: Ruling) -> str:
    tree, nodes = nodes_along(ensemble, ruling)
    split = f"Your split on {ruling.feature} in round {ruling.round}"
    if tree is None:
        return f"{split} is not made, since the model now stops before that round."
    where = "at" if len(nodes) > len(ruling.path) else "below"
    return f"{split}, {where} node {nodes[-1]}, is not made: its tree has no room for it now."


def about_rulings(rulings: list[Ruling], ensemble: Ensemble, held: HeldOut | None) -> list[str]:
    """Say where the reader's splits could not be made, or were made of other rows."""
    notes = [
        _why_not_made(ensemble, ruling) for ruling in rulings if not is_obeyed(ensemble, ruling)
    ]
    folds = [] if held is None else held.ensembles
    n_unlike = sum(
        any(columns_along(fold, ruling) != columns_along(ensemble, ruling) for ruling in rulings)
        for fold in folds
    )
    if n_unlike:
        which = f"{n_unlike} of the {len(folds)} folds" if len(folds) > 1 else "that fit"
        notes.append(
            f"In {which}, the tree asks other questions on the way to your split, so the split "
            "meets other rows there or is not made."
        )
    return notes
