"""Every private name of Numba's that gbt uses, and what stands in for it when it is gone.

Numba may rename any of them in any release. So they are looked up by name, in groups that each
serve one purpose. If a name is missing, its whole group is dropped, and that purpose is served
by Numba's public interface: the bits stay the same, and the first fit takes longer.
`docs/platforms.md` says what each group gains.
"""

import pickle
import pkgutil
from collections.abc import Callable
from types import FunctionType, SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple

import numba
from llvmlite import ir

if TYPE_CHECKING:
    from gbt.kernels.runtime.intrinsics import Context

Function = Callable[..., Any]  # a kernel or a part of one, before or after it is compiled
njit: Function = numba.njit  # The type stubs of these two lack most options.
cfunc: Function = numba.cfunc
WANTED: list[str] = []  # every private name that is looked up below
MISSING: list[str] = []  # the first missing name of each group that was dropped


def _look_up(*paths: str) -> SimpleNamespace | None:
    """The things at these paths under `numba.core`, by their last names; None if one is gone."""
    WANTED.extend(paths)
    found = {}
    for path in paths:
        last_name = path.replace(":", ".").split(".")[-1]
        try:
            found[last_name] = pkgutil.resolve_name(f"numba.core.{path}")
        except (ImportError, AttributeError):
            MISSING.append(path)
            return None
    return SimpleNamespace(**found)


# Options. Without reference counting (`_nrt`), handing an array to a function costs no atomic
# operation. A wrapper lets C or Python call a function, and is wasted on one that they never call.

_options = _look_up(
    "cpu:CPUTargetOptions._nrt",
    "cpu:CPUTargetOptions.no_cfunc_wrapper",
    "cpu:CPUTargetOptions.no_cpython_wrapper",
)
COUNTS_REFERENCES = _options is None
C_FUNCTION_OPTIONS: dict[str, Any] = {"error_model": "numpy"}
KERNEL_OPTIONS = dict(C_FUNCTION_OPTIONS)
if _options:
    KERNEL_OPTIONS.update(_nrt=False, no_cfunc_wrapper=True)
INNER_OPTIONS = dict(KERNEL_OPTIONS)
if _options:
    INNER_OPTIONS.update(no_cpython_wrapper=True)


# Optimising once. Numba optimises each function, and makes machine code for it, and then does
# both again inside each of its callers. Only a kernel's own machine code is ever run. Numba also
# copies each function's callees into it, which takes long where calls are nested deeply.

_libraries = _look_up(
    "compiler:Compiler.compile_extra",
    "compiler:Compiler",
    "codegen:JITCodeLibrary._optimize_functions",
    "codegen:JITCodeLibrary._optimize_final_module",
    "codegen:JITCodeLibrary._finalize_final_module",
    "codegen:JITCodeLibrary._finalized",
    "codegen:JITCodeLibrary._get_module_for_linking",
    "codegen:JITCodeLibrary.add_linking_library",
    "codegen:JITCodeLibrary.get_pointer_to_function",
    "codegen:JITCodeLibrary.codegen",
    "codegen:JITCodeLibrary",
    "codegen:JITCPUCodegen.set_env",
    "registry:cpu_target.target_context.target_data",
    "registry:cpu_target.target_context.codegen",
    "registry:cpu_target.target_context",
)


def _after_their_callees(
    libraries: tuple[object, ...], found: dict[object, None]
) -> dict[object, None]:
    """Add the libraries to the ordered set `found`, each after all those that it calls."""
    for library in libraries:
        if library not in found:
            _after_their_callees(getattr(library, "callees", ()), found)
            found[library] = None
    return found


def _compiler_for_inner_functions(private: SimpleNamespace) -> type:
    """A compiler that stops at LLVM's unoptimised code, which the calling kernel links in."""

    class WithoutEngine:
        """Numba's code generator, but for the one step that needs machine code."""

        def __getattr__(self, name: str) -> object:
            return getattr(private.codegen(), name)

        def set_env(self, *unused: object) -> None:
            pass

    class UnoptimisedLibrary(private.JITCodeLibrary):  # type: ignore[name-defined]
        codegen = WithoutEngine()
        callees: tuple[object, ...] = ()

        def add_linking_library(self, library: object) -> None:
            self.callees += (library,)

        def _get_module_for_linking(self) -> object:
            """Only a kernel asks for this, so the callees are copied in just once."""
            own_code = private._get_module_for_linking
            whole = own_code(self).clone()
            # The linker drops what is not called yet, so callers must come before their callees.
            for library in reversed(_after_their_callees(self.callees, {})):
                whole.link_in(own_code(library), preserve=True)
            return whole

        def _optimize_functions(self, module: ir.Module) -> None:
            module.data_layout = str(private.target_data)

        def _optimize_final_module(self) -> None:
            pass

        def _finalize_final_module(self) -> None:
            self._finalized = True

        def get_pointer_to_function(self, name: str) -> int:
            return 0

    class InnerCompiler(private.Compiler):  # type: ignore[name-defined]
        def compile_extra(self, function: Function) -> object:
            self.state.library = UnoptimisedLibrary(private.codegen(), function.__qualname__)
            return super().compile_extra(function)

    return InnerCompiler


