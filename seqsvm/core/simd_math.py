"""Exponentials and logarithms on vectors of floats, from the operations that every CPU has."""

import math
from typing import Any

import numpy as np
from numba.extending import overload

from seqsvm.core.jit import compiled_from, inline
from seqsvm.core.simd import Lanes, maximum, minimum, multiply_add, reinterpret, splat, where

compiled_from(__name__)


def exp(x: Lanes) -> Lanes:
    """Return e^x in each lane, to a few units in the last place. Only for jitted code.

    Results below the smallest normal number are 0, and those above the largest stay finite.
    """
    raise NotImplementedError("exp works only inside jitted code")


@overload(exp, jit_options={"forceinline": True})
def _exp(x: Any) -> Any:
    # e^x = 2^n e^r with n = round(x / ln 2), and a Taylor series for |r| <= ln(2) / 2.
    info = np.finfo(str(x.dtype))
    integer = np.dtype(f"int{info.bits}").type(0)
    mantissa_bits, bias = info.nmant, info.maxexp - 1
    lowest, highest = (1 - bias) * math.log(2), bias * math.log(2)
    rounder = 1.5 * 2.0**mantissa_bits + bias  # adding it leaves n + bias in the low bits
    ln2_high = 0.693145751953125  # has so few bits that n * ln2_high is exact
    ln2_low = 1.4286068203094173e-06
    degree = 6 if info.bits == 32 else 12
    series = tuple(1 / math.factorial(power) for power in range(degree, -1, -1))

    def implementation(x: Any) -> Any:
        clipped = minimum(highest, maximum(lowest, x))
        rounded = multiply_add(clipped, 1 / math.log(2), rounder)
        n = rounded - rounder
        r = multiply_add(n, -ln2_low, multiply_add(n, -ln2_high, clipped))
        total = splat(x, series[0])
        for term in range(1, degree + 1):
            total = multiply_add(total, r, series[term])
        power_of_two = reinterpret(x, reinterpret(integer, rounded) << mantissa_bits)
        return where(x < lowest, 0, total * power_of_two)

    return implementation


@inline
def log_add_exp(a: Lanes, b: Lanes) -> Lanes:
    """Return ln(e^a + e^b) in each lane, to about 1e-13, for finite `a` and `b`."""
    larger = maximum(a, b)
    ratio = exp(minimum(a, b) - larger)
    z = ratio / (2 + ratio)  # ln(1 + ratio) = 2 artanh(z), and z is at most 1/3
    series = splat(z, 0)
    for power in range(23, 0, -2):
        series = multiply_add(series, z * z, 2 / power)
    return multiply_add(series, z, larger)
