"""The support vector machines beside scikit-learn and scikit-learn-intelex, at the same tol."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linprog
from sklearn import svm
from sklearn.datasets import make_classification
from sklearn.metrics.pairwise import linear_kernel, rbf_kernel
from sklearn.preprocessing import normalize
from sklearnex import svm as intelex

import seqsvm
from benchmarks.harness import Row, cores, main, race
from seqsvm.kernels import RBF, Linear

PEERS = {"intelex": intelex, "scikit-learn": svm}
STOCK = {"scikit-learn": svm}
MACHINES = ("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM")


def precomputed(data: Path) -> Iterator[Row]:
    X, y = classes(8000, 50)
    K = rbf_kernel(X)

    def same_objective(ours: Any, theirs: Any) -> None:
        b, support = theirs.dual_coef_[0], theirs.support_
        objective = np.abs(b).sum() - b @ K[np.ix_(support, support)] @ b / 2
        np.testing.assert_allclose(ours.objective_[0], objective, rtol=1e-4)

    with cores(1):
        yield race(
            "SVC fit, precomputed, n = 8,000",
            lambda: seqsvm.SVC(kernel="precomputed").fit(K, y),
            {"scikit-learn": lambda: svm.SVC(kernel="precomputed").fit(K, y)},
            same_objective,
        )


def rbf(data: Path) -> Iterator[Row]:
    X, y = classes(10_000, 256)
    train, test = (pd.read_table(data / f"digits/usps/{part}.tsv.gz") for part in ("train", "test"))
    images, new = (np.ascontiguousarray(table.iloc[:, 1:]) for table in (train, test))
    digits = train.iloc[:, 0].to_numpy()
    for n_cores, where in ((1, ""), (2, ", two cores")):
        work = f"RBF, 8,000 x 256{where}"
        yield from _fit_and_predict(work, X[:8000], y[:8000], X[8000:], n_cores=n_cores)
        work = f"RBF, USPS, in pairs{where}"
        yield from _fit_and_predict(work, images, digits, new, n_cores=n_cores)


def formulations(data: Path) -> Iterator[Row]:
    X, y = classes(5000, 20)
    for name in MACHINES[1:]:
        peers = {key: module for key, module in PEERS.items() if hasattr(module, name)}
        with cores(1):
            yield _fit(f"{name} fit, 5,000 x 20", name, X, _targets(name, X, y), X[:200], peers)[0]


def small(data: Path) -> Iterator[Row]:
    with cores(1):
        for n in (30, 200):
            X, y = classes(n, 20)
            for name in MACHINES:
                yield _fit(f"{name} fit, n = {n}", name, X, _targets(name, X, y), X, STOCK)[0]


def shapes(data: Path) -> Iterator[Row]:
    X, y = classes(4000, 20)
    yield from _fit_and_predict("linear, 3,000 x 20", X[:3000], y[:3000], X[3000:], kernel="linear")
    X, y = classes(160, 20_000)
    yield from _fit_and_predict("linear, 80 x 20,000", X[:80], y[:80], X[80:], kernel="linear")
    yield from _fit_and_predict("RBF, 80 x 20,000", X[:80], y[:80], X[80:])
    X, y = classes(3300, 2000)
    with cores(1):
        work = "SVC fit, linear, 3,000 x 2,000"
        yield _fit(
            work, "SVC", X[:3000], y[:3000], X[3000:], {"intelex": intelex}, kernel="linear"
        )[0]
    X, y = documents(3000)
    for kernel in ("linear", "rbf"):
        work = f"{kernel}, sparse, 2,000 x 20,000"
        yield from _fit_and_predict(work, X[:2000], y[:2000], X[2000:], kernel=kernel)
    X, y = classes(3000, 20, n_classes=30)
    yield from _fit_and_predict(
        "RBF, 30 classes in pairs, n = 2,000", X[:2000], y[:2000], X[2000:], STOCK
    )


def tiny_classes(data: Path) -> Iterator[Row]:
    X, y = classes(900, 20, n_classes=60)
    with cores(1):
        for name, settings in (("SVC", {}), ("NuSVC", {"nu": 0.3})):
            work = f"{name} fit, 60 classes in pairs, n = 600"
            yield _fit(work, name, X[:600], y[:600], X[600:], STOCK, **settings)[0]


def matrices(data: Path) -> Iterator[Row]:
    same = partial(np.testing.assert_allclose, atol=1e-9)
    with cores(1):
        for n, d in ((2000, 20), (1500, 500)):
            X = classes(n, d)[0]
            for kernel, peer in ((Linear(), linear_kernel), (RBF(1 / d), rbf_kernel)):
                work = f"{type(kernel).__name__} matrix, {n:,} x {d}"
                yield race(work, partial(kernel, X), {"scikit-learn": partial(peer, X)}, same)


def linear_programme(data: Path) -> Iterator[Row]:
    X, y = classes(600, 20)
    K, signs = RBF()(X), (2.0 * y - 1)[:, None]
    margins = np.hstack([signs * K, -signs * K, signs, -signs, np.eye(600)])
    costs = np.repeat([1, 0, 10], [1200, 2, 600])
    with cores(1):
        yield race(
            "LPSVC fit, C = 10, n = 600",
            lambda: seqsvm.LPSVC("precomputed", C=10).fit(K, y).objective_[0],
            {"the whole programme in HiGHS": lambda: linprog(costs, -margins, -np.ones(600)).fun},
            partial(np.testing.assert_allclose, rtol=1e-6),
        )


def classes(n: int, d: int, n_classes: int = 2) -> tuple[np.ndarray, np.ndarray]:
    informative = max(10, min(30, d // 2))
    return make_classification(n, d, n_informative=informative, n_classes=n_classes, random_state=0)


def documents(n: int, n_words: int = 20_000, length: int = 60) -> tuple[Any, np.ndarray]:
    """Return word counts that follow Zipf's law, and the labels of a noisy linear rule."""
    rng, odds = np.random.default_rng(0), 1 / np.arange(10, n_words + 10)
    places = np.arange(n).repeat(length), rng.choice(n_words, n * length, p=odds / odds.sum())
    X = normalize(sparse.csr_matrix((np.ones(n * length), places), shape=(n, n_words)))
    scores = X @ rng.normal(size=n_words) + 0.3 * rng.normal(size=n)
    return X, (scores > np.median(scores)).astype(int)


