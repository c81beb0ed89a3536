"""The explorer on 100,000 × 28.

A saved page's limits are 5 s and 3 MB. A live one is to show within 2 s, and to answer a click
within half a second. `live` measures that in JupyterLab and Chromium, which it needs.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import gbt
from bench import data
from bench.measure import best_time, run_cases


def _measure(run: argparse.Namespace, private: bool) -> None:
    X, y, *_ = data.dense(100_000)
    model = gbt.BoostingClassifier(n_jobs=run.threads).fit(X, y)
    page = gbt.explore(model, X, y, private=private)  # This also loads the kernels.
    seconds = best_time(lambda: gbt.explore(model, X, y, private=private), run.repeats)
    megabytes = len(page._repr_html_().encode()) / 1e6
    print(f"explore, 100k × 28, private={private}: {seconds:.1f} s, {megabytes:.2f} MB")


def default(run: argparse.Namespace) -> None:
    _measure(run, private=True)


def public(run: argparse.Namespace) -> None:
    _measure(run, private=False)


FIT = """
import sys
sys.path.insert(0, {root!r})
import gbt
from bench import data

X, y, *_ = data.dense(100_000)
model = gbt.BoostingClassifier(n_jobs={threads}).fit(X, y)
few = X[:2000], y[:2000]  # This loads the kernels of a page.
gbt.compare(gbt.BoostingClassifier(n_estimators=2), *few, folds=2).explore(nodes=1);
"""

# It is timed in the browser, from the event to the frame in which a text is there.
TIME_UNTIL = """async (host, [selector, value, target, text]) => {
  const one = (wanted) => host.shadowRoot.querySelector(wanted);
  const started = performance.now();
  if (value === null) one(selector).click();
  else Object.assign(one(selector), { value }).dispatchEvent(new Event("input"));
  do await new Promise(requestAnimationFrame);
  while (!one(target)?.textContent.includes(text));
  return (performance.now() - started) / 1000;
}"""


def _seconds_until(wait: Callable[[], object], started: float) -> str:
    wait()
    return f"{time.perf_counter() - started:.1f} s"


def live(run: argparse.Namespace) -> None:
    from tests.lab import jupyter_lab  # Only this case needs Playwright.

    with tempfile.TemporaryDirectory() as folder, jupyter_lab(Path(folder)) as lab:
        fit = FIT.format(root=str(Path(__file__).parents[1]), threads=run.threads)
        lab.open("bench.ipynb", fit, "gbt.explore(model, X, y)")
        lab.run_cell(0)
        page, started = lab.live(1), time.perf_counter()
        lab.run_cell(1)
        print("live: it shows after", _seconds_until(page.locator(".stage").wait_for, started))
        print("its first node after", _seconds_until(page.locator(".heading").wait_for, started))

        def until(selector: str, value: int | None, target: str, text: str) -> float:
            return float(page.evaluate(TIME_UNTIL, [selector, value, target, text]))

        # The first of these clicks compete with the making of the saved page.
        clicks: dict[str, list[float]] = {"a round": [], "a node": [], "a feature": [], "a row": []}
        for index in 1, 30, 60, 99:
            slider = '[aria-label="round"]'
            clicks["a round"].append(until(slider, index, "output", f"round {index}"))
            for node in 1, 0, 6, 40:
                title = f"Tree {index}, node {node} "
                clicks["a node"].append(until(f'[data-node="{node}"]', None, ".heading", title))
                third = ".features button:nth-child(3)"
                clicks["a feature"].append(until(third, None, ".switches", "exact"))
            shown = page.locator(".follow b").first
            before = shown.inner_text() if shown.count() else "none"
            started = time.perf_counter()
            page.get_by_label("row to follow", exact=True).fill(str(index))
            shown.filter(has_not_text=before).wait_for()
            clicks["a row"].append(time.perf_counter() - started)
        for name, seconds in clicks.items():
            print(
                f"a click on {name}: median {np.median(seconds):.2f} s, most {max(seconds):.2f} s"
            )


if __name__ == "__main__":
    run_cases(__doc__, default, public, live)
