"""The site builds, its links lead somewhere, and a student can do the assignments on it."""

import csv
import functools
import http.server
import json
import subprocess
import sys
import threading
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

import gbt.course
from tests.pages import CHROMIUM_FLAGS, find_program

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("site")]

ROOT = Path(__file__).parent.parent
LESSONS = sorted((ROOT / "notebooks").glob("[0-9]*.ipynb"))
PATIENCE = 180_000  # milliseconds, for Python to load on a busy machine


def build(folder):
    command = [sys.executable, "-m", "docs.site", folder]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=900)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    find_program("GBT_NODE", "node")
    folder = tmp_path_factory.mktemp("host") / "courses" / "boosting"
    built = build(folder)
    assert built.returncode == 0, built.stderr
    return folder


@pytest.fixture
def page(site):
    """A page of the site, which is served below a path. It may ask for nothing else."""
    program = find_program("GBT_BROWSER", "chromium")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site.parents[1])
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}/courses/boosting/"
    asked, errors = [], []
    with server, sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)
        context = browser.new_context(base_url=address)
        context.set_default_timeout(PATIENCE)
        context.on("request", lambda request: asked.append(request.url))
        context.on("response", lambda reply: reply.status >= 400 and errors.append(reply.url))
        context.on("weberror", lambda error: errors.append(error.error))
        opened = context.new_page()
        opened.asked = asked
        yield opened
        server.shutdown()
    assert [url for url in asked if not url.startswith((address, "data:", "blob:"))] == []
    assert [error for error in errors if not str(error).endswith("favicon.ico")] == []


class Links(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.anchors, self.targets = {""}, set()
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.anchors.add(attributes.get("id"))
        self.targets.add((tag, attributes.get("href") or attributes.get("src") or ""))


def test_every_link_and_anchor_exists_and_nothing_is_loaded_from_another_host(site):
    pages = {path: Links(path) for path in site.rglob("*.html")}
    assert site / "docs" / "reference" / "gbt.BoostingClassifier.html" in pages
    broken = []
    for path, links in pages.items():
        for tag, target in links.targets:
            url = urlsplit(target)
            if url.scheme or url.netloc:
                is_sound = tag == "a" or url.scheme == "data"
            else:
                file = (path.parent / unquote(url.path)).resolve() if url.path else path
                anchors = pages[file].anchors if file in pages else {""}
                is_there = file.is_relative_to(site) and file.exists()
                is_sound = is_there and unquote(url.fragment) in anchors
            if not is_sound:
                broken.append((path.name, target))
    assert broken == []


def test_a_folder_of_other_files_is_not_emptied(site, tmp_path):
    (tmp_path / "thesis.tex").write_text("years of work")
    assert "new or empty folder" in build(tmp_path).stderr
    assert (tmp_path / "thesis.tex").exists()


def test_the_lessons_have_their_pictures_and_formulas_and_fit_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 700})
    faults = []
    n_formulas = 0
    for lesson in [*LESSONS, ROOT / "notebooks" / "assignments.ipynb"]:
        page.goto(f"notebooks/{lesson.stem}.html")
        cells = json.loads(lesson.read_text("utf-8"))["cells"]
        outputs = [output.get("data", ()) for cell in cells for output in cell.get("outputs", ())]
        seen = page.evaluate("""() => {
            const prose = document.querySelector("article").cloneNode(true);
            for (const code of prose.querySelectorAll("pre, code, .task, .katex")) code.remove();
            return {
                pictures: [...document.images].filter((image) => image.naturalWidth).length,
                formulas: document.querySelectorAll(".katex").length,
                raw: prose.textContent.match(/.*(\\$|\\\\[a-z]|\\*\\*|```).*/g),
                errors: [...document.querySelectorAll(".katex-error")].map((own) => own.title),
                excess: document.documentElement.scrollWidth - innerWidth,
            };
        }""")
        assert seen["pictures"] == sum("image/png" in output for output in outputs), lesson.name
        n_formulas += seen["formulas"]
        if seen["raw"] or seen["errors"] or seen["excess"] > 0:
            faults.append((lesson.name, seen))
    assert faults == [] and n_formulas > 100


def test_search_finds_a_class(page):
    page.goto("index.html?q=QuantileSummary")
    page.locator(".md-search-result a[href*='gbt.QuantileSummary.html']").first.wait_for()


def check(page, name, code, report):
    box = page.locator(f"#task-{name}")
    box.get_by_role("textbox").press("ControlOrMeta+a")
    page.keyboard.insert_text(code)
    box.get_by_role("button", name="Check").click()
    expect(box.get_by_role("status")).to_contain_text(report, timeout=PATIENCE)
    return box


def test_a_student_does_the_assignments(page, tmp_path):
    tasks = {task.name: task for task in gbt.course.tasks()}
    page.goto("notebooks/assignments.html")
    right = "def leaf_weight(G, H, lam):\n    return -G / (H + lam)  # λ shrinks it.\n"
    check(page, "leaf_weight", right.replace("(H + lam)", "H"), "Did you leave out λ?")
    assert any(url.endswith(".whl") for url in page.asked)  # So the worker's requests are seen.
    check(page, "leaf_weight", "def leaf_weight(:", "SyntaxError")

    box = check(page, "leaf_weight", "def leaf_weight(G, H, lam):\n    while True: pass", "Running")
    box.get_by_role("button", name="Stop").click()
    expect(box.get_by_role("status")).to_contain_text("Stopped")
    check(page, "leaf_weight", right, "passed")

    # The second of these calls the first, which lies in another box.
    for name in "split_gain", "best_split":
        solution = page.locator(f"#solution-{name}")
        expect(solution.locator("pre")).to_be_hidden()
        solution.get_by_text("Worked solution").click()
        check(page, name, solution.locator("pre").inner_text(), "passed")
    marks = sum(tasks[name].marks for name in ("leaf_weight", "split_gain", "best_split"))

    page.reload()
    expect(page.locator("#total")).to_have_text(f"{marks} of 100 marks")
    box.scroll_into_view_if_needed()
    expect(box.get_by_role("textbox")).to_contain_text("λ shrinks it.")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download my work").click()
    download.value.save_as(tmp_path / download.value.suggested_filename)
    command = [sys.executable, "-m", "gbt.course", tmp_path]
    table = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    (row,) = csv.DictReader(table.splitlines())
    assert int(row["total"]) == marks

    box.get_by_role("textbox").press("x")
    marks -= tasks["leaf_weight"].marks
    expect(page.locator("#total")).to_have_text(f"{marks} of 100 marks")
