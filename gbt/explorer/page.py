"""Put the numbers, the script and the styles into one piece of HTML."""

import base64
import gzip
import hashlib
import json
import os
import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Unpack

import pandas as pd

from gbt.boosters.monitor import watched_metric
from gbt.data.dataset import Given, TableOrDataset
from gbt.data.types import ColumnKey, ColumnLike, SideColumns
from gbt.estimators.fitted import FittedModel
from gbt.explain.replay import Replay
from gbt.explorer.content import Shown, page_document
from gbt.explorer.naming import Naming
from gbt.explorer.selection import Options
from gbt.objectives.quantile import Quantile
from gbt.plot.curves import curves_by_metric

# Each module of the script comes after those that it imports.
MODULES = """dom controls scale chart gain model loss fit cells rows layout cards tree curve working
    glossary node host page""".split()


def web_file(name: str) -> str:
    return (files("gbt.explorer") / "web" / name).read_text("utf-8")


def joined(modules: list[str]) -> str:
    """Join some of the script's modules into one."""
    code = "\n".join(web_file(f"{name}.js") for name in modules)
    return re.sub(r"^import [^;]*;\n|^export ", "", code, flags=re.MULTILINE)


@cache
def _script() -> tuple[str, str]:
    """Make the script one function, and name the element that it defines.

    The name holds a hash, so that one notebook can show pages from two versions of gbt.
    """
    code = joined(MODULES)
    style = json.dumps(web_file("style.css"))
    tag = f"gbt-explorer-{hashlib.blake2b((code + style).encode(), digest_size=4).hexdigest()}"
    return f'(() => {{\n"use strict";\n{code}\ndefineExplorer("{tag}", {style});\n}})();', tag


class Explorer:
    """A page from `gbt.explore`. It shows itself in Jupyter, and needs no kernel and no network."""

    def __init__(self, models: list[Shown], metric: str, **options: Unpack[Options]) -> None:
        document = page_document(models, metric, **options)
        text = json.dumps(document, allow_nan=False, separators=(",", ":"))
        # In base64, users' text is out of reach of the HTML parser and of MathJax.
        self._numbers = base64.b64encode(gzip.compress(text.encode(), 4, mtime=0)).decode()
        self._summary = document["summary"]

    def _repr_html_(self) -> str:
        script, tag = _script()
        return (
            f'<{tag} data-numbers="{self._numbers}">'
            "gbt's explorer needs JavaScript. In Jupyter, run this cell or trust the notebook."
            f"</{tag}>\n<script>\n{script}\n</script>"
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page as one HTML file."""
        Path(path).write_text(
            '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            '<meta name="color-scheme" content="light dark">\n<link rel="icon" href="data:,">\n'
            f'<title>Inside the trees</title>\n<body style="margin:0">\n{self._repr_html_()}\n'
            "</body>\n</html>\n",
            "utf-8",
        )

    def __repr__(self) -> str:
        return f"<Explorer of {self._summary}: show it in Jupyter, or save it>"


def _watched_losses(history: pd.DataFrame, replay: Replay) -> tuple[str, dict[str, pd.Series]]:
    """Find the metric that early stopping watches, and its curve on each data set."""
    with replay.threads():
        recipe = replay.recipe(replay.ensemble.n_kept - 1)
    metric = watched_metric(recipe)
    losses = curves_by_metric(history).get(metric)
    if not losses:  # AdaBoost.R2 measures only its single trees on the training rows.
        return "weighted error of each tree", {"train": history["train_tree_error"]}
    objective = getattr(recipe, "objective", None)
    if isinstance(objective, Quantile) and metric == objective.metric_name:
        metric += f" at α = {objective.alpha}"
    return metric, losses


def explore(
    model: FittedModel,
    X: TableOrDataset,
    y: ColumnLike | None = None,
    *,
    private: bool = True,
    dots: int | None = None,
    rounds: int | Iterable[int] | None = None,
    nodes: int | None = None,
    points: int | None = None,
    overlays: int | None = None,
    features: ColumnKey | Iterable[ColumnKey] | None = None,
    output: int | None = None,
    sample_weight: ColumnLike | None = None,
    qid: ColumnLike | None = None,
    offset: ColumnLike | None = None,
    side: SideColumns | None = None,
    groups: ColumnLike | None = None,
) -> Explorer:
    """Make a page on which to step through the rounds, and to question each node.

    By default every figure in the page is of at least 5 rows (see docs/explorer.md), and it stays
    within about 3 MB. Its foot says what it holds and what it left out.

    Parameters
    ----------
    model : fitted estimator
    X, y, sample_weight, qid, offset, side, groups
        What `fit` was given. Other data is refused.
    private : bool, default True
        Draw the rows as cells with their means, and fold each split that sets fewer than 5 rows
        apart. False is for public data: it adds every split and candidate, and dots for single
        rows, with their labels, values and paths.
    dots : int, optional
        How many rows a page with `private=False` draws. By default 400.
    rounds : int or list of int, optional
        How many rounds have candidates, or which. The others can still be scrubbed.
    nodes : int, optional
        How many of the first nodes of those rounds' trees have their candidates.
    points : int, optional
        About how many thresholds a gain curve has. A node's leading features get eight times as
        many. By default 24; with `private=False`, all of them if the table is small enough.
    overlays : int, optional
        On how many of a node's best features the other split methods' candidates are drawn.
    features : one or two columns, optional
        Those to draw the fit on. By default all of up to two, or else the one of the most gain.
    output : int, optional
        The place of the class, target or quantile to follow. With objective="normal", 1 is σ.

    Returns
    -------
    Explorer
    """
    given = Given(X, y, sample_weight, qid, offset, side, groups)
    replay = model._replay(given)
    metric, losses = _watched_losses(model.history_, replay) if model.trees_ else ("", {})
    watched = None if replay.ensemble.best is None else list(losses)[-1]
    return Explorer(
        [Shown(type(model).__name__, replay, losses, watched, Naming.of(given))],
        metric,
        private=private,
        dots=dots,
        rounds=rounds,
        nodes=nodes,
        points=points,
        overlays=overlays,
        features=features,
        output=output,
    )
