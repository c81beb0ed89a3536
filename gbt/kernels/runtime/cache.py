"""Compiled kernels on disk, a file for each. An entry that cannot be read is only a miss.

Numba's own cache stamps an entry with its source file's time and path, misses an edited callee
in another file, and raises on a damaged entry or a folder that it cannot write.
"""

import hashlib
import os
import pickle
import sys
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from numba.core.serialize import dumps


def _folder() -> Path:
    config: Any = numba.config  # type: ignore[attr-defined]
    versions = numba.__version__, llvmlite.__version__, np.__version__, sys.version_info[:2]
    digest = hashlib.sha256(repr((versions, config.BOUNDSCHECK, int(config.OPT))).encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(config.CACHE_DIR or home, "gbt", digest.hexdigest()[:16]).absolute()


FOLDER = _folder()


class Cache(NullCache):
    def __init__(self, function: Any) -> None:
        self.name = f"{function.__module__.rpartition('.')[2]}.{function.__qualname__}"

    def path(self, signature: Any) -> Path:
        key = repr((str(signature), cpu_target.target_context.codegen().magic_tuple()))
        return FOLDER / f"{self.name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"

    def read(self, signature: Any) -> bytes | None:
        """Damaged machine code would crash the process, so an entry starts with its checksum."""
        try:
            content = self.path(signature).read_bytes()
        except OSError:
            return None
        return content[32:] if content[:32] == hashlib.sha256(content[32:]).digest() else None

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        if (content := self.read(sig)) is None:
            return None
        target_context.refresh()
        return CompileResult._rebuild(target_context, *pickle.loads(content))

    def save_overload(self, sig: Any, cres: Any) -> None:
        content, partial = dumps(cres._reduce()), FOLDER / f".{uuid.uuid4().hex}"
        with suppress(OSError):
            FOLDER.mkdir(parents=True, exist_ok=True)
            try:
                partial.write_bytes(hashlib.sha256(content).digest() + content)
                partial.replace(self.path(sig))
            finally:
                partial.unlink(missing_ok=True)
