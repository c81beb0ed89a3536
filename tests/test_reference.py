"""docs/reference.md has every public name, and says what the docstrings say today."""

import inspect
import re

import pytest
from sklearn.base import BaseEstimator

import gbt
from docs import reference

TEXT = reference.PAGE.read_text("utf-8")
MODULES = [gbt, gbt.dask, gbt.presets, gbt.datasets, gbt.textbook]
CLASSES = [name for name in gbt.__all__ if inspect.isclass(getattr(gbt, name))]


def test_the_page_is_current():
    is_current = reference.page() == TEXT
    assert is_current, "run `python docs/reference.py`"


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_every_public_name_has_a_heading(module):
    headings = set(re.findall(r"^#+ `([\w.]+)`$", TEXT, re.MULTILINE))
    assert {f"{module.__name__}.{name}" for name in module.__all__} <= headings


def section_of(kind):
    """The text that describes a class's members: its own, and that of its public bases."""
    if hasattr(kind, "fit"):
        return TEXT.split("## Methods of the estimators")[1].split("## Parts")[0]
    titles = [f"`gbt.{base.__name__}`" for base in kind.__mro__ if base.__name__ in CLASSES]
    if issubclass(kind, BaseEstimator):
        titles.append("Every part")
    return "".join(re.split(r"\n###? ", TEXT.split(f"### {title}")[1])[0] for title in titles)


@pytest.mark.parametrize("name", CLASSES)
def test_every_public_method_and_property_is_described(name):
    kind = getattr(gbt, name)
    described = set(re.findall(r"^#### `(\w+)", section_of(kind), re.MULTILINE))
    public = {
        member
        for member in dir(kind)
        if hasattr(inspect.getattr_static(kind, member), "__get__")
        and not re.fullmatch(r"_.*|set_\w+_request", member)
        and not hasattr(BaseEstimator, member)
    }
    assert public <= described


def test_every_parameter_of_every_estimator_is_listed_once():
    section = TEXT.split("## Parameters of the estimators")[1].split("\n## ")[0]
    estimators = [getattr(gbt, name) for name in CLASSES if hasattr(getattr(gbt, name), "fit")]
    parameters = {name for estimator in estimators for name in estimator().get_params(deep=False)}
    assert sorted(re.findall(r"^- \*\*(\w+)\*\*", section, re.MULTILINE)) == sorted(parameters)
