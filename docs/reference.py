"""The reference, from the docstrings of gbt's public names.

The site shows these pages. `python docs/reference.py` writes the list of names, reference.md.
"""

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
CALL_WIDTH = 76  # what a block of code shows without scrolling
SECTION_TITLE = re.compile(r"^([A-Z][a-z]+)\n-{3,}$", re.MULTILINE)  # as in NumPy's docstrings

INTRODUCTION = """# Reference

These are gbt's public names. `help` describes each of them, and so does [the
site](teaching.md#the-site), with a page for each class. [Parameters](parameters.md) says how the
choices work together. Estimators and parts also have scikit-learn's own methods, such as
`get_params`.

<!-- `python docs/reference.py` writes this page. -->"""

RESULTS = "What methods return"
COURSE_RESULTS = "gbt.course.Task", "gbt.course.Verdict", "gbt.course.Question"


class Group(NamedTuple):
    """Public things that belong together, by their full names."""

    title: str
    summary: str
    things: dict[str, object]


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
        blocks.append(f"**{title}**")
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


def call_block(name: str, function: Callable[..., object]) -> str:
    call = textwrap.fill(call_text(name, function), CALL_WIDTH, subsequent_indent="    ")
    return f"```python\n{call}\n```"


def member_blocks(name: str, member: object) -> list[str]:
    """A function, a method or a property."""
    call = [call_block(name, member)] if callable(member) else []
    return [f"## `{name}`", *call, *docstring_blocks(member)]


def class_blocks(name: str, kind: type, is_called: bool) -> list[str]:
    """A class with all its members, the inherited ones too."""
    call = [call_block(name, kind)] if is_called else []
    blocks = [f"# `{name}`", *call, *docstring_blocks(kind)]
    for member_name, member in members_of(kind).items():
        blocks += member_blocks(member_name, member)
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
    return [f"## `{module.__name__}`", summary_of(module), "\n".join(bullets)]


def title_of_group(name: str, thing: object) -> str:
    """Where a name of `gbt` itself belongs."""
    is_class = inspect.isclass(thing)
    if is_class and issubclass(thing, Model):
        return "Estimators"
    if name in ("check_objective", "Node", "Split") or (is_class and issubclass(thing, Part)):
        return "Parts and plug-ins"
    if name.startswith("plot_") or name in ("animate", "explore"):
        return "Pictures"
    if is_class and name not in ("Dataset", "QuantileSummary"):
        return RESULTS
    return "Data, experiments and files"


def groups() -> list[Group]:
    titles = "Estimators", "Parts and plug-ins", "Data, experiments and files", "Pictures", RESULTS
    by_title = {title: Group(title, "", {}) for title in titles}
    modules = [gbt.dask]
    for name in gbt.__all__:
        thing = getattr(gbt, name)
        if inspect.ismodule(thing):
            modules.append(thing)
        else:
            by_title[title_of_group(name, thing)].things[f"gbt.{name}"] = thing
    for module in modules:
        things = {f"{module.__name__}.{name}": getattr(module, name) for name in module.__all__}
        by_title[module.__name__] = Group(module.__name__, summary_of(module), things)
    return list(by_title.values())


def anchor_of(title: str) -> str:
    return re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")


def address_of(name: str, group: Group) -> str:
    """A class has a page of its own. Anything else has a heading on its group's page."""
    if inspect.isclass(group.things[name]):
        return f"{name}.md"
    return f"{anchor_of(group.title)}.md#{anchor_of(name)}"


def as_page(blocks: list[str]) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"


def pages_of(group: Group) -> dict[str, tuple[str, str]]:
    """The file's name and the text of each of a group's pages, by the page's title."""
    pages = {}
    contents = []
    described = []
    for name, thing in group.things.items():
        contents.append(f"- [`{name}`]({address_of(name, group)}): {summary_of(thing)}")
        if inspect.isclass(thing):
            # Users do not call the classes of results.
            is_called = group.title != RESULTS and name not in COURSE_RESULTS
            text = as_page(class_blocks(name, thing, is_called))
            pages[name.rpartition(".")[2]] = address_of(name, group), text
        elif inspect.ismodule(thing):
            described += textbook_file_blocks(thing)
        else:
            described += member_blocks(name, thing)
    overview = as_page([f"# {group.title}", group.summary, "\n".join(contents), *described])
    return {"Overview": (f"{anchor_of(group.title)}.md", overview), **pages}


def index(groups: list[Group], has_links: bool = False) -> str:
    """Every public name. Only on the site are there pages for the names to link to."""
    blocks = [INTRODUCTION]
    for group in groups:
        names = [
            f"[`{name}`](reference/{address_of(name, group)})" if has_links else f"`{name}`"
            for name in group.things
        ]
        listed = textwrap.fill(
            ", ".join(names), WIDTH, break_long_words=False, break_on_hyphens=False
        )
        blocks += [f"## {group.title}", listed]
    return as_page(blocks)


if __name__ == "__main__":
    PAGE.write_text(index(groups()), encoding="utf-8", newline="\n")
