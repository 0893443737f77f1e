"""Upper bounds on a classifier's leave-one-out error that cost one fit."""

from typing import Any

import numpy as np
from sklearn.base import clone

from seqsvm.core.errors import SeqsvmError
from seqsvm.kernels.precomputed import samples_of
from seqsvm.machines.classification import SVC
from seqsvm.solver.decomposition import solve
from seqsvm.solver.dual import Dual
from seqsvm.solver.rows import StoredRows


def support_vector_bound(model: SVC, X: Any, y: Any) -> float:
    """Return the share of the samples that are support vectors (Vapnik 1995).

    Leaving out any other sample changes nothing, so it cannot be an error.
    """
    return len(clone(_checked(model)).fit(X, y).support_) / len(y)


def radius_margin_bound(model: SVC, X: Any, y: Any) -> float:
    """Return 4 R^2 |w|^2 / n, where R is the radius of the smallest ball around the samples.

    The squared hinge is a hard margin with 1 / 2C on the diagonal. For the hinge, with D = 2 R, it
    is (D max(D, 1 / sqrt(C)) sum of the free alphas + the number at C) / n (Vapnik and Chapelle
    2000). Several machines add up. The bound often exceeds 1, and serves to compare settings.
    """
    X = samples_of(_checked(model).make_kernel(), X)
    fitted = clone(model).fit(X, y)
    costs = fitted.C * fitted.class_weight_[fitted.classes_.searchsorted(np.ravel(y))]
    alphas, ceilings = np.abs(fitted.dual_coef_), costs[fitted.support_]
    gram = X if fitted.kernel_ is None else fitted.kernel_.gram(X)
    if fitted.loss == "squared_hinge":
        return float(_diameter(gram, 0.5 / costs) ** 2 * alphas.sum() / len(costs))
    diameter = _diameter(gram, np.zeros(len(costs)))
    bounded = alphas >= ceilings * (1 - 1e-9)
    span = diameter * max(diameter, ceilings.min() ** -0.5)
    return float((span * alphas[~bounded].sum() + bounded.sum()) / len(costs))


def _checked(model: SVC) -> SVC:
    if type(model) is not SVC:
        raise SeqsvmError(f"This bound holds for seqsvm.SVC, not for {type(model).__name__}.")
    kernel = model.make_kernel()
    if kernel is not None and not kernel.semidefinite:
        raise SeqsvmError(f"This bound needs a semi-definite kernel. Use Repaired({kernel!r}).")
    return model


def _diameter(gram: np.ndarray, ridge: np.ndarray) -> float:
    """Return 2 R, where R^2 is the most that diag(K)'b - b'Kb reaches on the simplex."""
    n, own = len(gram), gram.diagonal() + ridge
    ball = Dual(own / 2, np.zeros(n), np.ones(n), ridge=ridge, total=1.0)
    half_square = solve(StoredRows(gram), ball, tol=1e-7 * (own.max() or 1)).objective
    return 2 * np.sqrt(max(0, 2 * half_square))
