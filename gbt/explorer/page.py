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
from typing import Unpack

from gbt.estimators.fitted import FittedModel
from gbt.explorer.content import Shown, page_document
from gbt.explorer.selection import Options
from gbt.explorer.shown import copy_of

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
    """A page from `gbt.explore`. In a notebook it is also a widget, which asks the kernel."""

    def __init__(
        self,
        models: list[Shown],
        metric: str,
        model: FittedModel | None = None,
        **options: Unpack[Options],
    ) -> None:
        self._model = model
        document = page_document(models, metric, **options)
        text = json.dumps(document, allow_nan=False, separators=(",", ":"))
        # In base64, users' text is out of reach of the HTML parser and of MathJax.
        self._numbers = base64.b64encode(gzip.compress(text.encode(), 4, mtime=0)).decode()
        self._summary = document["summary"]

    @property
    def model(self) -> FittedModel:
        """A copy of the model as it now stands, with any changes that were made on a live page."""
        if self._model is None:
            raise AttributeError("a comparison's page has several models: see Comparison.models")
        return copy_of(self._model)

    def _repr_html_(self) -> str:
        script, tag = _script()
        return (
            f'<{tag} data-numbers="{self._numbers}">'
            "gbt's explorer needs JavaScript. In Jupyter, run this cell or trust the notebook."
            f"</{tag}>\n<script>\n{script}\n</script>"
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the saved page as one HTML file. It is of the model that `explore` was given."""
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
