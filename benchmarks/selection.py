"""Leave-one-out and grid search beside scikit-learn, and how often the intervals hold the truth."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import ndtr
from sklearn import svm
from sklearn.datasets import make_classification
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, LeaveOneOut, StratifiedKFold, cross_val_predict

import seqsvm
from benchmarks.harness import Row, cores, main, race

STUDIES = 200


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


def coverage(data: Path) -> Iterator[Row]:
    for n, features, distance, cv in [
        (30, 200, 0, "balanced-loo"),
        (100, 50, 0, "5x3"),
        (60, 50, 1.2, 5),
        (60, 50, 3, 5),
    ]:
        studies = [_study(n, features, distance, cv, seed) for seed in range(STUDIES)]
        error, auc, beats = np.mean(studies, axis=0)
        yield (
            f"95% intervals in {STUDIES} studies of {n} x {features}, "
            f"classes {distance} SD apart, cv={cv}",
            f"hold the true error in {error:.0%} and AUC in {auc:.0%}",
            f"the majority class is beaten in {beats:.0%}",
        )


def _study(n: int, features: int, distance: float, cv: int | str, seed: int) -> list[bool]:
    """Validate a linear SVM on two Gaussians, where its true error and AUC have a formula."""
    y, X = np.arange(n) % 2, np.random.default_rng(seed).normal(size=(n, features))
    X[:, 0] += distance * y
    model = seqsvm.SVC("linear").fit(X, y)
    offset, gap = np.array([model.intercept_[0], distance * model.coef_[0, 0]]) * model.margin_
    truth = {"error": (ndtr(offset) + ndtr(-offset - gap)) / 2, "auc": ndtr(gap / 2**0.5)}
    result = seqsvm.evaluate(model, X, y, cv)
    found = result.metrics
    covered = [found.low[name] <= value <= found.high[name] for name, value in truth.items()]
    return [*covered, result.baselines["model_is"].iloc[0] == "better"]


if __name__ == "__main__":
    main(leave_one_out, grid_search, coverage)
