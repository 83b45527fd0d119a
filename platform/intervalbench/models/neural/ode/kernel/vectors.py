"""Sixteen single-precision numbers as one value in compiled code.

The kernel's loops run over 16 to 128 units, which is too few for a compiler to vectorise well by
itself. LLVM maps these vectors to whatever registers the processor has. They take ``+`` and ``*``,
with each other or with a number on the right. A set of a vector's lanes is an integer's low bits.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from intervalbench.arrays import Floats

# An intrinsic's callers leave out its first parameter, which Numba's type hints don't allow for.
intrinsic: Any = extending.intrinsic

LANES = 16
_FLOATS, _FLAGS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(1), LANES)
_INDICES = ir.VectorType(ir.IntType(32), LANES)
_ZEROS = ir.Constant(_FLOATS, None)
_MATRIX = types.Array(types.float32, 2, "C")


def padded(width: int) -> int:
    """The least whole number of vectors' lanes that holds ``width`` numbers."""
    return -(-width // LANES) * LANES


def aligned_zeros(*shape: int) -> Floats:
    """Single-precision zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    spare = np.zeros(size + LANES, dtype=np.float32)
    start = -spare.ctypes.data // spare.itemsize % LANES
    return spare[start : start + size].reshape(shape)


class _Vector(types.Type):
    pass


_VECTOR = _Vector("Vector")
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _address(context: Any, builder: Any, matrix: Any, row: Any, column: Any) -> Any:
    array = context.make_array(_MATRIX)(context, builder, matrix)
    first = cgutils.get_item_pointer(context, builder, _MATRIX, array, [row, column])
    return builder.bitcast(first, _FLOATS.as_pointer())


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """``matrix[row, column : column + LANES]``, with no check of the bounds."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, *values), align=4, typ=_FLOATS)

    return _VECTOR(_MATRIX, types.intp, types.intp), generate


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    """Write a vector to where `load` would read it."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[3], _address(context, builder, *values[:3]), align=4)

    return types.void(_MATRIX, types.intp, types.intp, _VECTOR), generate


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
        return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(_VECTOR), generate


@intrinsic
def only(_: Any, lanes: Any, vector: Any) -> Any:
    """The vector in this set of lanes, and 0 in the others."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        flags = builder.bitcast(builder.trunc(values[0], ir.IntType(LANES)), _FLAGS)
        return builder.select(flags, values[1], _ZEROS)

    return _VECTOR(types.int64, _VECTOR), generate


@intrinsic
def first_lane(_: Any, lanes: Any) -> Any:
    """The lowest lane in a set that isn't empty."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(1))

    return types.int64(types.int64), generate


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes, added in pairs."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        sums, size = values[0], LANES
        while size := size // 2:
            kind = ir.VectorType(ir.IntType(32), size)
            halves = (kind(list(range(start, start + size))) for start in (0, size))
            sums = builder.fadd(*(builder.shuffle_vector(sums, sums, half) for half in halves))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float32(_VECTOR), generate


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
