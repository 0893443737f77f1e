"""Every fast path of `evaluate` must be blind to the samples that it holds out."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from seqsvm import (
    LPSVC,
    LSSVC,
    LSSVR,
    RFE,
    SVC,
    SVR,
    ExpressionClassifier,
    ImageShifts,
    KernelSearch,
    NuSVC,
    NuSVR,
    SequenceClassifier,
    SequenceRegressor,
    VirtualSVC,
    evaluate,
)
from seqsvm.kernels import Composition, EditDistance, Repaired, Sigmoid, SmithWaterman, Spectrum

N, TIGHT = 30, {"tol": 1e-8}
RNG = np.random.default_rng(0)
LABELS = np.arange(N) % 2
VECTORS = RNG.normal(size=(N, 16)) + 0.4 * LABELS[:, None]
PEPTIDES = np.array(["".join(RNG.choice(list("ACDEFK" + "W" * y), 12)) for y in LABELS], object)
COSTS = {"C": [0.01, 1, 100]}

ON_VECTORS = [
    SVC(**TIGHT),
    SVC("poly", class_weight="balanced", loss="squared_hinge", **TIGHT),
    SVC("linear", **TIGHT),
    SVC("sigmoid"),
    SVC(Repaired(Sigmoid(), "clip"), **TIGHT),
    SVC(Repaired(Sigmoid(coef0=-1), "shift"), **TIGHT),
    SVC(Repaired(Sigmoid(), "empirical"), **TIGHT),
    NuSVC(gamma=0.1, **TIGHT),
    SVR(gamma=0.1, **TIGHT),
    NuSVR(**TIGHT),
    LSSVC(gamma=0.1),
    LSSVR(),
    LPSVC(),
    VirtualSVC(invariances=ImageShifts()),
    RFE(SVC("linear", **TIGHT), 4, step=0.5),
    KernelSearch(SVC(), COSTS | {"gamma": ["scale", 0.5]}, cv=2),
    KernelSearch(LSSVC(gamma=0.1), COSTS, cv="loo"),
    make_pipeline(StandardScaler(), SelectKBest(k=3), SVC()),
    ExpressionClassifier([2, 4]),
]
ON_SEQUENCES = [
    SVC(Spectrum(2), **TIGHT),
    SVC(SmithWaterman(), **TIGHT),
    SVC(EditDistance(), **TIGHT),
    SVC(Spectrum(1) + 0.5 * Composition(), **TIGHT),
    KernelSearch(SVC(), COSTS | {"kernel": [EditDistance(), Composition()]}, cv=2),
    SequenceClassifier(homology=None),
    SequenceRegressor(EditDistance(), homology=None),
]
CASES = [pytest.param(model, VECTORS, id=repr(model)[:60]) for model in ON_VECTORS]
CASES += [pytest.param(model, PEPTIDES, id=repr(model)[:60]) for model in ON_SEQUENCES]


def answers(model, X, y, cv):
    table = evaluate(model, X, y, cv).predictions
    return (
        table.drop(columns=["truth", "error"], errors="ignore").select_dtypes("number").to_numpy()
    )


def leaving_out(*held_out):
    return [(np.delete(np.arange(N), rows), np.array(rows)) for rows in held_out]


@pytest.mark.parametrize(("model", "X"), CASES)
def test_a_score_depends_on_no_held_out_label_and_no_other_held_out_sample(model, X):
    folds = leaving_out(list(range(10)))
    flipped, changed = np.where(np.arange(N) < 10, 1 - LABELS, LABELS), X.copy()
    changed[3:10] = (
        ["W" * (12 - k) + "H" * k for k in range(7)] if X.dtype == object else 3 * X[3:10] + 1
    )
    expected = answers(model, X, LABELS, folds)[:3]
    assert_allclose(answers(model, changed, flipped, folds)[:3], expected, atol=1e-6)


@pytest.mark.parametrize(("model", "X"), CASES)
def test_warm_and_closed_form_leave_one_out_is_blind_to_the_held_out_label(model, X):
    folds = leaving_out(*([i] for i in range(6)))
    expected = answers(model, X, LABELS, folds)
    for i in (0, 1):
        flipped = np.where(np.arange(N) == i, 1 - LABELS, LABELS)
        assert answers(model, X, flipped, folds)[i] == pytest.approx(expected[i], abs=1e-5)


@pytest.mark.parametrize("cv", ["loo", "balanced-loo"])
@pytest.mark.parametrize(
    "model",
    [SVC(C=1e-4, gamma=0.1), SVC(C=1e-4), SVC(gamma=0.1, tol=0.5), SVC("linear", 1e3, tol=1)],
    ids=repr,
)
def test_a_start_from_the_full_machine_leaves_no_trace_within_the_tolerance(model, cv):
    """With a small C or a loose tol, the solver stops before it has forgotten its start."""
    y = (np.arange(60) % 3 == 0).astype(int)
    for seed in range(2):
        X = np.random.default_rng(seed).normal(size=(60, 20))
        fast, refitted = evaluate(model, X, y, cv), evaluate(make_pipeline(model), X, y, cv)
        assert_array_equal(fast.predictions["prediction"], refitted.predictions["prediction"])
        assert fast.auc == pytest.approx(refitted.auc, abs=0.02)


def test_selection_inside_the_folds_finds_nothing_in_noise():
    X, y = np.random.default_rng(0).normal(size=(40, 2000)), np.arange(40) % 2
    inside = evaluate(make_pipeline(SelectKBest(k=20), SVC("linear")), X, y)
    before = evaluate(SVC("linear"), SelectKBest(k=20).fit_transform(X, y), y)
    assert inside.metrics.low["auc"] < 0.5 < 0.75 < before.metrics.low["auc"]
