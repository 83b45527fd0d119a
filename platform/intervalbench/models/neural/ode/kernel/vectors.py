"""A SIMD vector type for Numba, which holds 64 single-precision numbers as one value.

The kernel's loops run over 16 to 128 units, which is too few for a compiler to vectorise well by
itself. LLVM maps these vectors to whatever registers the processor has. They take ``+`` and ``*``,
with each other or with a number on the right. A set of a vector's lanes is the bits of an integer.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model

from intervalbench.arrays import Floats

# An intrinsic's callers leave out its first parameter, which Numba's type hints don't allow for.
intrinsic: Any = extending.intrinsic

LANES = 64
FOLDED = 16
"""How many partial sums `accumulate` keeps."""
CACHE_LINE = 64
_FLOATS, _FLAGS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(1), LANES)
_INDICES = ir.VectorType(ir.IntType(32), LANES)
_ZEROS = ir.Constant(_FLOATS, None)
_ARRAY = types.Array(types.float32, 1, "C")


def padded(width: int) -> int:
    """Round ``width`` up to a multiple of `LANES`."""
    return -(-width // LANES) * LANES


def aligned_zeros(*shape: int) -> Floats:
    """Single-precision zeros that start on a cache line, so that no load straddles two."""
    size = math.prod(shape)
    spare = np.zeros(size + CACHE_LINE, dtype=np.float32)
    start = -spare.ctypes.data % CACHE_LINE // spare.itemsize
    return spare[start : start + size].reshape(shape)


class _Vector(types.Type):
    pass


_VECTOR = _Vector("Vector")
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _address(context: Any, builder: Any, array: Any, start: Any) -> Any:
    data = context.make_array(_ARRAY)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [start]), _FLOATS.as_pointer())


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """``array[start : start + LANES]``, with no check of the bounds."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, *values), align=4, typ=_FLOATS)

    return _VECTOR(_ARRAY, types.intp), generate


@intrinsic
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    """Write a vector to where `load` would read it."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, *values[:2]), align=4)

    return types.void(_ARRAY, types.intp, _VECTOR), generate


@intrinsic
def filled(_: Any, number: Any) -> Any:
    """A vector with this number in every lane."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        first = builder.insert_element(_ZEROS, values[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.Constant(_INDICES, None))

    return _VECTOR(types.float32), generate


@intrinsic
def positive_lanes(_: Any, vector: Any) -> Any:
    """The set of lanes that are above 0."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        flags = builder.fcmp_ordered(">", values[0], _ZEROS)
        return builder.bitcast(flags, ir.IntType(LANES))

    return types.int64(_VECTOR), generate


@intrinsic
def only(_: Any, lanes: Any, vector: Any) -> Any:
    """The vector in this set of lanes, and 0 in the others."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        flags = builder.bitcast(values[0], _FLAGS)
        return builder.select(flags, values[1], _ZEROS)

    return _VECTOR(types.int64, _VECTOR), generate


@intrinsic
def first_lane(_: Any, lanes: Any) -> Any:
    """The lowest lane in a set that isn't empty."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(1))

    return types.int64(types.int64), generate


def _fold(builder: Any, sums: Any, size: int) -> Any:
    """Add a vector's halves together until it has this many lanes."""
    while (half := sums.type.count // 2) >= size:
        indices = ir.VectorType(ir.IntType(32), half)
        halves = (indices(list(range(start, start + half))) for start in (0, half))
        parts = (builder.shuffle_vector(sums, sums, each) for each in halves)
        sums = builder.fadd(*parts, flags=["contract"])
    return sums


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.extract_element(_fold(builder, values[0], 1), ir.IntType(32)(0))

    return types.float32(_VECTOR), generate


@intrinsic
def accumulate(_: Any, array: Any, vector: Any) -> Any:
    """Add a vector to `FOLDED` partial sums, which is quicker than finding its `total`."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        sums = _fold(builder, values[1], FOLDED)
        data = context.make_array(_ARRAY)(context, builder, values[0]).data
        address = builder.bitcast(data, sums.type.as_pointer())
        builder.store(
            builder.fadd(builder.load(address, align=4, typ=sums.type), sums), address, align=4
        )

    return types.void(_ARRAY, _VECTOR), generate


def _define(symbol: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            # Contraction lets a product and a sum become one instruction.
            return getattr(builder, instruction)(*values, flags=["contract"])

        return _VECTOR(_VECTOR, _VECTOR), generate

    @overload(symbol)
    def choose(left, right):  # type: ignore[no-untyped-def]
        if left == _VECTOR and right == _VECTOR:
            return lambda left, right: apply(left, right)
        if left == _VECTOR and isinstance(right, types.Number):
            return lambda left, right: apply(left, filled(right))


_define(operator.add, "fadd")
_define(operator.mul, "fmul")
