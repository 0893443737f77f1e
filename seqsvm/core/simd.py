"""Explicit SIMD for jitted code: a vector type, and operations that LLVM lowers for any CPU.

Numba widens narrow integers, so plain loops never reach 8-bit lanes. Here a vector fills one
register and takes its lane type from an array, so one loop serves every dtype and every width:

    total = splat(values, 0)
    for i in range(0, len(values), lanes(values)):
        total += load(values, i)

Python's arithmetic, bit and comparison operators work lane by lane, and a scalar operand is
broadcast. Comparisons give masks, for `where`, `any_lane`, `&`, `|` and `~`. Indices count
elements of a C-contiguous array of any shape. A load or store touches a whole vector, so callers
pad their arrays; `NUMBA_BOUNDSCHECK=1` checks that they did.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from seqsvm.core.jit import compiled_from
from seqsvm.core.simd_type import (
    INDEX,
    VECTOR_BYTES,
    Vector,
    call_llvm,
    coerce,
    comparison,
    instruction,
    lane_wise,
    llvm_function,
    shuffle,
    vector_like,
)

compiled_from(__name__)

Lanes = Any  # a vector, in the annotations of jitted code


def lane_count(dtype: Any) -> int:
    """Return the number of lanes in a vector of `dtype`, outside jitted code."""
    return VECTOR_BYTES // np.dtype(dtype).itemsize


def aligned_empty(size: int, dtype: Any) -> np.ndarray:
    """Return an array that starts on a vector's boundary, so no load spans two cache lines."""
    padded = np.empty(size * np.dtype(dtype).itemsize + VECTOR_BYTES, np.uint8)
    start = -padded.ctypes.data % VECTOR_BYTES
    return padded[start : start - VECTOR_BYTES].view(dtype)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, vector: Vector) -> Any:
    """Return a pointer to the `vector` at `arguments[0].flat[arguments[1]]`."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        for offset in (0, vector.lanes - 1):
            cgutils.do_boundscheck(
                context, builder, builder.add(index, index.type(offset)), array.nitems
            )
    pointer = builder.gep(array.data, [index])
    return builder.bitcast(pointer, context.get_value_type(vector).as_pointer())


@intrinsic
def lanes(typing: Any, like: Any) -> Any:
    """Return the number of lanes in a vector of `like`'s type, as a constant."""
    count = vector_like(like).lanes
    return types.intp(like), lambda context, *_: context.get_constant(types.intp, count)


@intrinsic
def splat(typing: Any, like: Any, value: Any) -> Any:
    """Return `value` as a vector of `like`'s type: a scalar repeated, or a vector converted."""
    vector = vector_like(like)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return coerce(context, builder, arguments[1], value, vector)

    return vector(like, value), emit


@intrinsic
def doubled(typing: Any, like: Any) -> Any:
    """Return zeros in twice as many lanes. Work on two registers hides the latency of each."""
    vector = Vector(vector_like(like).dtype, 2 * vector_like(like).lanes)
    return vector(like), lambda context, *_: context.get_value_type(vector)(None)


@intrinsic
def registers(typing: Any, value: Any) -> Any:
    """Return eight copies of a vector. Only loops of a constant length should index them."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        slots = cgutils.alloca_once(builder, arguments[0].type, size=8)
        for slot in range(8):
            builder.store(arguments[0], cgutils.gep(builder, slots, slot))
        return slots

    return types.CPointer(value)(value), emit


@intrinsic
def lane_numbers(typing: Any, like: Any) -> Any:
    """Return the vector 0, 1, 2, ... of `like`'s type."""
    vector = vector_like(like)
    numbers = list(range(vector.lanes))
    return vector(like), lambda context, *_: context.get_value_type(vector)(numbers)


def _load(array: Any, vector: Vector, *other_arguments: Any) -> Any:
    stored = Vector(array.dtype, vector.lanes)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = builder.load(_address(context, builder, signature, arguments, stored), align=1)
        return coerce(context, builder, value, stored, vector)

    return (vector(array, *other_arguments), emit) if array.layout == "C" else None


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """Return one register of `array`, from `index` on."""
    return _load(array, vector_like(array), index)


