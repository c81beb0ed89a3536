"""Write the site's pages as Markdown, each at the place that its source has in the checkout."""

import base64
import html
import json
import re
import shutil
from pathlib import Path

import gbt.course
from docs import reference
from gbt.course.notebook import DEMONSTRATION, LAST_WORDS

ROOT = Path(__file__).parents[2]
LESSONS = sorted((ROOT / "notebooks").glob("[0-9]*.ipynb"))
ASSIGNMENTS = "notebooks/assignments.md"
NOTATION = "docs/notation.md"
# Such a cell says nothing on a page, where it cannot be run. The exercise and its solution stay.
ANSWER_BOX = re.compile(r"answer = \.\.\.\s+check_answer\(.*\)\s*")

Navigation = list[str | dict[str, "str | Navigation"]]

HOW_TO_WORK = """\
Write each function in its box, and press **Check**, or Ctrl+Enter. That runs the boxes above it
too, so your functions can call each other. To try something, `print` it below your function. If
your code never ends, press **Stop**. Tab indents; to leave a box, press Escape and then Tab.

Python runs in your browser, and the first check takes a while to load it. Your work is kept in
this browser only, so download it to keep a copy or to hand it in.

<p class="totals"><strong id="total"></strong>
<button id="download" class="md-button">Download my work</button></p>

<script type="module" src="../assets/assignments.js"></script>"""


def write(path: Path, text: str) -> None:
    """Write a page. Its links to notebooks become links to their pages."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(re.sub(r"(\]\([\w./-]+)\.ipynb", r"\1.md", text), "utf-8")


def fenced(code: str) -> str:
    return f"````python\n{code.rstrip()}\n````"


def printed(text: str) -> str:
    return f'<pre class="output" data-search-exclude>{html.escape(text.rstrip())}</pre>'


def output_block(output: dict, path: Path) -> str:
    """A cell's stored output. One that needs a file gets this path, with a suffix."""
    if output["output_type"] == "stream":
        return printed("".join(output["text"]))
    forms = {kind: "".join(content) for kind, content in output["data"].items()}
    if "image/png" in forms:
        path.with_suffix(".png").write_bytes(base64.b64decode(forms["image/png"]))
        return f"![The picture that the code above draws]({path.name}.png)"
    if "<script" in forms.get("text/html", ""):
        # A frame keeps the explorer's keys and styles apart from the theme's.
        head = '<!doctype html><meta charset="utf-8"><title>The explorer</title>'
        path.with_suffix(".html").write_text(head + forms["text/html"], "utf-8")
        frame = f'<iframe class="explorer" title="The explorer" src="{path.name}.html"></iframe>'
        return f"{frame}\n\n[Open the explorer on a page of its own]({path.name}.html)"
    if "text/html" in forms:
        table = re.sub(
            r'<style.*?</style>| border="1" class="dataframe"', "", forms["text/html"], flags=re.S
        )
        return f"<div data-search-exclude>{table}</div>"
    return forms.get("text/markdown") or printed(forms["text/plain"])


def lesson_page(lesson: Path, folder: Path) -> str:
    """A notebook as Markdown. Its pictures go into the folder, with the notebook itself."""
    shutil.copy(lesson, folder)
    blocks = []
    for number, cell in enumerate(json.loads(lesson.read_text("utf-8"))["cells"]):
        source = "".join(cell["source"])
        if ANSWER_BOX.fullmatch(source):
            continue
        blocks.append(fenced(source) if cell["cell_type"] == "code" else source)
        for index, output in enumerate(cell.get("outputs", ())):
            blocks.append(output_block(output, folder / f"{lesson.stem}-{number}-{index}"))
    download = f'<a href="{lesson.name}" download>Download this lesson as a notebook</a>'
    return "\n\n".join([*blocks, "---", f"{download}, to run its code in Jupyter."])


def editor_block(name: str, code: str, marks: int) -> str:
    """The place where assignments.js puts an editor. A box with no marks is only run."""
    return (
        f'<div class="task" id="task-{name}" data-name="{name}" data-marks="{marks}" '
        f"data-search-exclude><pre>{html.escape(code)}</pre></div>"
    )


def assignments_page() -> str:
    lessons = {int(lesson.name[:2]): lesson.name for lesson in LESSONS}
    blocks = ["# Build your own XGBoost", gbt.course.INTRODUCTION, HOW_TO_WORK]
    for number, task in enumerate(gbt.course.tasks(), 1):
        lesson = f"Lesson {task.lesson}"
        blocks += [
            f"## {number}. {task.title} ({task.marks} marks)",
            task.statement.replace(f"{lesson} ", f"[{lesson}]({lessons[task.lesson]}) "),
            editor_block(task.name, task.stub, task.marks),
            f'<details markdown="1" id="solution-{task.name}" data-search-exclude="">',
            "<summary>Worked solution</summary>",
            fenced(task.solution),
            "</details>",
        ]
    return "\n\n".join([*blocks, LAST_WORDS, editor_block("demonstration", DEMONSTRATION, 0)])


def write_manual(source: Path) -> list[str]:
    """Write the README, the changelog and docs/*.md. Returns the last, in the README's order."""
    readme = (ROOT / "README.md").read_text("utf-8")
    manual = sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))
    for name in ["README.md", "CHANGELOG.md", *manual]:
        write(source / name, (ROOT / name).read_text("utf-8"))
    shutil.copytree(ROOT / "docs" / "images", source / "docs" / "images")
    return sorted(manual, key=lambda name: readme.rfind(f"({name})"))


def write_reference(source: Path) -> Navigation:
    """The list of names gives way to one with links, and each group's pages follow it."""
    groups = reference.groups()
    write(source / "docs" / "reference.md", reference.index(groups, has_links=True))
    navigation: Navigation = [{"Every public name": "docs/reference.md"}]
    for group in groups:
        section: Navigation = []
        for title, (name, text) in reference.pages_of(group).items():
            write(source / "docs" / "reference" / name, text)
            section.append({title: f"docs/reference/{name}"})
        navigation.append({group.title: section})
    return navigation


def write_pages(source: Path) -> Navigation:
    """Write every page into this folder, and return the site's table of contents."""
    folder = source / "notebooks"
    folder.mkdir()
    for lesson in LESSONS:
        write(folder / f"{lesson.stem}.md", lesson_page(lesson, folder))
    write(source / ASSIGNMENTS, assignments_page())
    manual = write_manual(source)
    course = [f"notebooks/{lesson.stem}.md" for lesson in LESSONS]
    course += [name for name in manual if name == NOTATION]
    manual = [name for name in manual if name not in (NOTATION, "docs/reference.md")]
    return [
        {"Home": "README.md"},
        {"Lessons": [*course]},
        {"Assignments": ASSIGNMENTS},
        {"Manual": [*manual, "CHANGELOG.md"]},
        {"Reference": write_reference(source)},
    ]
