"""Replace a file so that it is always whole, and so that a killed process leaves no litter.

The text is written to a *partial* file beside the target, which is then renamed. On Linux that
file has no name until it is complete, so the system removes it if the process dies. Whatever a
killed save does leave is removed by the next save to the same path.
"""

import hashlib
import os
import shutil
import sys
import uuid
from contextlib import suppress
from pathlib import Path


def replace_file(target: Path, *content: bytes) -> None:
    """The content may come in parts, which spares the copy that would join them."""
    # The target's own name may be too long to add to.
    stem = "." + hashlib.blake2b(os.fsencode(target.name), digest_size=8).hexdigest()
    is_replaced = False
    while not is_replaced:
        partial = target.with_name(f"{stem}.{uuid.uuid4().hex}.partial")
        is_replaced = _replace_through(partial, target, content)
    for left_behind in target.parent.glob(f"{stem}.*.partial"):
        with suppress(OSError):  # It may be in use, or another user's.
            left_behind.unlink()


def _replace_through(partial: Path, target: Path, content: tuple[bytes, ...]) -> bool:
    """Return False if another save to the target ended meanwhile, and cleared our file away."""
    try:
        _write(partial, content)
        try:
            if target.is_file():
                shutil.copymode(target, partial)
            partial.replace(target)
        except FileNotFoundError:
            if partial.exists():
                raise
            return False
        return True
    finally:
        partial.unlink(missing_ok=True)


def _write(path: Path, content: tuple[bytes, ...]) -> None:
    """Make a new file, and see that its content has reached the disk."""
    nameless = _open_nameless(path.parent)
    with path.open("xb") if nameless is None else os.fdopen(nameless, "wb") as file:
        file.writelines(content)
        file.flush()
        os.fsync(file.fileno())
        if nameless is not None:
            # Python follows the link in /proc only if it is given a descriptor, which an absolute
            # path then leaves unused.
            os.link(f"/proc/self/fd/{nameless}", path, src_dir_fd=nameless)


def _open_nameless(folder: Path) -> int | None:
    """Open a file that has no name yet, if the system and the folder's file system can."""
    if sys.platform == "linux" and os.path.isdir("/proc/self/fd"):
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    return None
