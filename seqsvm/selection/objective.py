"""How much a machine's dual objective changes when one feature is removed (Guyon et al. 2002).

With the coefficients a held fixed, the change for feature f is 1/2 a'(K - K without f)a, summed
over the machines. Under the linear kernel that is half the squared weight.
"""

import numpy as np

from seqsvm.core import parallel
from seqsvm.core.jit import jit
from seqsvm.core.simd import VECTOR_BYTES, lanes, load, multiply_add, splat, store
from seqsvm.kernels.base import Kernel
from seqsvm.kernels.vectors.base import VectorKernel
from seqsvm.kernels.vectors.tiles import Curve, curve_value

_FEATURES_PER_TASK = 256


def objective_changes(kernel: Kernel, support: np.ndarray, dual_coef: np.ndarray) -> np.ndarray:
    """Return the change for each column of the support vectors, under any fitted `kernel`."""
    pair_weights = dual_coef.T @ dual_coef / 2

    def objective(dropped: int) -> float:
        vectors = support.copy()
        vectors[:, dropped] = 0  # a fitted kernel keeps its width, and a constant is no feature
        return np.vdot(pair_weights, kernel.gram(kernel.prepare(vectors)))

    whole = np.vdot(pair_weights, kernel.gram(kernel.prepare(support)))
    return whole - np.array(parallel.run(objective, range(support.shape[1])))


def curve_changes(
    kernel: VectorKernel, support: np.ndarray, products: np.ndarray, dual_coef: np.ndarray
) -> np.ndarray:
    """Do as `objective_changes`, by taking each feature out of the support vectors' `products`."""
    pair_weights = dual_coef.T @ dual_coef
    pair_weights[np.diag_indices(len(support))] /= 2  # the other pairs are visited once for two
    n_features = support.shape[1]
    padded = np.pad(support, [(0, 0), (0, -n_features % VECTOR_BYTES)])

    def changes(start: int) -> np.ndarray:
        block = np.ascontiguousarray(padded[:, start : start + _FEATURES_PER_TASK])
        totals = np.zeros(block.shape[1])
        _sum_changes(block, products, pair_weights, kernel.radial, kernel.curve(), totals)
        return totals

    parts = parallel.run(changes, range(0, n_features, _FEATURES_PER_TASK))
    return np.concatenate(parts)[:n_features]


@jit
def _sum_changes(
    block: np.ndarray,
    products: np.ndarray,
    pair_weights: np.ndarray,
    radial: bool,
    curve: Curve,
    totals: np.ndarray,
) -> None:
    n, width = block.shape
    for i in range(n):
        for j in range(i + 1):
            dot, norms = splat(block, products[i, j]), splat(block, products[i, i] + products[j, j])
            whole = curve_value(dot, norms, radial, curve)
            for f in range(0, width, lanes(block)):
                x, y = load(block, i * width + f), load(block, j * width + f)
                change = whole - curve_value(dot - x * y, norms - x * x - y * y, radial, curve)
                store(totals, f, multiply_add(change, pair_weights[i, j], load(totals, f)))
