"""Redraw docs/images: a line of example code that ends in `# name.png` draws that picture."""

import re
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

from matplotlib import pyplot

DOCS = Path(__file__).resolve().parent


def run_examples(page: Path, images: Path) -> None:
    def keep(name: str) -> None:
        pyplot.savefig(images / name, dpi=90)
        pyplot.close()

    code = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    exec(re.sub(r"  # ([\w-]+\.png)$", r"; keep('\1')", code, flags=re.MULTILINE), {"keep": keep})


def photograph(page: Path, image: Path) -> None:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1200, "height": 800})
        tab.goto(page.as_uri())
        tab.get_by_role("slider", name="round", exact=True).fill("3")
        tab.get_by_role("slider", name="round", exact=True).blur()
        tab.wait_for_timeout(800)
        tab.screenshot(path=image, full_page=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        run_examples(DOCS.parent / "README.md", DOCS / "images")
        photograph(Path(folder, "page.html"), DOCS / "images" / "explorer.png")
        for page in "looking-inside.md", "shipping.md":
            run_examples(DOCS / page, DOCS / "images")