def _targets(name: str, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    noise = np.random.default_rng(0).normal(size=len(y))
    return np.sin(X[:, 0]) + 0.3 * X[:, 1] + 0.2 * noise if "SVR" in name else y


def _fit(
    work: str, name: str, X: Any, y: np.ndarray, new: Any, peers: dict[str, Any], **settings: Any
) -> tuple[Row, Any, dict[str, Any]]:
    """Return the row, our fitted model and the peers'."""
    ours = getattr(seqsvm, name)(**settings, **({"multiclass": "ovo"} if "SVC" in name else {}))
    theirs = {key: getattr(module, name)(**settings) for key, module in peers.items()}

    def alike(ours: Any, theirs: Any) -> None:
        if name == "OneClassSVM":  # whose support vectors lie on the boundary
            scores = (model.decision_function(new) for model in (ours, theirs))
            np.testing.assert_allclose(*scores, atol=0.01)
        else:
            _same_predictions(ours.predict(new[:300]), theirs.predict(new[:300]))

    fits = {key: lambda model=model: model.fit(X, y) for key, model in theirs.items()}
    return race(work, lambda: ours.fit(X, y), fits, alike), ours, theirs


def _fit_and_predict(
    work: str,
    X: Any,
    y: np.ndarray,
    new: Any,
    peers: dict[str, Any] = PEERS,
    n_cores: int = 1,
    **settings: Any,
) -> Iterator[Row]:
    with cores(n_cores):
        row, ours, theirs = _fit(f"SVC fit, {work}", "SVC", X, y, new, peers, **settings)
        yield row
        for batch in (new, new[:1])[: 2 if n_cores == 1 else 1]:
            yield race(
                f"the same, predict {batch.shape[0]:,}",
                lambda batch=batch: ours.predict(batch),
                {key: lambda m=model, b=batch: m.predict(b) for key, model in theirs.items()},
                _same_predictions,
            )


def _same_predictions(ours: np.ndarray, theirs: np.ndarray) -> None:
    """Allow the few samples that lie within tol of a boundary."""
    differ = np.abs(ours - theirs) > 0.02
    assert differ.mean() <= 0.01, f"{differ.sum()} of {len(differ)} predictions differ"


if __name__ == "__main__":
    main(precomputed, rbf, formulations, small, shapes, tiny_classes, matrices, linear_programme)
