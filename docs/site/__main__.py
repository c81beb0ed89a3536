"""Build the static site: the lessons, the assignments, the manual and the reference.

Run `npm install` first. No notebook is executed: the lessons show their stored outputs.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from mkdocs.commands.build import build
from mkdocs.config import load_config

from docs.site.pages import ROOT, write_pages

HERE = Path(__file__).parent
NPM = ROOT / "node_modules"
PYODIDE_FILES = (
    "pyodide.mjs",
    "pyodide.asm.mjs",
    "pyodide.asm.wasm",
    "pyodide-lock.json",
    "python_stdlib.zip",
)
# These follow the version of Pyodide in package.json.
PYODIDE_WHEELS = "--python-version=3.14", "--platform=pyemscripten_2026_0_wasm32"
GRADER = Path("assets", "grader.zip")


def fetch_numpy(folder: Path) -> Path:
    """Download the wheel of NumPy that runs in a browser."""
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check"]
    subprocess.run(
        [*pip, "--only-binary=:all:", *PYODIDE_WHEELS, "-d", folder, "numpy"], check=True
    )
    (wheel,) = folder.glob("numpy-*.whl")
    return wheel


def write_assets(source: Path) -> None:
    """Everything that a page loads is part of the site, so that it asks no other host."""
    assets = source / "assets"
    (assets / "pyodide").mkdir(parents=True)
    for name in PYODIDE_FILES:
        shutil.copy(NPM / "pyodide" / name, assets / "pyodide")
    wheel = fetch_numpy(assets / "pyodide")

    with zipfile.ZipFile(source / GRADER, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(HERE / "attempt.py", "attempt.py")
        for path in sorted((ROOT / "gbt").rglob("*.py")):
            archive.write(path, path.relative_to(ROOT))

    bundle = [shutil.which("npm") or "npm", "run", "--silent", "bundle", "--"]
    options = [f"--outdir={assets}", f'--define:NUMPY_WHEEL="{wheel.name}"']
    subprocess.run([*bundle, *options], cwd=ROOT, check=True)


def build_site(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as source:
        write_assets(Path(source))
        navigation = write_pages(Path(source))
        settings = str(HERE / "mkdocs.yml")
        build(load_config(settings, docs_dir=source, site_dir=str(folder), nav=navigation))
    # This page's links start at the host's root, and the site may lie below that.
    (folder / "404.html").unlink()


def main() -> None:
    parser = argparse.ArgumentParser("python -m docs.site", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "build" / "site")
    folder = parser.parse_args().folder.resolve()
    if not (NPM / "pyodide").is_dir():
        parser.error("run `npm install` first, for the editor, KaTeX and Pyodide")
    # MkDocs empties the folder that it writes to.
    if folder.is_file() or (any(folder.glob("*")) and not (folder / GRADER).exists()):
        parser.error(f"{folder} holds other things than a site. Name a new or empty folder.")
    build_site(folder)
    print(f"The site is in {folder}. To see it: python -m http.server -d {folder}")


if __name__ == "__main__":
    main()
