"""The progress bar of a fit, and of other long work."""

from tqdm import tqdm

from gbt.kernels.runtime.compiler import clock

QUIET_SECONDS = 3  # A shorter fit shows no bar, unless it is asked to.


def progress_bar(total: int | None, verbose: bool | None, unit: str = "round") -> tqdm:
    """A text bar. It needs no widget, so it works in every terminal and notebook."""
    is_silenced = verbose is not None and not verbose
    bar = tqdm(
        total=total,
        desc="gbt",
        unit=unit,
        leave=False,
        delay=0 if verbose else QUIET_SECONDS,
        disable=is_silenced or total in (0, 1),
    )
    # This clock stands still while kernels are compiled, so that never enters the estimate.
    bar._time = clock
    bar.start_t = bar.last_print_t = clock()
    return bar
