"""Redraw docs/images: a line of example code that ends in `# name.png` draws that picture."""

import re
from pathlib import Path

from matplotlib import pyplot

DOCS = Path(__file__).parent


def run_examples(page: Path, images: Path) -> None:
    def keep(name: str) -> None:
        pyplot.savefig(images / name, dpi=90)
        pyplot.close()

    code = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    exec(re.sub(r"  # ([\w-]+\.png)$", r"; keep('\1')", code, flags=re.MULTILINE), {"keep": keep})


if __name__ == "__main__":
    for own in DOCS.parent / "README.md", DOCS / "looking-inside.md":
        run_examples(own, DOCS / "images")
