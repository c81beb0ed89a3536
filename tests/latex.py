"""Compile LaTeX for real."""

import os
import shutil
import subprocess

import pytest


def compiled(document, folder):
    """The text of the PDF. No line may run over the margin, and no character may be lost."""
    # With GBT_PDFLATEX set, as in CI, the test cannot be skipped.
    pdflatex = os.environ.get("GBT_PDFLATEX") or shutil.which("pdflatex")
    if not os.environ.get("GBT_PDFLATEX") and not (pdflatex and shutil.which("pdftotext")):
        pytest.skip("LaTeX is not compiled: install texlive-latex-base and poppler-utils")
    if r"\documentclass" not in document:
        document = rf"\documentclass{{article}}\begin{{document}}{document}\end{{document}}"
    (folder / "paper.tex").write_text(document, "utf-8")
    command = [pdflatex, "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper"]
    done = subprocess.run(command, cwd=folder, capture_output=True, timeout=300)
    log = (folder / "paper.log").read_text("utf-8", "replace")
    assert done.returncode == 0, log[-2000:]
    assert [line for line in log.splitlines() if line.startswith(("Overfull", "Missing ch"))] == []
    text = subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], cwd=folder)
    return " ".join(text.decode().split())
