"""Speed of feature elimination, scores, imputation and the default validation of a cohort."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import feature_selection, svm
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler, scale

from benchmarks.commands import Cost, seqsvm
from benchmarks.harness import Row, cores, duration, main, race, timed
from benchmarks.microarray_studies import noise_cohort, read_study
from seqsvm import (
    RFE,
    SVC,
    ExpressionClassifier,
    ProbeImputer,
    ProbeScaler,
    SelectByScore,
    evaluate,
)

_PEER_FOLDS = 6  # scikit-learn's loop is slow, so its time is scaled up from these


def _scaled_vantveer(data: Path) -> tuple[np.ndarray, np.ndarray]:
    X, y = read_study(data, "vantveer")
    return np.ascontiguousarray(scale(X.fillna(X.mean()).fillna(0))), y.to_numpy(str)


def _scikit_learn_fold(X: np.ndarray, y: np.ndarray, held_out: int) -> float:
    known, labels, new = np.delete(X, held_out, axis=0), np.delete(y, held_out), X[[held_out]]
    while True:
        machine = svm.SVC(kernel="linear").fit(known, labels)
        if (remaining := known.shape[1]) == 16:
            return machine.decision_function(new)[0]
        dropped = min(max(1, remaining // 10), remaining - 16)
        kept = np.sort(np.argsort(machine.coef_[0] ** 2)[dropped:])
        known, new = known.take(kept, axis=1), new.take(kept, axis=1)


def _check_fold(model: RFE, X: np.ndarray, y: np.ndarray, held_out: int, score: float) -> None:
    """Check that scikit-learn drops the same features in each round, but for near ties.

    Left to itself it strays: one near tie changes all later rounds, and its tolerance makes many.
    """
    known, labels = np.delete(X, held_out, axis=0), np.delete(y, held_out)
    ranking = model.fit(known, labels).ranking_
    for rank in range(ranking.max(), 0, -1):
        left = ranking <= rank
        machine = svm.SVC(kernel="linear", tol=1e-6).fit(known.compress(left, axis=1), labels)
        sizes, stays = np.abs(machine.coef_[0]), ranking[left] < rank
        assert sizes[~stays].max() < sizes[stays].min(initial=np.inf) + 1e-4 * sizes.max()
    assert_allclose(score, machine.decision_function(X[[held_out]][:, left])[0], atol=1e-3)


def elimination(data: Path) -> Iterator[Row]:
    X, y = _scaled_vantveer(data)
    model = RFE(SVC(kernel="linear"), 16)
    folds = np.linspace(0, len(y) - 1, _PEER_FOLDS, dtype=int)
    with cores(1):
        evaluate(model, X[:, :50], y, cv=2)
        ours, result = timed(lambda: evaluate(model, X, y, cv="loo"))
        theirs, _ = timed(lambda: [_scikit_learn_fold(X, y, row) for row in folds], repeats=1)
    with cores(2):
        on_two, _ = timed(lambda: evaluate(model, X, y, cv="loo"))
    theirs *= len(y) / len(folds)
    for row in folds[::2]:
        _check_fold(model, X, y, row, result.predictions["score"].iloc[row])
    yield (
        "leave-one-out RFE to 16 features, 78 x 24,481, on one core; on two",
        f"{duration(ours)}; {duration(on_two)}",
        f"scikit-learn {duration(theirs)} on one, scaled from {len(folds)} folds",
        f"{theirs / ours:.0f}x; {theirs / on_two:.0f}x",
    )
    few = X[:, :2000]
    with cores(1):
        yield race(
            "RFE to 16 features, 100 at a time, 78 x 2,000",
            lambda: RFE(SVC(kernel="linear", tol=1e-6), 16, step=100).fit(few, y).ranking_,
            {
                "scikit-learn": lambda: (
                    feature_selection.RFE(
                        svm.SVC(kernel="linear", tol=1e-6), n_features_to_select=16, step=100
                    )
                    .fit(few, y)
                    .ranking_
                )
            },
            assert_array_equal,
        )


def scores(data: Path) -> Iterator[Row]:
    X, y = _scaled_vantveer(data)
    X, relapse = X[:, X.any(axis=0)].copy(), y == "relapse"
    a, b = X[relapse], X[~relapse]
    peers = {
        "welch": lambda: np.abs(stats.ttest_ind(a, b, equal_var=False).statistic),
        "mann-whitney": lambda: np.abs(2 * stats.mannwhitneyu(a, b).statistic / 34 / 44 - 1),
    }
    with cores(1):
        for name, peer in peers.items():
            yield race(
                f"{name} scores, 78 x {X.shape[1]:,}",
                lambda name=name: SelectByScore(name).fit(X, y).scores_,
                {"SciPy": peer},
                lambda ours, theirs: assert_allclose(ours, theirs, atol=1e-9),
            )


def imputation(data: Path) -> Iterator[Row]:
    truth = read_study(data, "spellman")[0].to_numpy()
    hidden = (np.random.default_rng(0).random(truth.shape) < 0.05) & ~np.isnan(truth)
    X = np.where(hidden, np.nan, truth)
    errors = []

    def check(*filled: np.ndarray) -> None:
        errors.extend(np.sqrt(np.mean((one - truth)[hidden] ** 2)) for one in filled)
        assert errors[0] <= errors[1], errors

    peer = KNNImputer(n_neighbors=10, weights="distance")
    with cores(1):
        yield race(
            "impute Spellman, 5% more cells hidden",
            lambda: ProbeImputer().fit_transform(X),
            {"KNNImputer": lambda: peer.fit_transform(X.T).T},
            check,
        )
    yield "its root mean square error", f"{errors[0]:.4f}", f"KNNImputer {errors[1]:.4f}"


def preprocessing(data: Path) -> Iterator[Row]:
    X = read_study(data, "vantveer")[0].dropna(axis=1, how="all")
    steps = [
        (ProbeImputer(strategy="mean"), SimpleImputer()),
        (ProbeImputer(strategy="median"), SimpleImputer(strategy="median")),
        (ProbeScaler(), StandardScaler()),
    ]
    with cores(1):
        for ours, theirs in steps:
            yield race(
                f"`{ours}`, a DataFrame of {len(X)} x {X.shape[1]:,}",
                partial(ours.fit_transform, X),
                {type(theirs).__name__: partial(theirs.fit_transform, X)},
                partial(assert_allclose, atol=1e-9),
            )


def _scikit_learn_signature(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the default model's weights."""
    Z, kept, total = scale(X), np.arange(X.shape[1]), np.zeros(X.shape[1])
    for count in 2 ** np.arange(X.shape[1].bit_length())[:1:-1]:
        machine = svm.SVC(kernel="linear", C=1 / len(kept), class_weight="balanced", tol=1e-8)
        weights = machine.fit(Z, y).coef_[0]
        total[kept] += weights / 7 * (len(kept) <= 512)
        best = np.sort(np.argsort(-np.abs(weights))[:count])
        Z, kept = Z.take(best, axis=1), kept[best]
    return total


