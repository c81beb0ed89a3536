"""The instructions with which the pool's threads talk to one another. See `pool.py`."""

import platform
from typing import Any

from llvmlite import ir
from numba import types

from gbt.kernels.runtime.intrinsics import address_in, intrinsic

INT32, INT64 = ir.IntType(32), ir.IntType(64)


@intrinsic
def load(typing: Any, cells: Any, at: Any) -> Any:
    """`cells[at]`. All that its writer had written before it can be seen afterwards."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        cell = address_in(context, builder, cells, args[0], args[1])
        return builder.load_atomic(cell, "acquire", 8)

    return types.int64(cells, types.int64), generate


@intrinsic
def store(typing: Any, cells: Any, at: Any, value: Any) -> Any:
    """`cells[at] = value`, after all that this thread has written so far."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        cell = address_in(context, builder, cells, args[0], args[1])
        builder.store_atomic(args[2], cell, "release", 8)

    return types.void(cells, types.int64, types.int64), generate


@intrinsic
def replace(typing: Any, cells: Any, at: Any, old: Any, new: Any) -> Any:
    """Write `new` if `cells[at]` holds `old`, and say if it did. Of two threads, one succeeds."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        cell = address_in(context, builder, cells, args[0], args[1])
        return builder.extract_value(
            builder.cmpxchg(cell, args[2], args[3], "acq_rel", "acquire"), 1
        )

    return types.boolean(cells, types.int64, types.int64, types.int64), generate


@intrinsic
def pause(typing: Any) -> Any:
    """Idle for some tens of cycles, which saves power and leaves the core to its other thread."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        machine, declare = platform.machine().lower(), builder.module.declare_intrinsic
        if machine in ("x86_64", "amd64"):
            kind = ir.FunctionType(ir.VoidType(), [])
            builder.call(declare("llvm.x86.sse2.pause", fnty=kind), [])
        elif machine in ("aarch64", "arm64"):
            kind = ir.FunctionType(ir.VoidType(), [INT32])
            builder.call(declare("llvm.aarch64.isb", fnty=kind), [INT32(15)])

    return types.void(), generate


@intrinsic
def call_system(typing: Any, address: Any) -> Any:
    """Call the C function `int f(void)` at this address."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.call(builder.inttoptr(args[0], ir.FunctionType(INT32, []).as_pointer()), [])

    return types.void(types.int64), generate


@intrinsic
def this_function(typing: Any) -> Any:
    """The address of the compiled function in which this stands."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.function.attributes.add("noinline")  # a second copy would only take time to compile
        return builder.ptrtoint(builder.function, INT64)

    return types.int64(), generate


@intrinsic
def forward_call(typing: Any, address: Any) -> Any:
    """Call the function at `address` with the arguments of the one in which this stands.

    The two must have the same types. Nothing then needs to be known of how Numba passes
    arguments. The result is whether the function raised an exception.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        caller = builder.function
        status = builder.call(builder.inttoptr(args[0], caller.type), caller.args)
        return builder.icmp_signed("!=", status, status.type(0))

    return types.boolean(types.int64), generate
