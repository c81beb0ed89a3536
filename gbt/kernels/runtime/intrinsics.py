"""The few instructions that Numba does not offer, in portable LLVM (x86-64 and ARM alike)."""

import ctypes
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic as _intrinsic
from numba.extending import models, register_model

from gbt.kernels.runtime import cache, internals

intrinsic: Any = _intrinsic
PAIR = ir.VectorType(ir.IntType(64), 2)


def address_in(context: Any, builder: Any, kind: Any, array: Any, at: Any, count: int = 1) -> Any:
    """The address of `array.flat[at]`, from which `count` elements are about to be used."""
    fields = context.make_array(kind)(context, builder, array)
    last = builder.add(at, at.type(count - 1))
    internals.check_index(context, builder, last, fields.nitems)
    return builder.gep(fields.data, [at])


def _has_avx512() -> bool:
    features = cache.config.CPU_FEATURES
    return "+avx512f" in (cache.processor()[2] if features is None else features)


@intrinsic
def add_pair(typing: Any, target: Any, at: Any, first: Any, second: Any) -> Any:
    """`target[at] += first; target[at + 1] += second`, as one 128-bit add."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        place = address_in(context, builder, target, args[0], args[1], 2)
        cell = builder.bitcast(place, PAIR.as_pointer())
        pair = ir.Constant(PAIR, ir.Undefined)
        for lane in range(2):
            pair = builder.insert_element(pair, args[2 + lane], ir.IntType(32)(lane))
        builder.store(builder.add(builder.load(cell, align=8), pair), cell, align=8)

    return types.void(target, types.int64, types.int64, types.int64), generate


def _hint(nearness: int) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        address = builder.bitcast(builder.gep(data, [args[1]]), pointer)
        builder.call(hint, [address, word(0), word(nearness), word(1)])  # a read, of data

    return generate


@intrinsic
def prefetch(typing: Any, source: Any, at: Any) -> Any:
    """Ask the cache for `source.flat[at]` now, so that a later read does not wait."""
    return types.void(source, types.int64), _hint(3)


@intrinsic
def prefetch_far(typing: Any, source: Any, at: Any) -> Any:
    """The same, as far as the second-level cache: the first has room for few lines on their way."""
    return types.void(source, types.int64), _hint(1)


@intrinsic
def look_up(typing: Any, source: Any, at: Any) -> Any:
    """`source.flat[at]`, in a loop that must not be vectorised.

    The compiler would make it a gather, which on many CPUs is several times slower than loads.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        place = address_in(context, builder, source, args[0], args[1])
        return builder.load_atomic(place, "unordered", source.dtype.bitwidth // 8)

    return source.dtype(source, types.int64), generate


def _fold(builder: Any, vector: Any, lanes: int) -> list[Any]:
    """Add a vector's halves together until so many lanes are left."""
    word = ir.IntType(32)
    while (half := vector.type.count // 2) >= lanes:
        halves = (ir.VectorType(word, half)([*range(k, k + half)]) for k in (0, half))
        vector = builder.add(*(builder.shuffle_vector(vector, vector, which) for which in halves))
    return [builder.extract_element(vector, word(lane)) for lane in range(lanes)]


@intrinsic
def count_below(typing: Any, source: Any, at: Any, value: Any) -> Any:
    """How many of the 16 floats `source.flat[at : at + 16]` are below the value, all at once."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = address_in(context, builder, source, args[0], args[1], 16)
        kind = ir.VectorType(ir.DoubleType(), 16)
        place = builder.bitcast(first, kind.as_pointer())
        values = ir.Constant(kind, ir.Undefined)
        for lane in range(16):
            values = builder.insert_element(values, args[2], ir.IntType(32)(lane))
        below = builder.fcmp_ordered("<", builder.load(place, align=8), values)
        whole = ir.IntType(64)
        if _has_avx512():  # there, comparisons give bits
            return builder.ctpop(builder.zext(builder.bitcast(below, ir.IntType(16)), whole))
        return builder.neg(*_fold(builder, builder.sext(below, ir.VectorType(whole, 16)), 1))

    return types.int64(source, types.int64, types.float64), generate


@intrinsic
def sum_pairs(typing: Any, source: Any, at: Any) -> Any:
    """Of the 16 pairs (g, h) from `source.flat[at]` on: Σg, Σh, Σmax(g, 0), and how many h > 0."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = address_in(context, builder, source, args[0], args[1], 32)
        kind = ir.VectorType(ir.IntType(64), 32)
        place = builder.bitcast(first, kind.as_pointer())
        pairs, zeros = builder.load(place, align=8), kind([0] * 32)
        capped = builder.or_(builder.and_(pairs, kind([-1, 0] * 16)), kind([0, 1] * 16))
        positive = builder.select(builder.icmp_signed(">", pairs, zeros), capped, zeros)
        sums = _fold(builder, pairs, 2) + _fold(builder, positive, 2)
        return context.make_tuple(builder, signature.return_type, sums)

    return types.UniTuple(types.int64, 4)(source, types.int64), generate


class Packed(types.Type):
    """The address of a tuple on the stack."""

    def __init__(self, content: Any) -> None:
        self.content = content
        super().__init__(f"packed {content}")


register_model(Packed)(lambda manager, kind: models.PrimitiveModel(manager, kind, ir.IntType(64)))


@intrinsic
def pack(typing: Any, *values: Any) -> Any:
    """Many values as one address, which another thread can be handed."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        with builder.goto_entry_block():  # so that a loop does not take more of the stack each turn
            place = builder.alloca(args[0].type)
        builder.store(args[0], place)
        return builder.ptrtoint(place, ir.IntType(64))

    content = types.Tuple(values)
    return Packed(content)(content), generate


@intrinsic
def address_of(typing: Any, packed: Any) -> Any:
    return types.int64(packed), lambda context, builder, signature, args: args[0]


@intrinsic
def unpack(typing: Any, packed: Any) -> Any:
    """What `pack` was given."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = context.get_value_type(packed.content)
        values = builder.load(builder.inttoptr(args[0], kind.as_pointer()))
        if internals.COUNTS_REFERENCES:
            context.nrt.incref(builder, packed.content, values)
        return values

    return packed.content(packed), generate


def _bitcast(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.bitcast(args[0], context.get_value_type(signature.return_type))


@intrinsic
def float_bits(typing: Any, value: Any) -> Any:
    """The 64 bits of a float, as an integer."""
    return types.int64(types.float64), _bitcast


@intrinsic
def bits_float(typing: Any, bits: Any) -> Any:
    """The float that has these 64 bits."""
    return types.float64(types.int64), _bitcast


@intrinsic
def call_criterion(typing: Any, address: Any, sums: Any, size: Any) -> Any:
    """Call the compiled `double f(double *sums, int64 size)` at `address`.

    An address is only an integer, so a user's criterion recompiles nothing in the engine.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[1])(context, builder, args[1]).data
        kind = ir.FunctionType(ir.DoubleType(), [data.type, args[2].type])
        return builder.call(builder.inttoptr(args[0], kind.as_pointer()), [data, args[2]])

    return types.float64(types.int64, sums, types.int64), generate


# What each of them does when kernels are interpreted.

C_CRITERION = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.POINTER(ctypes.c_double), ctypes.c_int64)
PLAIN_CRITERIA: dict[int, Any] = {}  # by the number that stands for an address


def _add_pair(target: Any, at: int, first: int, second: int) -> None:
    target.flat[at] += first
    target.flat[at + 1] += second


def _sum_pairs(source: Any, at: int) -> tuple[Any, ...]:
    g, h = source.flat[at : at + 32].reshape(16, 2).T
    return g.sum(), h.sum(), g[g > 0].sum(), (h > 0).sum()


def _call_criterion(address: int, sums: Any, size: int) -> Any:
    if address in PLAIN_CRITERIA:
        return np.float64(PLAIN_CRITERIA[address](sums, size))
    return np.float64(C_CRITERION(int(address))(np.ctypeslib.as_ctypes(sums), size))


STAND_INS = [
    (add_pair, _add_pair),
    (prefetch, lambda source, at: None),
    (prefetch_far, lambda source, at: None),
    (look_up, lambda source, at: source.ravel()[at]),
    (count_below, lambda source, at, value: np.int64(sum(source.flat[at : at + 16] < value))),
    (sum_pairs, _sum_pairs),
    (pack, lambda *values: values),
    (unpack, lambda packed: packed),
    (float_bits, lambda value: np.float64(value).view(np.int64)),
    (bits_float, lambda bits: np.int64(bits).view(np.float64)),
    (call_criterion, _call_criterion),
]
