"""Put the numbers, the script and the styles into one piece of HTML."""

import base64
import gzip
import hashlib
import json
import os
import re
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from gbt.data.given import Given
from gbt.explorer.content import Shown, page_document

MODULES = "dom chart gain rounds tree curve node page".split()  # each after those that it imports


@cache
def _script() -> tuple[str, str]:
    """The modules as one function, and the name of the element that it defines.

    The name holds a hash, so that one notebook can show pages from two versions of gbt.
    """
    web = files("gbt.explorer") / "web"
    code = "\n".join((web / f"{name}.js").read_text("utf-8") for name in MODULES)
    code = re.sub(r"^import [^;]*;\n|^export ", "", code, flags=re.MULTILINE)
    style = json.dumps((web / "style.css").read_text("utf-8"))
    tag = f"gbt-explorer-{hashlib.blake2b((code + style).encode(), digest_size=4).hexdigest()}"
    return f'(() => {{\n"use strict";\n{code}\ndefineExplorer("{tag}", {style});\n}})();', tag


class Explorer:
    """A page from `gbt.explore`. It shows itself in Jupyter, and needs no kernel and no network."""

    def __init__(self, models: list[Shown], metric: str, **selection: Any) -> None:
        document = page_document(models, metric, **selection)
        text = json.dumps(document, allow_nan=False, separators=(",", ":"))
        # In base64, users' text is out of reach of the HTML parser and of MathJax.
        self._numbers = base64.b64encode(gzip.compress(text.encode(), 4, mtime=0)).decode()
        self._summary = document["summary"]

    def _repr_html_(self) -> str:
        script, tag = _script()
        return (
            f'<{tag} data-numbers="{self._numbers}" data-lm-suppress-shortcuts="true">'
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


def explore(
    model: Any, X: Any, y: Any = None, *, rounds: Any = None, nodes: int | None = None,
    points: int = 32, overlays: int | None = None, features: Any = None, output: int | None = None,
    sample_weight: Any = None, qid: Any = None, offset: Any = None, side: Any = None,
) -> Explorer:  # fmt: skip
    """A page on which to step through the rounds, grow each tree, and question its nodes.

    By default it holds what fits in about 2 MB, and says what it left out. That includes the
    values of up to 400 training rows, so mind where you publish it.

    Parameters
    ----------
    model : fitted estimator
    X, y, sample_weight, qid, offset, side
        What `fit` was given. Other data is refused.
    rounds : int or list of int, optional
        How many rounds to hold, or which.
    nodes : int, optional
        How many of each tree's first nodes have their candidates.
    points : int, default 32
        The most thresholds on a gain curve. A node's leading features get eight times as many.
    overlays : int, optional
        On how many of a node's best features the three split methods are compared.
    features : one or two columns, optional
        Those to draw the fit on. By default all of up to two, or else the one of the most gain.
    output : int, optional
        The place of the class, target or quantile to follow.

    Returns
    -------
    Explorer
    """
    replay = model._replay(Given(X, y, sample_weight, qid, offset, side))
    history = model.history_.iloc[: model.n_estimators_]
    metric = history.columns[-1].split("_", 1)[1] if len(history.columns) else ""
    losses = {
        name.removesuffix(f"_{metric}"): curve
        for name, curve in history.items()
        if name.endswith(f"_{metric}")
    }
    return Explorer(
        [Shown(type(model).__name__, replay, losses)], metric, rounds=rounds, nodes=nodes,
        points=points, overlays=overlays, features=features, output=output,
    )  # fmt: skip
