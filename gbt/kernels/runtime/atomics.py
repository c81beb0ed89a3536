"""The instructions with which the pool's threads talk to one another. See `pool.py`.

A processor may let other cores see its writes in another order than it made them, and ARM's do.
So a thread publishes its work with a *release* store, and another reads that cell with an
*acquire* load. If it sees the new value, it also sees all that was written before it.
"""

from llvmlite import ir
from numba import types

from gbt.kernels.runtime import cache
from gbt.kernels.runtime.intrinsics import (
    INT32,
    INT64,
    Builder,
    Context,
    Definition,
    Signature,
    Values,
    address_in,
    intrinsic,
)


@intrinsic
def load(typing: object, cells: types.Array, at: types.Type) -> Definition:
    """`cells[at]`. All that its writer had written before it can be seen afterwards."""

    def generate(
        context: Context, builder: Builder, signature: Signature, args: Values
    ) -> ir.Value:
        cell = address_in(context, builder, cells, args[0], args[1])
        return builder.load_atomic(cell, "acquire", 8)

    return types.int64(cells, types.int64), generate


@intrinsic
def store(typing: object, cells: types.Array, at: types.Type, value: types.Type) -> Definition:
    """`cells[at] = value`, after all that this thread has written so far."""

    def generate(context: Context, builder: Builder, signature: Signature, args: Values) -> None:
        cell = address_in(context, builder, cells, args[0], args[1])
        builder.store_atomic(args[2], cell, "release", 8)

    return types.void(cells, types.int64, types.int64), generate


@intrinsic
def compare_and_swap(
    typing: object, cells: types.Array, at: types.Type, old: types.Type, new: types.Type
) -> Definition:
    """Write `new` if `cells[at]` holds `old`, and say if it did. Of two threads, one succeeds."""

    def generate(
        context: Context, builder: Builder, signature: Signature, args: Values
    ) -> ir.Value:
        cell = address_in(context, builder, cells, args[0], args[1])
        old_and_success = builder.cmpxchg(cell, args[2], args[3], "acq_rel", "acquire")
        return builder.extract_value(old_and_success, 1)

    return types.boolean(cells, types.int64, types.int64, types.int64), generate


@intrinsic
def pause(typing: object) -> Definition:
    """Idle for some tens of cycles, which saves power and leaves the core to its other thread."""

    def generate(context: Context, builder: Builder, signature: Signature, args: Values) -> None:
        # Ask LLVM and not the system: an ARM laptop may be emulating a Python for x86-64.
        triple, _, _ = cache.processor()
        declare = builder.module.declare_intrinsic
        if triple.startswith("x86_64"):
            function_type = ir.FunctionType(ir.VoidType(), [])
            builder.call(declare("llvm.x86.sse2.pause", fnty=function_type), [])
        elif triple.startswith(("aarch64", "arm64")):
            function_type = ir.FunctionType(ir.VoidType(), [INT32])
            builder.call(declare("llvm.aarch64.isb", fnty=function_type), [INT32(15)])

    return types.void(), generate


@intrinsic
def call_system(typing: object, address: types.Type) -> Definition:
    """Call the C function `int f(void)` at this address."""

    def generate(context: Context, builder: Builder, signature: Signature, args: Values) -> None:
        builder.call(builder.inttoptr(args[0], ir.FunctionType(INT32, []).as_pointer()), [])

    return types.void(types.int64), generate


@intrinsic
def this_function(typing: object) -> Definition:
    """The address of the compiled function that makes this call."""

    def generate(
        context: Context, builder: Builder, signature: Signature, args: Values
    ) -> ir.Value:
        builder.function.attributes.add("noinline")  # a second copy would only take time to compile
        return builder.ptrtoint(builder.function, INT64)

    return types.int64(), generate


@intrinsic
def forward_call(typing: object, address: types.Type) -> Definition:
    """Call the function at `address` with the arguments of the one that makes this call.

    The two must have the same types. Nothing then needs to be known of how Numba passes
    arguments. The result is whether the function raised an exception.
    """

    def generate(
        context: Context, builder: Builder, signature: Signature, args: Values
    ) -> ir.Value:
        caller = builder.function
        status = builder.call(builder.inttoptr(args[0], caller.type), caller.args)
        return builder.icmp_signed("!=", status, status.type(0))

    return types.boolean(types.int64), generate
