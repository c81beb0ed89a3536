"""An estimator's docstring lists the parameters that it offers."""

import inspect
import textwrap
from dataclasses import fields
from typing import TypeVar

from gbt.boosters.parameters import FACTS
from gbt.estimators.base import Model

Estimator = TypeVar("Estimator", bound=Model)


def documented(estimator: type[Estimator]) -> type[Estimator]:
    """Add a NumPy-style Parameters section to an estimator's docstring."""
    defaults = {field.name: field.default for field in fields(estimator)}
    lines = [inspect.cleandoc(estimator.__doc__ or ""), "", "Parameters", "----------"]
    for name in sorted(defaults, key=list(FACTS).index):
        meaning = FACTS[name].meaning
        text = textwrap.fill(meaning, 92, initial_indent="    ", subsequent_indent="    ")
        lines += [f"{name} : default {defaults[name]!r}", text]
    estimator.__doc__ = "\n".join(lines)
    return estimator
