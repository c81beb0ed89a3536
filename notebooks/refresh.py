"""Run the lessons and store their outputs: `python notebooks/refresh.py [notebook ...]`.

Some cells time a fit, so run this on a quiet machine whose kernels are already compiled.
"""

import base64
import io
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from PIL import Image


def with_palette(png: str) -> str:
    """A plot has few colours, so a palette stores it in a third of the bytes."""
    picture = Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB")
    smaller = io.BytesIO()
    picture.quantize(256, Image.Quantize.MAXCOVERAGE).save(smaller, "png", optimize=True)
    return base64.b64encode(smaller.getvalue()).decode()


def tidy(notebook: nbformat.NotebookNode) -> None:
    """Warnings and progress bars are printed, and not stored, since they name this machine."""
    for cell in notebook.cells:
        for output in list(cell.get("outputs", ())):
            if output.get("name") == "stderr":
                print(output.text, file=sys.stderr)
                cell.outputs.remove(output)
            elif "image/png" in output.get("data", ()):
                output.data["image/png"] = with_palette(output.data["image/png"])


def refresh(path: Path) -> None:
    notebook = nbformat.read(path, 4)
    with tempfile.TemporaryDirectory() as folder:
        NotebookClient(notebook, timeout=900, record_timing=False).execute(cwd=folder)
    tidy(notebook)
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for name in sys.argv[1:] or sorted(Path(__file__).parent.glob("[0-9]*.ipynb")):
        print(name, flush=True)
        refresh(Path(name))
