import numpy as np
import pytest
from numba import njit
from numpy.testing import assert_allclose, assert_array_equal

from seqsvm.core import simd
from seqsvm.core.simd_math import exp


def mapped(operation, a, b):
    operation = njit(operation)

    @njit
    def loop(a, b, out):
        for i in range(0, len(a), simd.lanes(a)):
            simd.store(out, i, operation(simd.load(a, i), simd.load(b, i)))
        return out

    return loop(a, b, np.empty_like(a))


@pytest.mark.parametrize("dtype", [np.int8, np.uint64, np.float32])
def test_operators_work_lane_by_lane_and_broadcast_scalars(dtype):
    a, b = np.random.default_rng(0).integers(-128, 128, (2, 128)).astype(dtype)
    found = mapped(lambda a, b: simd.where((a < b) & ~(b == 5), 2 * a - b, -a + 1), a, b)
    assert_array_equal(found, np.where((a < b) & ~(b == 5), 2 * a - b, -a + 1))


def test_saturating_sums_stop_at_the_ends_of_the_type():
    a, b = np.random.default_rng(0).integers(-128, 128, (2, 128)).astype(np.int8)
    found = mapped(lambda a, b: simd.add_saturating(a, b), a, b)
    assert_array_equal(found, np.clip(a.astype(int) + b, -128, 127))


def test_permute_and_reductions_match_numpy():
    @njit
    def reduce(values, indices):
        picked = simd.permute(simd.load(values, 0), simd.load(indices, 0))
        return simd.sum_lanes(picked), simd.max_lane(picked), simd.lanes(picked)

    values, indices = np.arange(128.0) ** 2, np.random.default_rng(0).permutation(128)
    total, largest, count = reduce(values, indices)
    picked = values[indices[:count] % count]
    assert (total, largest) == (picked.sum(), picked.max())


@pytest.mark.parametrize(("dtype", "reach"), [(np.float32, 87), (np.float64, 708)])
def test_exp_is_accurate_and_underflows_to_zero(dtype, reach):
    x = np.append(np.linspace(-reach, reach, 4094), [-1e4, -np.inf]).astype(dtype)
    found = mapped(lambda a, b: exp(a), x, x)
    assert_allclose(found, np.exp(x.astype(float)), rtol=4 * np.finfo(dtype).eps)


def test_a_long_sum_carries_from_lane_to_lane():
    a, b = np.random.default_rng(0).choice([-1, -1, 0, 1], (2, 128)).astype(np.int8)
    found = mapped(lambda a, b: simd.add_as_one(a, b), a, b)
    for x, y, total in zip(*(v.reshape(-1, simd.VECTOR_BYTES) for v in (a, b, found)), strict=True):
        x, y, total = (int.from_bytes(digits, "little") for digits in (x, y, total))
        assert total == (x + y) % 256**simd.VECTOR_BYTES
