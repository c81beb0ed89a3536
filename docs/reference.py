"""Write reference.md from the docstrings of gbt's public names: `python docs/reference.py`."""

import inspect
import re
import textwrap
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import gbt
import gbt.dask
from gbt.core.cached import cached_property
from gbt.core.part import Part
from gbt.estimators.base import Model

PAGE = Path(__file__).with_suffix(".md")
WIDTH = 100
SECTION_TITLE = re.compile(r"^([A-Z][a-z]+)\n-{3,}$", re.MULTILINE)  # as in NumPy's docstrings

INTRODUCTION = """# Reference

Every public name, with its docstring. `python docs/reference.py` writes this page, so change the
docstrings and not the page. [Parameters](parameters.md) says how the choices work together.

Estimators and parts also have scikit-learn's own methods, such as `get_params`."""


class Entry(NamedTuple):
    """One item of a docstring's section, such as a parameter."""

    name: str
    kind: str
    description: str


def split_sections(docstring: str) -> tuple[str, dict[str, str]]:
    """The text before the first section, and each section's text by its title."""
    opening, *titles_and_texts = SECTION_TITLE.split(docstring)
    return opening.rstrip(), dict(zip(titles_and_texts[::2], titles_and_texts[1::2]))


def read_entries(section: str) -> list[Entry]:
    """An entry is a line `name : kind`, and the indented lines below it."""
    entries = []
    for text in re.split(r"\n(?=\S)", section.strip()):
        heading, _, description = text.partition("\n")
        name, _, kind = heading.partition(" : ")
        entries.append(Entry(name, kind, " ".join(description.split())))
    return entries


