"""Leave-one-out and grid search beside scikit-learn."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.datasets import make_classification
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, LeaveOneOut, StratifiedKFold, cross_val_predict

import seqsvm
from benchmarks.harness import Row, cores, main, race


def problem(n: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the RBF Gram matrix and the labels of two overlapping classes."""
    X, y = make_classification(n, 40, n_informative=10, flip_y=0.03, random_state=0)
    return rbf_kernel(X, gamma=1 / (40 * X.var())), y


def leave_one_out(data: Path) -> Iterator[Row]:
    gram, y = problem(600)

    def ours(model: object) -> np.ndarray:
        return seqsvm.evaluate(model, gram, y, "loo").predictions["prediction"].to_numpy()

    theirs = partial(cross_val_predict, X=gram, y=y, cv=LeaveOneOut())
    with cores(1):
        yield race(
            "leave-one-out, precomputed, n = 600",
            lambda: ours(seqsvm.SVC("precomputed")),
            {"cross_val_predict": lambda: theirs(svm.SVC(kernel="precomputed"))},
            assert_array_equal,
        )
        gram += 1e4  # which gives KernelRidge a nearly free intercept, and changes no LSSVR
        yield race(
            "leave-one-out of LSSVR, precomputed, n = 600",
            lambda: ours(seqsvm.LSSVR("precomputed")),
            {"cross_val_predict": lambda: theirs(KernelRidge(kernel="precomputed"))},
            partial(assert_allclose, atol=1e-3),
        )


def grid_search(data: Path) -> Iterator[Row]:
    gram, y = problem(2000)
    grid, folds = {"C": np.logspace(-3, 3, 7)}, StratifiedKFold(5)
    ours = seqsvm.KernelSearch(seqsvm.SVC("precomputed"), grid, cv=folds)
    theirs = GridSearchCV(svm.SVC(kernel="precomputed"), grid, cv=folds)
    with cores(1):
        yield race(
            "7 values of C x 5 folds, precomputed, n = 2,000",
            lambda: ours.fit(gram, y).cv_results_["mean_test_score"],
            {"GridSearchCV": lambda: theirs.fit(gram, y).cv_results_["mean_test_score"]},
            partial(assert_allclose, atol=0.002),
        )


if __name__ == "__main__":
    main(leave_one_out, grid_search)
