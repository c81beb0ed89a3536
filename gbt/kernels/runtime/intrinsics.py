"""The few instructions that Numba does not offer, in portable LLVM (x86-64 and ARM alike).

Numba calls an `@intrinsic` function while it compiles a kernel, with the types of the arguments
and not their values. It returns its signature, and a function `generate` that writes its LLVM
instructions into the kernel. The end of this file has most of them again as plain Python, which
is the quickest way to see what each computes.
"""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeAlias

import numba.extending
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from gbt.kernels.runtime import cache, internals
from gbt.kernels.types import Floats, Ints

Builder: TypeAlias = ir.IRBuilder
Values: TypeAlias = Sequence[ir.Value]


class Signature(Protocol):
    """The types of one call."""

    args: tuple[types.Type, ...]
    return_type: types.Type


class Context(Protocol):
    """The part of Numba's code generator that intrinsics use."""

    enable_boundscheck: bool
    nrt: Any  # the reference counter

    def make_array(self, array_type: types.Type) -> type: ...
    def make_tuple(self, builder: Builder, tuple_type: types.Type, values: Values) -> ir.Value: ...
    def get_value_type(self, numba_type: types.Type) -> ir.Type: ...


Generator: TypeAlias = Callable[[Context, Builder, Signature, Values], ir.Value | None]
Definition: TypeAlias = tuple[object, Generator]  # a signature, and what writes the instructions
intrinsic: Callable[[Callable[..., Definition]], Callable[..., Any]] = numba.extending.intrinsic

INT32 = ir.IntType(32)
INT64 = ir.IntType(64)
PAIR = ir.VectorType(INT64, 2)


def address_in(
    context: Context,
    builder: Builder,
    array_type: types.Type,
    array: ir.Value,
    at: ir.Value,
    count: int = 1,
) -> ir.Value:
    """The address of `array.flat[at]`, from which `count` elements are about to be used."""
    fields = context.make_array(array_type)(context, builder, array)
    for index in at, builder.add(at, at.type(count - 1)):
        internals.check_index(context, builder, index, fields.nitems)
    return builder.gep(fields.data, [at])


def _has_avx2() -> bool:
    features = cache.config.CPU_FEATURES
    return "+avx2" in (cache.processor()[2] if features is None else features)


@intrinsic
def add_pair(
    typing: object, target: types.Array, at: types.Type, first: types.Type, second: types.Type
) -> Definition:
    """`target[at] += first; target[at + 1] += second`, as one 128-bit add."""

    def generate(context: Context, builder: Builder, signature: Signature, args: Values) -> None:
        place = address_in(context, builder, target, args[0], args[1], 2)
        cell = builder.bitcast(place, PAIR.as_pointer())
        pair = ir.Constant(PAIR, ir.Undefined)
        for lane in range(2):
            pair = builder.insert_element(pair, args[2 + lane], INT32(lane))
        builder.store(builder.add(builder.load(cell, align=8), pair), cell, align=8)

    return types.void(target, types.int64, types.int64, types.int64), generate


def _adder(n_lanes: int) -> Generator:
    """Adds so many int64 of one array to as many of another."""

    def generate(context: Context, builder: Builder, signature: Signature, args: Values) -> None:
        target, _, source, _ = signature.args
        pointer = ir.VectorType(INT64, n_lanes).as_pointer()
        sums = address_in(context, builder, target, args[0], args[1], n_lanes)
        added = address_in(context, builder, source, args[2], args[3], n_lanes)
        sums, added = builder.bitcast(sums, pointer), builder.bitcast(added, pointer)
        total = builder.add(builder.load(sums, align=8), builder.load(added, align=8))
        builder.store(total, sums, align=8)

    return generate


@intrinsic
def add_quad(
    typing: object, target: types.Array, at: types.Type, source: types.Array, start: types.Type
) -> Definition:
    """`target.flat[at : at + 4] += source.flat[start : start + 4]`, as one vector of int64."""
    return types.void(target, types.int64, source, types.int64), _adder(4)


@intrinsic
def add_eight(
    typing: object, target: types.Array, at: types.Type, source: types.Array, start: types.Type
) -> Definition:
    """The same for eight."""
    return types.void(target, types.int64, source, types.int64), _adder(8)


