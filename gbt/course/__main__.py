"""Mark a folder of .py and .ipynb submissions, or write the notebook of stubs.

Marking runs the students' code with your own rights. It is no sandbox.
"""

import argparse
import contextlib
import math
import sys
from pathlib import Path

from gbt.course.marking import submissions, write_marks
from gbt.course.notebook import notebook


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m gbt.course", description=__doc__)
    job = parser.add_mutually_exclusive_group(required=True)
    job.add_argument("folder", nargs="?", type=Path, help="the submissions, one file for each")
    job.add_argument("--notebook", type=Path, metavar="FILE", help="a new notebook to write")
    parser.add_argument(
        "--output",
        type=Path,
        metavar="FILE",
        help="the CSV file of marks; by default it is printed",
    )
    parser.add_argument(
        "--seconds", type=float, default=20, help="the limit for each statement and task (20)"
    )
    parser.add_argument(
        "--seed", type=int, default=1, help="it draws the inputs (1); the students' checks use 0"
    )
    options = parser.parse_args(arguments)

    try:
        if options.notebook:
            # The mode "x" refuses a file that exists, which may hold a student's work.
            with open(options.notebook, "x", encoding="utf-8", newline="\n") as file:
                file.write(notebook())
            return
        if not 0 < options.seconds < math.inf or options.seed < 0:
            parser.error("--seconds must be positive, and --seed must not be negative")
        if not submissions(options.folder):
            parser.error(f"{options.folder} is not a folder with .py or .ipynb files")
        with contextlib.ExitStack() as stack:
            if options.output:
                # The mark at the start of the file tells Excel that it is UTF-8.
                output = stack.enter_context(
                    open(options.output, "w", encoding="utf-8-sig", errors="replace", newline="")
                )
            else:
                sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
                output = sys.stdout  # type: ignore[assignment]
            write_marks(options.folder, output, options.seed, options.seconds)
    except OSError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
