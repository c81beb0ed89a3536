"""Rewrite a kernel so that the pool's threads can share its `prange` loops, and its callees'.

The body of each loop becomes a function of its own, which does any range of the iterations:

    def scale(factor, out):         def scale(control_, factor, out):
        for i in prange(len(out)):      count_ = len(out)
            out[i] *= factor            shared_ = pack(factor, out)
                                        if not share_out(control_, address, shared_, count_):
                                            scale_loop_0(address, shared_, 0, count_)

                                    def scale_loop_0(address_, shared_, start_, stop_):
                                        factor, out = unpack(shared_)
                                        for i in range(start_, stop_):
                                            out[i] *= factor

The iterations must not depend on one another, and a body's variables are its own: it hands
results back through arrays. An `is None` test belongs in a function that the body calls, because
Numba drops the dead branch only for an argument.

A kernel may call other kernels, and functions that run `@either_way`. Those are its *parts*. Each
is rewritten like the kernel and compiled into it, and is handed `control_` if it has a use for it.
"""

import ast
import dis
import functools
from pathlib import Path
from types import FunctionType

import numba

from gbt.kernels.runtime import atomics, cache, intrinsics, pool
from gbt.kernels.runtime.internals import Function, inner_function

# A body that is called with the address 0 does nothing but tell its address.
BODY = """
def {name}(address_, shared_, start_, stop_):
    if address_ == 0:
        return this_function_()
    [{variables}] = unpack_(shared_)
    for {counter} in range(unsigned_(start_), unsigned_(stop_)):
        pass
    return 0
"""
# This takes the loop's place in the kernel. It has `zero_` because, for a plain 0, Numba could
# compile a second form of the body in which that argument is a constant.
CALL = """
zero_ = signed_(0)
count_ = max(zero_, signed_({count}))
shared_ = pack_({variables})
address_ = {name}(zero_, shared_, zero_, zero_)
if not share_out_(control_, address_, address_of_(shared_), count_):
    {name}(address_, shared_, zero_, count_)
"""
TOOLS: dict[str, Function] = {
    "this_function_": atomics.this_function,
    "pack_": intrinsics.pack,
    "unpack_": intrinsics.unpack,
    "address_of_": intrinsics.address_of,
    "signed_": numba.int64,
    "unsigned_": numba.uint64,  # which spares each index the test for a negative one
    "share_out_": pool.share_out,
}
_parts: dict[int, Function] = {}  # the plain function of each part, by the part's id


def register(part: Function) -> None:
    """Note that a kernel which calls `part` takes its code in."""
    _parts[id(part)] = getattr(part, "py_func", part)


def _parts_of(function: Function) -> dict[str, Function]:
    """The parts that a function calls, by name. They must be defined before it is."""
    ids = {name: id(function.__globals__.get(name)) for name in function.__code__.co_names}
    parts = {name: _parts[found] for name, found in ids.items() if found in _parts}
    if not parts:
        return parts
    # The names of attributes are among those too, and a method may be named like a part.
    read = {step.argval for step in dis.get_instructions(function) if step.opname == "LOAD_GLOBAL"}
    return {name: part for name, part in parts.items() if name in read}


def _definition(function: Function) -> ast.FunctionDef | None:
    source = cache.SOURCES.get(Path(function.__code__.co_filename))
    for statement in ast.parse(source or "").body:
        if isinstance(statement, ast.FunctionDef) and statement.name == function.__name__:
            return statement
    return None


def can_share(function: Function) -> bool:
    """Whether the kernel or a part of it has a `prange` loop, and a source to rewrite.

    A frozen program may lack the source. Then `prange` acts as a plain `range`.
    """
    code = function.__code__
    has_loop = "prange" in code.co_names or any(map(can_share, _parts_of(function).values()))
    return has_loop and Path(code.co_filename) in cache.SOURCES


def _names(tree: ast.AST, use: type = ast.expr_context) -> set[str]:
    """The variables that the code mentions; or with `ast.Store`, those that it assigns."""
    return {
        node.id
        for node in ast.walk(tree)
        if isinstance(node, ast.Name) and isinstance(node.ctx, use)
    }


class _MoveBodiesOut(ast.NodeTransformer):
    """Replaces each `prange` loop by `CALL`, and collects its `BODY` in `bodies`."""

    def __init__(self, function: Function) -> None:
        self.kernel_name = function.__name__
        self.locals = set(function.__code__.co_varnames)
        self.bodies: list[ast.FunctionDef] = []
        self.assigned_in_bodies: set[str] = set()
        self.sharing_parts = {name for name, part in _parts_of(function).items() if can_share(part)}

    def visit_Call(self, call: ast.Call) -> ast.AST:
        if ast.unparse(call.func) in self.sharing_parts:
            call.args.insert(0, ast.Name("control_", ast.Load()))
        return self.generic_visit(call)

    def visit_For(self, loop: ast.For) -> ast.AST | list[ast.stmt]:
        call = loop.iter
        if not isinstance(call, ast.Call) or ast.unparse(call.func) != "prange":
            return self.generic_visit(loop)
        (count,) = call.args
        statements = ast.Module(loop.body, [])
        assigned = _names(statements, ast.Store) | _names(loop.target)
        self.assigned_in_bodies |= assigned
        blanks = {
            "name": f"{self.kernel_name}_loop_{len(self.bodies)}",
            "variables": ", ".join(sorted((_names(statements) & self.locals) - assigned)),
            "counter": ast.unparse(loop.target),
            "count": ast.unparse(count),
        }
        (body,) = _parse_at(BODY.format(**blanks), loop)
        assert isinstance(body, ast.FunctionDef)
        next(node for node in ast.walk(body) if isinstance(node, ast.For)).body = loop.body
        self.bodies.append(body)
        return _parse_at(CALL.format(**blanks), loop)


def _parse_at(source: str, place: ast.stmt) -> list[ast.stmt]:
    """Statements for which an error message will point at `place`."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        ast.copy_location(node, place)
    return tree.body


@functools.cache
def _compiled_part(function: Function) -> Function:
    return inner_function(rewritten(function))


def rewritten(function: Function) -> Function:
    """The function that Numba compiles in a kernel's place."""
    parts = {name: _compiled_part(part) for name, part in _parts_of(function).items()}
    if can_share(function):
        return _with_shared_loops(function, parts)
    return FunctionType(function.__code__, function.__globals__ | parts) if parts else function


def _with_shared_loops(function: Function, parts: dict[str, Function]) -> Function:
    """The kernel as on the right above. Its first argument is the pool's control array."""
    kernel = _definition(function)
    assert kernel is not None
    mover = _MoveBodiesOut(function)
    mover.visit(kernel)
    kernel.decorator_list = []
    outside = _names(kernel) | {argument.arg for argument in kernel.args.args}
    if escaping := outside & mover.assigned_in_bodies:
        raise TypeError(
            f"{function.__name__} assigns {sorted(escaping)} inside a prange loop, "
            "and so may not use that name outside it"
        )
    kernel.args.args.insert(0, ast.arg("control_"))
    module = ast.fix_missing_locations(ast.Module([*mover.bodies, kernel], []))
    scope = function.__globals__ | parts | TOOLS
    exec(compile(module, function.__code__.co_filename, "exec"), scope)
    for body in mover.bodies:
        scope[body.name] = inner_function(scope[body.name])
    return scope[function.__name__]