@intrinsic
def add_four(
    typing: object, target: types.Array, at: types.Type, factor: types.Type, four: types.Type
) -> Definition:
    """`target.flat[at : at + 4] += factor * four`, for a tuple of floats, as one vector."""

    def generate(context: Context, builder: Builder, signature: Signature, args: Values) -> None:
        llvm_type = ir.VectorType(ir.DoubleType(), 4)
        first = address_in(context, builder, target, args[0], args[1], 4)
        place = builder.bitcast(first, llvm_type.as_pointer())
        factors = values = ir.Constant(llvm_type, ir.Undefined)
        for lane in range(4):
            factors = builder.insert_element(factors, args[2], INT32(lane))
            value = builder.extract_value(args[3], lane)
            values = builder.insert_element(values, value, INT32(lane))
        total = builder.fadd(builder.load(place, align=8), builder.fmul(factors, values))
        builder.store(total, place, align=8)

    return types.void(target, types.int64, types.float64, four), generate


def _prefetcher(locality: int) -> Generator:
    """A locality of 3 asks for the nearest cache, and lower ones for caches further away."""

    def generate(context: Context, builder: Builder, signature: Signature, args: Values) -> None:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        pointer = ir.IntType(8).as_pointer()
        function_type = ir.FunctionType(ir.VoidType(), [pointer, INT32, INT32, INT32])
        instruction = builder.module.declare_intrinsic("llvm.prefetch", [pointer], function_type)
        address = builder.bitcast(builder.gep(data, [args[1]]), pointer)
        for_reading = INT32(0)
        is_data = INT32(1)
        builder.call(instruction, [address, for_reading, INT32(locality), is_data])

    return generate


@intrinsic
def prefetch(typing: object, source: types.Array, at: types.Type) -> Definition:
    """Ask the cache for `source.flat[at]` now, so that a later read does not wait."""
    return types.void(source, types.int64), _prefetcher(3)


@intrinsic
def prefetch_far(typing: object, source: types.Array, at: types.Type) -> Definition:
    """Prefetch into the second-level cache, since the first can await only a few lines."""
    return types.void(source, types.int64), _prefetcher(1)


@intrinsic
def look_up(typing: object, source: types.Array, at: types.Type) -> Definition:
    """`source.flat[at]`, in a loop that must not be vectorised.

    The compiler would make it a gather, which on many CPUs is several times slower than loads.
    """

    def generate(
        context: Context, builder: Builder, signature: Signature, args: Values
    ) -> ir.Value:
        place = address_in(context, builder, source, args[0], args[1])
        return builder.load_atomic(place, "unordered", np.dtype(str(source.dtype)).itemsize)

    return source.dtype(source, types.int64), generate


