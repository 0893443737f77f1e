"""Two signed 16-bit cells in one 32-bit register."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import cuda

from seqsvm.kernels.alignment.gpu.device import on_device

FIRST_NATIVE = (9, 0)  # Hopper, whose compiler also fuses an addition with the maximum after it


def packed(low: Any, high: Any) -> Any:
    """Return int32 words of two int16 halves, on the host."""
    return np.int32(low) & 0xFFFF | np.int32(high) << 16


def saturating_operations(native: bool) -> dict[str, Callable[..., Any]]:
    """Return the operations of `Best`, for scores that count from 0 and are checked after."""
    portable_add = on_device(_add, np=np)
    add = _instruction("add.s16x2") if native else portable_add
    maximum = _instruction("max.s16x2") if native else on_device(_maximum, np=np)

    @cuda.jit(device=True)
    def add_above_zero(a: int, b: int) -> int:
        return maximum(add(a, b), np.int32(0))

    @cuda.jit(device=True)
    def subtract(a: int, cost: int) -> int:
        # This needs no floor, since its result only competes with a score that has one.
        return add(a, portable_add(np.int32(~cost), np.int32(0x10001)))

    return {"maximum": maximum, "add_saturating": add_above_zero, "subtract_saturating": subtract}


def _add(a: int, b: int) -> Any:
    return np.int32(((a & 0xFFFF) + (b & 0xFFFF)) & 0xFFFF | ((a >> 16) + (b >> 16)) << 16)


def _maximum(a: int, b: int) -> Any:
    return np.int32(np.int32(max(np.int16(a), np.int16(b))) & 0xFFFF | max(a, b) & -0x10000)


def _instruction(name: str) -> Callable[..., Any]:
    from numba.cuda import types
    from numba.cuda.extending import intrinsic  # which the simulator lacks

    @intrinsic
    def operation(typing: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            kind = ir.FunctionType(ir.IntType(32), [ir.IntType(32)] * 2)
            return builder.asm(kind, f"{name} $0, $1, $2;", "=r,r,r", arguments, side_effect=False)

        return types.int32(types.int32, types.int32), emit

    return operation
