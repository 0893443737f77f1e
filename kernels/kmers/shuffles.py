"""A table of 16 bytes, looked up in every lane by one instruction."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from seqsvm.core.jit import compiled_from, inline
from seqsvm.core.simd import VECTOR_BYTES, Lanes, permute, where

compiled_from(__name__)

ENTRIES = 16
NO_ENTRY = 0x80


def as_table(entries: list[int]) -> np.ndarray:
    """Return up to 16 `entries`, and then zeros, as `look_up` takes them."""
    table = np.array(entries + [0] * (ENTRIES - len(entries)), np.uint8)
    return np.tile(table, VECTOR_BYTES // ENTRIES)


@inline
def look_up(table: Lanes, indices: Lanes) -> Lanes:
    """Return the entry at the low four bits of each index, or 0 where it has the bit `NO_ENTRY`."""
    if VECTOR_BYTES == ENTRIES:
        return where(indices < NO_ENTRY, permute(table, indices), 0)
    return _shuffle(table, indices)


@intrinsic
def _shuffle(typing: Any, table: Any, indices: Any) -> Any:
    """LLVM's generic permutation crosses the 16-byte parts of a register, in several instructions.

    This is AVX2's shuffle of each 32 bytes. With AVX-512, LLVM joins the two into one.
    """
    half = ir.VectorType(ir.IntType(8), 32)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def span(first: Any, second: Any, start: int, count: int) -> Any:
            picks = ir.VectorType(ir.IntType(32), count)(list(range(start, start + count)))
            return builder.shuffle_vector(first, second, picks)

        kind = ir.FunctionType(half, [half, half])
        shuffle = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx2.pshuf.b")
        halves = [
            builder.call(shuffle, [span(value, value, start, 32) for value in arguments])
            for start in range(0, VECTOR_BYTES, 32)
        ]
        return span(halves[0], halves[-1], 0, VECTOR_BYTES)

    return table(table, indices), emit