def _fold(builder: Builder, vector: ir.Value, lanes: int) -> list[ir.Value]:
    """Add a vector's two halves together, again and again, until so many lanes are left."""
    while (half := vector.type.count // 2) >= lanes:
        picks = ir.VectorType(INT32, half)
        lower = builder.shuffle_vector(vector, vector, picks(list(range(half))))
        upper = builder.shuffle_vector(vector, vector, picks(list(range(half, 2 * half))))
        vector = builder.add(lower, upper)
    return [builder.extract_element(vector, INT32(lane)) for lane in range(lanes)]


@intrinsic
def count_below(
    typing: object, source: types.Array, at: types.Type, value: types.Type
) -> Definition:
    """How many of the 16 float32 in `source.flat[at : at + 16]` are below the value as float32."""

    def generate(
        context: Context, builder: Builder, signature: Signature, args: Values
    ) -> ir.Value:
        first = address_in(context, builder, source, args[0], args[1], 16)
        llvm_type = ir.VectorType(ir.FloatType(), 16)
        place = builder.bitcast(first, llvm_type.as_pointer())
        values = ir.Constant(llvm_type, ir.Undefined)
        for lane in range(16):
            values = builder.insert_element(values, args[2], INT32(lane))
        below = builder.fcmp_ordered("<", builder.load(place, align=8), values)
        if _has_avx2():  # There each lane's answer can be had as one bit, so count the bits.
            return builder.ctpop(builder.zext(builder.bitcast(below, ir.IntType(16)), INT64))
        # Elsewhere it gives -1 or 0 in each lane, so add those up.
        (total,) = _fold(builder, builder.sext(below, ir.VectorType(INT32, 16)), 1)
        return builder.zext(builder.neg(total), INT64)

    return types.int64(source, types.int64, types.float32), generate


class Packed(types.Type):
    """The address of a tuple on the stack."""

    def __init__(self, content: types.Type) -> None:
        self.content = content
        super().__init__(f"packed {content}")


# To LLVM, it is just an integer.
register_model(Packed)(lambda manager, packed: models.PrimitiveModel(manager, packed, INT64))


@intrinsic
def pack(typing: object, *values: types.Type) -> Definition:
    """Put values on the stack, and return their address, which another thread can be handed.

    It also makes a call cheap: Numba passes each array as seven or more separate arguments.
    """

    def generate(
        context: Context, builder: Builder, signature: Signature, args: Values
    ) -> ir.Value:
        with builder.goto_entry_block():  # so that a loop does not take more of the stack each turn
            place = builder.alloca(args[0].type)
        builder.store(args[0], place)
        return builder.ptrtoint(place, INT64)

    content = types.Tuple(values)
    return Packed(content)(content), generate


@intrinsic
def address_of(typing: object, packed: Packed) -> Definition:
    """The result of `pack`, as a plain integer."""
    return types.int64(packed), lambda context, builder, signature, args: args[0]


@intrinsic
def unpack(typing: object, packed: Packed) -> Definition:
    """What `pack` was given."""

    def generate(
        context: Context, builder: Builder, signature: Signature, args: Values
    ) -> ir.Value:
        llvm_type = context.get_value_type(packed.content)
        values = builder.load(builder.inttoptr(args[0], llvm_type.as_pointer()))
        if internals.COUNTS_REFERENCES:
            context.nrt.incref(builder, packed.content, values)
        return values

    return packed.content(packed), generate


def _bitcast(context: Context, builder: Builder, signature: Signature, args: Values) -> ir.Value:
    return builder.bitcast(args[0], context.get_value_type(signature.return_type))


@intrinsic
def float_bits(typing: object, value: types.Type) -> Definition:
    """The 64 bits of a float, as an integer."""
    return types.int64(types.float64), _bitcast


@intrinsic
def float32_bits(typing: object, value: types.Type) -> Definition:
    """The 32 bits of a float32, as an integer."""
    return types.int32(types.float32), _bitcast


@intrinsic
def bits_float(typing: object, bits: types.Type) -> Definition:
    """The float that has these 64 bits."""
    return types.float64(types.int64), _bitcast


@intrinsic
def call_criterion(
    typing: object, address: types.Type, sums: types.Array, size: types.Type
) -> Definition:
    """Call the compiled `double f(double *sums, int64 size)` at `address`.

    An address is only an integer, so a user's criterion recompiles nothing in the engine.
    """

    def generate(
        context: Context, builder: Builder, signature: Signature, args: Values
    ) -> ir.Value:
        data = context.make_array(signature.args[1])(context, builder, args[1]).data
        llvm_type = ir.FunctionType(ir.DoubleType(), [data.type, args[2].type])
        return builder.call(builder.inttoptr(args[0], llvm_type.as_pointer()), [data, args[2]])

    return types.float64(types.int64, sums, types.int64), generate


# What each of them does when kernels are interpreted.

C_CRITERION = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.POINTER(ctypes.c_double), ctypes.c_int64)
PLAIN_CRITERIA: dict[int, Callable[..., float]] = {}  # by the number that stands for an address


def _add_pair(target: Ints, at: int, first: int, second: int) -> None:
    target.flat[at] += first
    target.flat[at + 1] += second


def _add_quad(target: Ints, at: int, source: Ints, start: int) -> None:
    target.flat[at : at + 4] += source.flat[start : start + 4]


def _add_eight(target: Ints, at: int, source: Ints, start: int) -> None:
    target.flat[at : at + 8] += source.flat[start : start + 8]


def _add_four(target: Floats, at: int, factor: float, four: tuple[float, ...]) -> None:
    target.flat[at : at + 4] += factor * np.array(four)


def _count_below(source: np.ndarray, at: int, value: float) -> np.int64:
    return np.int64(np.count_nonzero(source.flat[at : at + 16] < np.float32(value)))


def _call_criterion(address: int, sums: Floats, size: int) -> np.float64:
    if address in PLAIN_CRITERIA:
        return np.float64(PLAIN_CRITERIA[address](sums, size))
    return np.float64(C_CRITERION(int(address))(np.ctypeslib.as_ctypes(sums), size))


STAND_INS: list[tuple[object, Callable[..., object]]] = [
    (add_pair, _add_pair),
    (add_quad, _add_quad),
    (add_eight, _add_eight),
    (add_four, _add_four),
    (prefetch, lambda source, at: None),
    (prefetch_far, lambda source, at: None),
    (look_up, lambda source, at: source.ravel()[at]),
    (count_below, _count_below),
    (pack, lambda *values: values),
    (unpack, lambda packed: packed),
    (float_bits, lambda value: np.float64(value).view(np.int64)),
    (float32_bits, lambda value: np.float32(value).view(np.int32)),
    (bits_float, lambda bits: np.int64(bits).view(np.float64)),
    (call_criterion, _call_criterion),
]