def _scikit_learn_fit(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Also select in the five inner folds that calibration needs, though not calibrate."""
    for train, _ in StratifiedKFold(5).split(X, y):
        _scikit_learn_signature(X[train], y[train])
    return _scikit_learn_signature(X, y)


def classifier(data: Path) -> Iterator[Row]:
    def check(ours: ExpressionClassifier, theirs: np.ndarray) -> None:
        assert_allclose(ours.coef_[0], theirs[theirs != 0], atol=1e-4)

    for shape in [(29, 1000), (29, 17_836), (290, 17_836)]:
        X, y = (part.to_numpy() for part in noise_cohort(*shape))
        size = "{:,} x {:,}".format(*shape)
        with cores(1):
            model = ExpressionClassifier()
            yield race(
                f"`ExpressionClassifier.fit`, {size}",
                partial(model.fit, X, y),
                {"scikit-learn": partial(_scikit_learn_fit, X, y)},
                check,
            )
            batch, one = (timed(partial(model.predict_proba, part))[0] for part in (X, X[:1]))
        yield "its `predict_proba` on them all; on one", f"{duration(batch)}; {duration(one)}"


def command(data: Path) -> Iterator[Row]:
    cohorts = [noise_cohort(29, 17_836), read_study(data, "vantveer"), noise_cohort(400, 22_000)]
    with TemporaryDirectory() as folder, cores(2):
        _evaluate_files(Path(folder), *cohorts[0])  # compiles
        for X, y in cohorts:
            seconds, peak = _evaluate_files(Path(folder), X, y)
            work = f"`seqsvm microarray evaluate`, {len(X)} x {X.shape[1]:,}, two cores"
            yield work, f"{duration(seconds)}, {peak / 1e6:.0f} MB"


def _evaluate_files(folder: Path, X: pd.DataFrame, y: pd.Series) -> Cost:
    matrix, labels = folder / "expression.tsv", folder / "samples.tsv"
    X.T.round(3).to_csv(matrix, sep="\t", index_label="probe")
    y.to_csv(labels, sep="\t", index_label="sample")
    return seqsvm("microarray", "evaluate", matrix, "--labels", labels)


if __name__ == "__main__":
    main(elimination, scores, imputation, preprocessing, classifier, command)
