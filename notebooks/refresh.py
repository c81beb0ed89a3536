"""Run the notebooks and store their outputs: `python notebooks/refresh.py [notebook ...]`.

Some cells time a fit, so run this on a quiet machine whose kernels are already compiled.
"""

import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient


def refresh(path: Path) -> None:
    """Warnings and progress bars are printed, and not stored, since they name this machine."""
    notebook = nbformat.read(path, 4)
    with tempfile.TemporaryDirectory() as folder:
        NotebookClient(notebook, timeout=900, record_timing=False).execute(cwd=folder)
    for cell in notebook.cells:
        for output in list(cell.get("outputs", ())):
            if output.get("name") == "stderr":
                print(output.text, file=sys.stderr)
                cell.outputs.remove(output)
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for name in sys.argv[1:] or sorted(Path(__file__).parent.glob("*.ipynb")):
        print(name, flush=True)
        refresh(Path(name))