@intrinsic
def load_as(typing: Any, like: Any, array: Any, index: Any) -> Any:
    """Return elements of `array` from `index` on, converted to a vector of `like`'s type."""
    inner, emit = _load(array, vector_like(like), index)
    return (
        inner.return_type(like, array, index),
        lambda context, builder, _, arguments: emit(context, builder, inner, arguments[1:]),
    )


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Write the lanes of `value` to `array` from `index` on, converted to its dtype."""
    stored = Vector(array.dtype, value.lanes)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        converted = coerce(context, builder, arguments[2], value, stored)
        builder.store(converted, _address(context, builder, signature, arguments, stored), align=1)

    return (types.none(array, index, value), emit) if array.layout == "C" else None


def _binary(build: Callable[..., Any]) -> Any:
    @intrinsic
    def operation(typing: Any, a: Any, b: Any) -> Any:
        return lane_wise(build, a, b)

    return operation


def _choice(symbol: str) -> Callable[..., Any]:
    # Compare and select is one instruction on x86; llvm.maxnum's care for NaN takes three.
    compare = comparison(symbol)
    return lambda builder, vector, a, b: builder.select(compare(builder, vector, a, b), a, b)


maximum = _binary(_choice(">"))
minimum = _binary(_choice("<"))
add_saturating = _binary(llvm_function(None, "sadd.sat", "uadd.sat"))
subtract_saturating = _binary(llvm_function(None, "ssub.sat", "usub.sat"))


@_binary
def add_as_one(builder: Any, vector: Vector, a: Any, b: Any) -> Any:
    """Add two vectors of integers as two long numbers, whose lowest digits are in lane 0."""
    number = ir.IntType(vector.lanes * vector.dtype.bitwidth)
    total = builder.add(builder.bitcast(a, number), builder.bitcast(b, number))
    return builder.bitcast(total, a.type)


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """Return a * b + c for floats, in one instruction where the CPU has it."""
    return lane_wise(llvm_function("fmuladd", None), a, b, c)


@intrinsic
def where(typing: Any, mask: Any, a: Any, b: Any) -> Any:
    """Return `a` in the lanes where `mask` is set and `b` in the others."""
    vector = a if isinstance(a, Vector) else b

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments[1:], (a, b), strict=True)
        return builder.select(arguments[0], *(coerce(context, builder, *p, vector) for p in pairs))

    return vector(mask, a, b), emit


@intrinsic
def permute(typing: Any, values: Any, indices: Any) -> Any:
    """Return the lanes of `values` at `indices`, which wrap around."""
    picks = Vector(types.Integer.from_bitwidth(values.dtype.bitwidth), values.lanes)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # LLVM knows this pattern, and makes it one shuffle where the CPU has one.
        chosen = coerce(context, builder, arguments[1], indices, picks)
        chosen = builder.and_(chosen, chosen.type([values.lanes - 1] * values.lanes))
        result = arguments[0]
        for lane in map(INDEX, range(values.lanes)):
            value = builder.extract_element(arguments[0], builder.extract_element(chosen, lane))
            result = builder.insert_element(result, value, lane)
        return result

    return values(values, indices), emit


@intrinsic
def reinterpret(typing: Any, like: Any, value: Any) -> Any:
    """Return the bits of `value` as a vector of `like`'s type."""
    vector = vector_like(like)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[1], context.get_value_type(vector))

    return vector(like, value), emit


def _reduction(combine: Callable[..., Any]) -> Any:
    @intrinsic
    def operation(typing: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            value = arguments[0]
            while (half := value.type.count // 2) > 0:
                low = shuffle(builder, value, value, list(range(half)))
                high = shuffle(builder, value, value, list(range(half, 2 * half)))
                value = combine(builder, vector, low, high)
            return builder.extract_element(value, INDEX(0))

        return vector.dtype(vector), emit

    return operation


sum_lanes = _reduction(instruction("fadd", "add"))
max_lane = _reduction(_choice(">"))
min_lane = _reduction(_choice("<"))


@intrinsic
def any_lane(typing: Any, mask: Any) -> Any:
    """Return whether any lane of `mask` is set."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return call_llvm(builder, "vector.reduce.or", ir.IntType(1), arguments[0])

    return types.boolean(mask), emit