if _libraries and _options:
    INNER_OPTIONS.update(pipeline_class=_compiler_for_inner_functions(_libraries))


# Constants. Numba compiles a function again for each constant that a caller hands it, although
# LLVM folds constants anyway.

_templates = _look_up("dispatcher:Dispatcher.get_call_template", "types:unliteral")


def inner_function(function: Function, **options: bool) -> Function:
    """A function that only compiled code can call."""
    dispatcher = njit(**INNER_OPTIONS, **options)(function)
    private = _templates
    if private:

        def get_call_template(types: tuple[object, ...], named: dict[str, object]) -> object:
            plain_types = tuple(private.unliteral(kind) for kind in types)
            return private.get_call_template(dispatcher, plain_types, named)

        dispatcher.get_call_template = get_call_template
    return dispatcher


# Machine code as bytes, for gbt's own cache; and a call that skips Numba's look at the types.

_storage = _look_up(
    "compiler:CompileResult._reduce",
    "compiler:CompileResult._rebuild",
    "compiler:CompileResult.entry_point",
    "compiler:CompileResult.fndesc",
    "compiler:CompileResult.library",
    "compiler_lock:global_compiler_lock",
    "codegen:JITCodeLibrary.get_pointer_to_function",
    "dispatcher:Dispatcher.get_compile_result",
    "dispatcher:Dispatcher.nopython_signatures",
    "funcdesc:FunctionDescriptor.llvm_cfunc_wrapper_name",
    "registry:cpu_target.target_context",
    "runtime:rtsys.initialize",
    "serialize:dumps",
)


class Compiled(NamedTuple):
    """A function's machine code for one set of argument types."""

    call: Function
    address: int  # of a C function; 0 for a kernel
    owner: object  # the code is valid only while this object lives


def compile_function(
    function: Function, signature: object, for_c: bool, key: str
) -> tuple[Compiled, bytes]:
    """The machine code, and the bytes that `load` will take. Those are empty if there is none."""
    if _storage is None:
        return _through_numbas_cache(function, signature, for_c, key), b""
    options = C_FUNCTION_OPTIONS if for_c else KERNEL_OPTIONS | {"nogil": True}
    dispatcher = njit([signature], **options)(function)
    result = dispatcher.get_compile_result(dispatcher.nopython_signatures[0])
    return _as_compiled(result, for_c), _storage.dumps(result._reduce())


def load(content: bytes, for_c: bool) -> Compiled:
    assert _storage is not None
    with _storage.global_compiler_lock:
        # Machine code needs Numba's runtime, but not its compiler, which is slow to import.
        _storage.initialize(_storage.target_context)
        result = _storage._rebuild(_storage.target_context, *pickle.loads(content))
        return _as_compiled(result, for_c)


def _as_compiled(result: Any, for_c: bool) -> Compiled:
    """`result` is Numba's private `CompileResult`."""
    address = 0
    if for_c:
        address = result.library.get_pointer_to_function(result.fndesc.llvm_cfunc_wrapper_name)
    return Compiled(result.entry_point, address, result)


def _through_numbas_cache(function: Function, signature: object, for_c: bool, key: str) -> Compiled:
    """Compile or load a function by Numba's public interface alone.

    Numba's cache overlooks its settings, and edits to other files. It does go by a function's
    name, so gbt's key is made a part of the name.
    """
    named = FunctionType(function.__code__, function.__globals__, function.__name__)
    named.__qualname__ = f"{function.__qualname__}_{key}"

    def build(cache: bool) -> Compiled:
        if for_c:
            made = cfunc(signature, cache=cache, **C_FUNCTION_OPTIONS)(named)
            return Compiled(made, made.address, made)
        made = njit(nogil=True, cache=cache, **KERNEL_OPTIONS)(named)
        entry = made.compile(signature)
        return Compiled(entry if callable(entry) else made, 0, made)

    try:
        return build(cache=True)
    except (OSError, RuntimeError, EOFError, pickle.UnpicklingError):
        return build(cache=False)  # it has no folder that it may write, or the entry is damaged


# Bounds checks in gbt's intrinsics, under NUMBA_BOUNDSCHECK=1. Without them those go unchecked.

_bounds = _look_up("cgutils:do_boundscheck", "base:BaseContext.enable_boundscheck")


def check_index(context: "Context", builder: ir.IRBuilder, index: ir.Value, size: ir.Value) -> None:
    if _bounds and context.enable_boundscheck:
        _bounds.do_boundscheck(context, builder, index, size)
