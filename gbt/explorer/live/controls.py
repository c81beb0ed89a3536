"""The parameters that the page can change: what its controls show, and what a new value means.

Two controls stand for one parameter where that is a part with a size: the split method with its
bins, and the sampler with its share of the rows. A new part keeps the size of the old one, so that
like is compared with like.
"""

import copy
from collections.abc import Callable
from typing import NamedTuple, TypeAlias, cast

from gbt.boosters.config import Config
from gbt.boosters.parameters import Params
from gbt.boosters.sampling import GOSS, MVS, Sampler, Uniform, read_sampler
from gbt.core.limits import MAX_BINS
from gbt.core.part import check_choice, check_number
from gbt.explorer.encoding import Document
from gbt.growth.methods import NAMES, Approx, Exact, Hist, Random, SplitMethod, read_method

Value: TypeAlias = str | float | None  # None is an empty box.

OWN = "your own"
METHODS = {
    "exact": "exact",
    "approx": "approximate",
    "local": "approximate, per node",
    "hist": "histogram",
    "random": "random",
}
SAMPLERS = {"none": "all the rows", "uniform": "uniform", "goss": "GOSS", "mvs": "MVS"}
USUAL_SHARE = 0.3  # GOSS's default, which the other samplers then start from too


class Control(NamedTuple):
    label: str
    hint: str
    value: Value
    change: Callable[[Value], Params] | None  # This is None while the control has no meaning.
    choices: dict[str, str] | None = None
    empty: str = ""  # what an empty box stands for

    def words(self) -> str:
        """Its value, as the page shows it."""
        if self.choices is not None:
            return self.choices.get(str(self.value), OWN)
        return self.empty if self.value is None else f"{self.value:g}"


# The split method.


def _method_key(method: SplitMethod) -> str:
    if type(method) is Approx:
        return "local" if method.proposal == "local" else "approx"
    keys: dict[type, str] = {Exact: "exact", Hist: "hist", Random: "random"}
    return keys.get(type(method), OWN)


def _size_of(method: SplitMethod) -> int | None:
    if type(method) is Approx:
        return round(1 / method.eps)
    if type(method) is Random:
        return int(method.n_thresholds)
    return int(method.max_bins) if type(method) is Hist else None


def _sized(method: SplitMethod, size: Value) -> Params:
    if isinstance(method, Random):
        return {"split_method": Random(cast(int, size))}
    check_number("the number of bins", size, 2, MAX_BINS, whole=True)
    bins = cast(int, size)
    sized = Approx(1 / bins, method.proposal) if isinstance(method, Approx) else Hist(bins)
    return {"split_method": sized}


def _method_controls(config: Config) -> dict[str, Control]:
    method = read_method(config.split_method)
    size, is_random = _size_of(method), type(method) is Random

    def other_method(key: Value) -> Params:
        check_choice("split_method", key, METHODS)
        other = NAMES[str(key)]()
        both_have_bins = isinstance(method, Hist | Approx) and isinstance(other, Hist | Approx)
        return _sized(other, size) if both_have_bins and size else {"split_method": key}

    return {
        "method": Control(
            "split method",
            "split_method: which thresholds are tried",
            _method_key(method),
            other_method,
            METHODS,
        ),
        "bins": Control(
            "thresholds" if is_random else "bins",
            "Hist(max_bins), Approx(eps=1 / bins) or Random(n_thresholds)",
            size,
            None if size is None else lambda bins: _sized(method, bins),
            empty="–",
        ),
    }


# The sampler.


def _share_of(sampler: Sampler | None) -> float | None:
    if type(sampler) is GOSS:
        return round(sampler.top_rate + sampler.other_rate, 12)
    if type(sampler) is Uniform or type(sampler) is MVS:
        return float(sampler.rate)
    return None


def _sampling(sampler: Sampler | None, share: Value) -> Params:
    """The parameters for a sampler like this one, which draws that share of the rows."""
    if sampler is None:
        return {"sampler": None, "subsample": 1.0}
    check_number("the share of the rows", share, 0, 1, above=True)
    rate = cast(float, share)
    if isinstance(sampler, Uniform):
        return {"sampler": None, "subsample": rate}
    sizes = {"rate": rate}
    if isinstance(sampler, GOSS):
        top_rate = round(rate * sampler.top_rate / (sampler.top_rate + sampler.other_rate), 12)
        sizes = {"top_rate": top_rate, "other_rate": round(rate - top_rate, 12)}
    return {"sampler": copy.copy(sampler).set_params(**sizes), "subsample": 1.0}


def _sampler_controls(config: Config) -> dict[str, Control]:
    sampler = read_sampler(config.sampler, config.subsample)
    share = _share_of(sampler)
    samplers = {"none": None, "uniform": Uniform(USUAL_SHARE), "goss": GOSS(), "mvs": MVS()}
    key = next((key for key, kind in samplers.items() if type(kind) is type(sampler)), OWN)

    def other_sampler(other: Value) -> Params:
        check_choice("sampler", other, SAMPLERS)
        return _sampling(samplers[str(other)], share or USUAL_SHARE)

    return {
        "sampler": Control(
            "sampler", "sampler or subsample: the rows of a tree", key, other_sampler, SAMPLERS
        ),
        "share": Control(
            "share of rows",
            "the share of the rows that the sampler draws",
            share,
            None if share is None else lambda rate: _sampling(sampler, rate),
            empty="–",
        ),
    }


# Plain numbers.

NUMBERS = {
    "max_depth": ("depth", "the most questions on the way to a leaf"),
    "reg_lambda": ("λ", "it draws each leaf's weight towards 0"),
    "min_split_gain": ("γ", "the gain that a split must beat"),
    "learning_rate": ("rate", "the share of each tree that is added"),
}


def _number_control(config: Config, name: str) -> Control:
    label, meaning = NUMBERS[name]
    given = config.params[name]
    emptied = None if name == "max_depth" else config.owner._defaults()[name]
    if name == "learning_rate":
        emptied = given  # Its "auto" would be tuned on the rows that are held out here.
    return Control(
        label,
        f"{name}: {meaning}",
        None if given in (None, "auto") else float(cast(float, given)),
        lambda value: {name: emptied if value is None else value},
        empty="no limit" if emptied is None else str(emptied),
    )


def controls_of(config: Config) -> dict[str, Control]:
    """The controls for those of the parameters that the estimator has."""
    controls = _method_controls(config) if "split_method" in config.params else {}
    controls |= {name: _number_control(config, name) for name in NUMBERS if name in config.params}
    if {"sampler", "subsample"} <= config.params.keys():
        controls |= _sampler_controls(config)
    return controls


def controls_document(config: Config, original: Config) -> list[Document]:
    at_first = controls_of(original)
    return [
        {
            "name": name,
            "label": control.label,
            "hint": control.hint,
            "value": control.value,
            "choices": control.choices,
            "empty": control.empty,
            "disabled": control.change is None,
            "changed": control.value != at_first[name].value,
        }
        for name, control in controls_of(config).items()
    ]


def changed_by(config: Config, name: str, value: Value) -> tuple[Config, str]:
    """The checked configuration once a control has a new value, and that change in words."""
    control = controls_of(config)[name]
    if control.change is None:
        raise ValueError(f"{control.label} cannot be set with the present choices")
    changed = config.owner._configure(config.params, **control.change(value))
    return changed, f"{control.label}: {control.words()} → {controls_of(changed)[name].words()}"
