"""The reference has every public name, and docs/reference.md lists those of today."""

import inspect
import re

import pytest
from sklearn.base import BaseEstimator

import gbt
from docs import reference

GROUPS = reference.groups()
PAGES = dict(page for group in GROUPS for page in reference.pages_of(group).values())
MODULES = [gbt, gbt.course, gbt.dask, gbt.presets, gbt.datasets, gbt.textbook]
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in MODULES
    for name in module.__all__
}
CLASSES = [name for name, thing in PUBLIC.items() if inspect.isclass(thing)]


def test_the_page_is_current():
    is_current = reference.index(GROUPS) == reference.PAGE.read_text("utf-8")
    assert is_current, "run `python docs/reference.py`"


def test_every_public_name_has_a_heading():
    headings = re.findall(r"^#+ `?([\w.]+)`?$", "\n".join(PAGES.values()), re.MULTILINE)
    assert set(PUBLIC) <= set(headings)


def test_a_checkout_lists_every_public_name():
    assert set(PUBLIC) <= set(re.findall(r"gbt[\w.]+", reference.PAGE.read_text("utf-8")))


def test_no_two_pages_differ_only_in_case():
    """They would be one file on Windows and macOS."""
    assert len({name.lower() for name in PAGES}) == len(PAGES)


@pytest.mark.parametrize("name", CLASSES)
def test_every_public_method_and_property_is_on_its_class_s_page(name):
    kind = PUBLIC[name]
    described = set(re.findall(r"^## `(\w+)", PAGES[f"{name}.md"], re.MULTILINE))
    public = {
        member
        for member in dir(kind)
        if hasattr(inspect.getattr_static(kind, member), "__get__")
        and not re.fullmatch(r"_.*|set_\w+_request", member)
        and not hasattr(BaseEstimator, member)
    }
    assert public <= described


@pytest.mark.parametrize("name", [name for name in CLASSES if hasattr(PUBLIC[name], "fit")])
def test_every_parameter_of_an_estimator_is_listed_once(name):
    section = PAGES[f"{name}.md"].split("**Parameters**\n\n")[1].split("\n\n")[0]
    parameters = PUBLIC[name]().get_params(deep=False)
    assert sorted(re.findall(r"^- \*\*(\w+)\*\*", section, re.MULTILINE)) == sorted(parameters)
