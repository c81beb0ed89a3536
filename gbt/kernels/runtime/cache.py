"""Compiled kernels on disk, a file for each. An entry that cannot be read is only a miss.

Numba's own cache stamps an entry with its source file's time and path, misses an edited callee
in another file, and raises on a damaged entry or a folder that it cannot write.

    $NUMBA_CACHE_DIR/gbt/<hash of the sources and versions>/<kernel>-<hash of the rest>

A class can share one such folder, which students cannot write. What it lacks then goes to each
student's own cache, `~/.cache/gbt`.
"""

import hashlib
import os
import sys
import uuid
from contextlib import suppress
from functools import cache
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import numba
import numpy as np

from gbt.kernels.runtime import internals

config: Any = numba.config  # type: ignore[attr-defined]  # its names are made at run time


def _modules_in(folder: Traversable) -> dict[Path, bytes]:
    """The files of a package, which may lie in a zip file. A frozen program has none."""
    found = {}
    entries = folder.iterdir() if folder.is_dir() else ()
    for entry in sorted(entries, key=lambda entry: entry.name):
        if entry.name.endswith((".py", ".pyc")):
            found[Path(str(entry))] = entry.read_bytes()
        elif entry.name != "__pycache__":
            found |= _modules_in(entry)
    return found


# The sources are read now. Kernels are compiled long after they are imported, and a student may
# edit a file in between.
MODULES = _modules_in(resources.files("gbt.kernels"))
SOURCES = {path: content for path, content in MODULES.items() if path.suffix == ".py"}
# A setting of Numba's whose name has one of these words changes no machine code.
IRRELEVANT = ("CACHE", "COLOR", "CUDA", "DISABLE_JIT", "THREAD", "WARN")
CHECKSUM_BYTES = 32


def _digest(*things: object) -> str:
    return hashlib.sha256(repr(things).encode()).hexdigest()[:16]


def _settings() -> str:
    """A hash of Numba's settings, and of the variables that it reads anew whenever it compiles."""
    settings = {name: value for name, value in vars(config).items() if name.isupper()}
    settings |= {name: value for name, value in os.environ.items() if name.startswith("NUMBA_")}
    relevant = [
        (name, settings[name])
        for name in sorted(settings)
        if not name.startswith("_") and not any(word in name for word in IRRELEVANT)
    ]
    return _digest(relevant)


def _version() -> str:
    """A hash of all that a process cannot change: Python, the libraries and the sources."""
    python = sys.implementation.cache_tag, getattr(sys, "abiflags", "")
    libraries = numba.__version__, llvmlite.__version__, np.__version__, internals.MISSING
    # A frozen program has no such files, but it is rebuilt whenever they change.
    sources = [hashlib.sha256(source).digest() for source in (SOURCES or MODULES).values()]
    return _digest(python, libraries, sources or os.stat(sys.executable).st_mtime_ns)


VERSION = _version()
_home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
USERS_FOLDER = Path(_home, "gbt", VERSION).absolute()
FOLDER = Path(config.CACHE_DIR or _home, "gbt", VERSION).absolute()

# A kernel takes in inner functions that this process compiled earlier, perhaps under other
# settings. So all the settings that the process has had belong to a kernel's key.
_settings_so_far = {_settings()}


def settings_have_changed() -> bool:
    _settings_so_far.add(_settings())
    return len(_settings_so_far) > 1


@cache
def processor() -> tuple[str, str, str]:
    """The platform, the processor's name, and the instructions that it has."""
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on every platform
        features = ""
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def key_for(signature: object) -> str:
    """What tells one compiled form of a function from another."""
    _settings_so_far.add(_settings())
    return _digest(VERSION, str(signature), processor(), sorted(_settings_so_far))


@cache
def writable_folder() -> Path | None:
    """Where new entries go, if anywhere.

    Only writing a file can tell, because `os.access` knows nothing of Windows' access lists.
    """
    for folder in FOLDER, USERS_FOLDER:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            trial = folder / f".{uuid.uuid4().hex}"
            trial.touch()
            trial.unlink()
            return folder
    return None


def read(name: str) -> bytes | None:
    content = _read_checked(FOLDER / name)
    if content is None and writable_folder() != FOLDER:
        return _read_checked(USERS_FOLDER / name)
    return content


def _read_checked(path: Path) -> bytes | None:
    """Damaged machine code would crash the process, so an entry starts with its checksum."""
    try:
        whole = path.read_bytes()
    except OSError:
        return None
    checksum, content = whole[:CHECKSUM_BYTES], whole[CHECKSUM_BYTES:]
    return content if checksum == hashlib.sha256(content).digest() else None


def write(name: str, content: bytes) -> None:
    """An entry gets its name only when it is whole, since other processes may be reading."""
    folder = writable_folder()
    if folder is None:
        return
    partial = folder / f".{uuid.uuid4().hex}"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)  # the user may have emptied the cache
        try:
            partial.write_bytes(hashlib.sha256(content).digest() + content)
            partial.replace(folder / name)
        finally:
            partial.unlink(missing_ok=True)
