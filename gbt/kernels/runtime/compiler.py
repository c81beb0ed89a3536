"""Compile what a job is about to use, on several cores, and keep that time off its clocks.

One process compiles on one core. So a job is rehearsed on a few rows, as plain Python, to learn
its kernels; then helper processes and this one share them out, and meet in the cache.
"""

import gc
import importlib
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from numba.core import codegen
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.typed_passes import NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes

from gbt.kernels.runtime import cache
from gbt.kernels.runtime.threads import team

MOST_HELPERS = 5
# A stand-in for the package spares a helper the import of pandas and scikit-learn.
HELPER = """import sys, types
sys.modules["gbt"] = package = types.ModuleType("gbt")
package.__path__, sys.path[:] = sys.argv[2:3], sys.argv[3:]
from gbt.kernels.runtime.compiler import serve
serve(sys.argv[1])
"""
_seconds = 0.0
_has_said = False


def clock() -> float:
    """Seconds that stand still while kernels are compiled or loaded."""
    return time.perf_counter() - _seconds


class OptimisedOnce(codegen.JITCodeLibrary):
    """A kernel. Numba would optimise each of its functions, and then the whole."""

    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout


class Unoptimised(OptimisedOnce):
    """Code that only a kernel calls. Numba would optimise it again at each level of callers."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """Linking is all that it is for, so it needs no copy that is marked for that."""
        self._ensure_finalized()
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage.name == "external":
                function.linkage = "linkonce_odr"
        return self._final_module

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @property
    def codegen(self) -> Any:
        return _NoEngine(self._codegen)


class _NoEngine:
    def __init__(self, real: Any) -> None:
        self.real = real

    def __getattr__(self, name: str) -> Any:
        return (lambda *_: None) if name == "set_env" else getattr(self.real, name)


class InnerCompiler(Compiler):
    def define_pipelines(self) -> Any:
        """Kernels have no closures and no array expressions for these passes to look for."""
        [pipeline] = super().define_pipelines()
        idle = InlineClosureLikes, NopythonRewrites
        pipeline.passes = [own for own in pipeline.passes if own[0] not in idle]
        return [pipeline]

    def compile_extra(self, func: Any) -> Any:
        self.state.library = Unoptimised(self.state.targetctx.codegen(), func.__qualname__)
        return super().compile_extra(func)


@contextmanager
def compiling() -> Iterator[None]:
    """Stops the `clock`, and the collector, which would add a tenth to the time."""
    global _seconds
    with global_compiler_lock:
        running, before = gc.isenabled(), clock()
        gc.disable()
        try:
            yield
        finally:
            _seconds += clock() - before
            if running:
                gc.enable()


@contextmanager
def _loop_bodies_unoptimised() -> Iterator[None]:
    """A `prange` body passes through three libraries of Numba's on its way into its kernel."""
    engine: Any = cpu_target.target_context.codegen()
    engine.create_library = lambda name: (
        Unoptimised(engine, name) if "gufunc" in name.lower() else OptimisedOnce(engine, name)
    )
    try:
        yield
    finally:
        del engine.create_library


class Job(NamedTuple):
    """One kernel for one set of argument types."""

    kernel: Any
    parallel: bool
    signature: tuple[Any, ...]

    def load(self) -> bool:
        """Whether it is compiled already, here or in the cache."""
        dispatcher = self.kernel.dispatcher(self.parallel)
        return self.signature in dispatcher.overloads or bool(
            dispatcher._cache.read(self.signature)
        )

    def compile(self) -> Any:
        dispatcher = self.kernel.dispatcher(self.parallel)
        if self.signature in dispatcher.overloads:
            return dispatcher.overloads[self.signature].entry_point
        with compiling(), _loop_bodies_unoptimised():
            return dispatcher.compile(self.signature)


def announce() -> None:
    global _has_said
    if not _has_said:
        _has_said, lasts = True, "once" if _can_write() else "once in each process"
        kept = f"kept in {cache.FOLDER}" if _can_write() else f"{cache.FOLDER} is not writable"
        print(f"gbt is compiling its kernels. This happens {lasts} ({kept}).", file=sys.stderr)


def _can_write() -> bool:
    with suppress(OSError):
        cache.FOLDER.mkdir(parents=True, exist_ok=True)
    return os.access(cache.FOLDER, os.W_OK)


def compile_ahead(wanted: Job) -> None:
    """Compile all that this thread's job will need, beginning with a first miss of the cache."""
    announce()
    rehearse, team.rehearse = team.rehearse, None
    if rehearse is None or team.cores < 2 or not sys.executable or not _can_write():
        return
    with compiling():
        jobs = [job for job in dict.fromkeys([wanted, *rehearse()]) if not job.load()]
        jobs.sort(key=lambda job: -job.kernel.effort)
        if sum(job.kernel.effort for job in jobs[1:]) >= 1:  # what it costs to start a helper
            with suppress(OSError):  # whatever is left undone is compiled when it is called
                _share_out(jobs, min(team.cores - 1, len(jobs) - 1, MOST_HELPERS))


def _share_out(jobs: list[Job], count: int) -> None:
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(dir=cache.FOLDER))
        named = [
            (job.kernel.function.__module__, job.kernel.function.__name__, *job[1:]) for job in jobs
        ]
        Path(folder, "jobs").write_bytes(pickle.dumps(named))
        command = [sys.executable, "-c", HELPER, folder, str(Path(__file__).parents[2]), *sys.path]
        quiet: Any = dict.fromkeys(["stdout", "stderr"], subprocess.DEVNULL)
        env = os.environ | {"NUMBA_CACHE_DIR": str(cache.FOLDER.parents[1])}
        helpers = []
        for _ in range(count):
            helper = subprocess.Popen(command, stdin=subprocess.PIPE, env=env, **quiet)
            helpers.append(stack.enter_context(helper))
            stack.callback(helper.kill)
        _take_turns(jobs, folder)
        for helper in helpers:
            helper.wait()


def _take_turns(jobs: list[Job], folder: str) -> None:
    """Whoever creates a job's file compiles it."""
    for place, job in enumerate(jobs):
        with suppress(FileExistsError):
            Path(folder, str(place)).touch(exist_ok=False)
            job.compile()


def serve(folder: str) -> None:
    """A helper's life. Its input closes when its parent ends, however that happens."""
    threading.Thread(target=lambda: (os.read(0, 1), os._exit(0)), daemon=True).start()
    named = pickle.loads(Path(folder, "jobs").read_bytes())
    jobs = [Job(getattr(importlib.import_module(m), name), *rest) for m, name, *rest in named]
    _take_turns(jobs, folder)
    os._exit(0)
