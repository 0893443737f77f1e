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

# LLVM's generic permutation crosses the 16-byte parts of a register, in several instructions.
_X86_SHUFFLE = {32: "llvm.x86.avx2.pshuf.b", 64: "llvm.x86.avx512.pshuf.b.512"}.get(VECTOR_BYTES)


def as_table(entries: list[int]) -> np.ndarray:
    """Return up to 16 `entries`, and then zeros, as `look_up` takes them."""
    table = np.array(entries + [0] * (ENTRIES - len(entries)), np.uint8)
    return np.tile(table, VECTOR_BYTES // ENTRIES)


@inline
def look_up(table: Lanes, indices: Lanes) -> Lanes:
    """Return the entry at the low four bits of each index, or 0 where it has the bit `NO_ENTRY`."""
    if _X86_SHUFFLE is None:
        return where(indices < NO_ENTRY, permute(table, indices), 0)
    return _shuffle(table, indices)


@intrinsic
def _shuffle(typing: Any, table: Any, indices: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(arguments[0].type, [argument.type for argument in arguments])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, _X86_SHUFFLE), arguments
        )

    return table(table, indices), emit