def bullet(text: str) -> str:
    return textwrap.fill(
        text,
        WIDTH,
        initial_indent="- ",
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def entry_as_bullet(entry: Entry) -> str:
    text = f"**{entry.name}**".replace("****", r"**\*\*")  # as in **choices
    if entry.kind:
        text += f" ({entry.kind})"
    return bullet(f"{text}: {entry.description}" if entry.description else text)


def docstring_blocks(thing: object) -> list[str]:
    """A docstring as paragraphs of Markdown."""
    opening, sections = split_sections(inspect.getdoc(thing) or "")
    blocks = [opening]
    for title, section in sections.items():
        blocks.append(f"*{title}*")
        if title == "Examples":
            example = re.sub(r" *# doctest:.*", "", section.strip())
            blocks.append(f"```pycon\n{example}\n```")
        elif title == "Notes":
            blocks.append(section.strip())
        else:
            blocks.append("\n".join(map(entry_as_bullet, read_entries(section))))
    return blocks


class Verbatim(str):
    """Text whose repr has no quotes."""

    def __repr__(self) -> str:
        return str(self)


def call_text(name: str, function: Callable[..., object]) -> str:
    """How a function is called. Its types are left to the docstring, which has them in words."""
    parameters = []
    for parameter in inspect.signature(function).parameters.values():
        if inspect.isroutine(parameter.default):  # Its repr would hold an address.
            parameter = parameter.replace(default=Verbatim(parameter.default.__name__))
        if parameter.name != "self":
            parameters.append(parameter.replace(annotation=parameter.empty))
    return f"{name}{inspect.Signature(parameters)}"


def members_of(kind: type) -> dict[str, object]:
    """The public methods and properties that gbt gives a class, as opposed to scikit-learn."""
    members = {}
    for name in dir(kind):
        member = inspect.getattr_static(kind, name)
        function = member
        if isinstance(member, property):
            function = member.fget
        elif isinstance(member, cached_property):
            function = member.func
        elif isinstance(member, classmethod | staticmethod):
            function = member = getattr(kind, name)
        if name.startswith("_") or not inspect.isroutine(function):
            continue
        if str(getattr(function, "__module__", "")).startswith("gbt."):
            members[name] = member
    return members


def member_heading(name: str, member: object) -> str:
    return f"#### `{call_text(name, member) if callable(member) else name}`"


def public_blocks(name: str, thing: Callable[..., object], is_called: bool = True) -> list[str]:
    """A function, or a class with its members. Users do not call the classes of results."""
    blocks = [f"### `{name}`"]
    if is_called:
        call = textwrap.fill(call_text(name, thing), WIDTH, subsequent_indent="    ")
        blocks.append(f"```text\n{call}\n```")
    blocks += docstring_blocks(thing)
    if inspect.isclass(thing):
        for member_name, member in members_of(thing).items():
            # A built-in part's methods are described once, with the base class that users extend.
            if not _is_described_by_a_base(thing, member_name):
                blocks += [member_heading(member_name, member), *docstring_blocks(member)]
    return blocks


def _is_described_by_a_base(kind: type, member_name: str) -> bool:
    bases = [base for base in kind.__mro__[1:] if base is Part or base.__name__ in gbt.__all__]
    return any(member_name in members_of(base) for base in bases)


def every_part_blocks() -> list[str]:
    blocks = ["### Every part"]
    for name, member in members_of(Part).items():
        blocks += [member_heading(name, member), *docstring_blocks(member)]
    return blocks


def some_of(names: list[str], estimators: dict[str, type]) -> str:
    """Names of estimators in short: a family of which all are there goes by the family's name."""
    if len(names) == len(estimators):
        return "every estimator"
    shown = []
    for name in names:
        family = re.sub("Regressor|Classifier|Ranker", "", name)
        is_whole = all(other in names for other in estimators if other.startswith(family))
        shown.append(f"`{family}*`" if is_whole else f"`{name}`")
    return ", ".join(dict.fromkeys(shown))


def estimator_blocks(estimators: dict[str, type]) -> list[str]:
    """The estimators share most parameters and methods, so each of those is listed once."""
    blocks = ["## Estimators"]
    descriptions: dict[str, str] = {}
    defaults: dict[str, dict[str, list[str]]] = {}  # by parameter and default, who has it
    members: dict[tuple[str, ...], list[str]] = {}  # by a member's name and text, who has it
    for name, estimator in estimators.items():
        opening, sections = split_sections(inspect.getdoc(estimator) or "")
        blocks += [f"### `gbt.{name}`", inspect.cleandoc(opening)]
        for parameter, default, description in read_entries(sections["Parameters"]):
            descriptions[parameter] = description
            having = defaults.setdefault(parameter, {})
            having.setdefault(default.removeprefix("default "), []).append(name)
        for member_name, member in members_of(estimator).items():
            text = member_name, member_heading(member_name, member), *docstring_blocks(member)
            members.setdefault(text, []).append(name)

    bullets = []
    for parameter, description in descriptions.items():
        by_default = defaults[parameter].items()
        listed = "; ".join(f"`{value}` in {some_of(who, estimators)}" for value, who in by_default)
        bullets.append(bullet(f"**{parameter}**: {description} Default: {listed}."))
    blocks += ["## Parameters of the estimators", "\n".join(bullets)]

    # A name that ends in "_" is an attribute that a fit leaves behind.
    for title, is_attribute in ("Methods", False), ("Attributes", True):
        blocks.append(f"## {title} of the estimators")
        for (member_name, heading, *text), who in sorted(members.items()):
            if member_name.endswith("_") == is_attribute:
                if len(who) < len(estimators):
                    text.insert(0, f"*In {some_of(who, estimators)}.*")
                blocks += [heading, *text]
    return blocks


def module_blocks(module: ModuleType) -> list[str]:
    """A module's summary and its public names."""
    blocks = [f"## `{module.__name__}`", summary_of(module)]
    for name in module.__all__:
        thing = getattr(module, name)
        if inspect.ismodule(thing):
            blocks += textbook_file_blocks(thing)
        else:
            blocks += public_blocks(f"{module.__name__}.{name}", thing)
    return blocks


def summary_of(thing: object) -> str:
    """The first paragraph of a docstring."""
    return " ".join((thing.__doc__ or "").split("\n\n")[0].split())


def textbook_file_blocks(module: ModuleType) -> list[str]:
    """The textbook is meant to be read as source, so each name gets only a line here."""
    bullets = []
    for name, thing in vars(module).items():
        is_defined_here = getattr(thing, "__module__", None) == module.__name__
        if is_defined_here and callable(thing) and not name.startswith("_"):
            summary = summary_of(thing)
            is_generated = summary.startswith(f"{name}(")  # as for a dataclass with no docstring
            has_summary = summary and not is_generated
            call = call_text(name, thing) if inspect.isfunction(thing) else name
            bullets.append(bullet(f"`{call}`: {summary}" if has_summary else f"`{call}`"))
    return [f"### `{module.__name__}`", summary_of(module), "\n".join(bullets)]


def page() -> str:
    public = {name: getattr(gbt, name) for name in gbt.__all__}
    estimators = {}
    groups: dict[str, list[str]] = {
        "Parts and plug-ins": every_part_blocks(),
        "Data, experiments and files": [],
        "Pictures": [],
        "What methods return": [],
    }
    modules = [gbt.dask]
    for name, thing in public.items():
        is_class = inspect.isclass(thing)
        if inspect.ismodule(thing):
            modules.append(thing)
        elif is_class and issubclass(thing, Model):
            estimators[name] = thing
        elif name == "check_objective" or (is_class and issubclass(thing, Part)):
            groups["Parts and plug-ins"] += public_blocks(f"gbt.{name}", thing)
        elif name.startswith("plot_") or name == "explore":
            groups["Pictures"] += public_blocks(f"gbt.{name}", thing)
        elif is_class and name not in ("Dataset", "QuantileSummary"):
            groups["What methods return"] += public_blocks(f"gbt.{name}", thing, is_called=False)
        else:
            groups["Data, experiments and files"] += public_blocks(f"gbt.{name}", thing)

    blocks = estimator_blocks(estimators)
    for title, of_group in groups.items():
        blocks += [f"## {title}", *of_group]
    for module in modules:
        blocks += module_blocks(module)

    contents = []
    for title in (block[3:] for block in blocks if block.startswith("## ")):
        anchor = re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
        contents.append(f"- [{title}](#{anchor})")
    return "\n\n".join(filter(None, [INTRODUCTION, "\n".join(contents), *blocks])) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
