"""Redraw docs/images, with `python -m docs.draw`.

A line of example code that ends in `# name.png` draws that picture.
"""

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


LIVE = """
import gbt
from sklearn.datasets import load_diabetes

X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
gbt.explore(gbt.BoostingRegressor(n_estimators=30, max_depth=3, random_state=0).fit(X, y), X, y)
"""


def photograph_live(folder: Path, image: Path) -> None:
    """The two trees in JupyterLab, after the first one's root was given another feature."""
    from tests.lab import jupyter_lab

    with jupyter_lab(folder) as lab:
        lab.open("live.ipynb", LIVE)
        lab.run_cell(0)
        page = lab.live()
        page.locator(".features button", has_text="bp").click()
        page.get_by_role("button", name="Take this split").click()
        page.locator(".regrown .score").first.wait_for()
        lab.page.wait_for_timeout(4000)  # The branch grows again.
        page.locator("section", has_text="Split by split").screenshot(path=image)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        run_examples(DOCS.parent / "README.md", DOCS / "images")
        photograph(Path(folder, "page.html"), DOCS / "images" / "explorer.png")
        photograph_live(Path(folder), DOCS / "images" / "live.png")
        for page in "looking-inside.md", "shipping.md":
            run_examples(DOCS / page, DOCS / "images")
