"""The machines among scikit-learn's tools, and under bad input, hard problems and Ctrl-C."""

import pickle
import signal
import threading

import numpy as np
import pandas as pd
import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

import seqsvm
from seqsvm import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from seqsvm.core.errors import SeqsvmError
from seqsvm.kernels import EditDistance, SmithWaterman, Spectrum

rng = np.random.default_rng(0)
X, y = rng.normal(size=(40, 4)), np.arange(40) % 2
SEQUENCES = [
    "".join(rng.choice(list("ACDEFGHIKL"), 12)) + ["WWYM", "PPQN"][label] + "ST" for label in y
]

# Two checks equate weights with repeats to 1e-7. That takes a tight tol, and a gamma that is not
# "scale", which as in scikit-learn counts each sample once.
EXACT = {"gamma": 0.5, "tol": 1e-12}


@pytest.mark.parametrize(
    "model",
    [
        SVC(**EXACT),
        SVC("linear", loss="squared_hinge", multiclass="dag", **EXACT),
        SVC("precomputed", **EXACT),
        NuSVC(nu=0.3, **EXACT),
        SVR(**EXACT),
        NuSVR(**EXACT),
        OneClassSVM(**EXACT),
    ],
    ids=repr,
)
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_estimator_checks(model):
    results = check_estimator(model, on_fail=None, on_skip=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert len(results) > 40 and not failed


@pytest.mark.parametrize(
    "form", [list, pd.Series, np.array, lambda texts: [SeqRecord(Seq(text)) for text in texts]]
)
def test_sequences_pass_through_scikit_learns_tools(form):
    samples, model = form(SEQUENCES), SVC(Spectrum())
    assert cross_val_score(model, samples, y).min() == 1
    assert make_pipeline(FunctionTransformer(), model).fit(samples, y).score(samples, y) == 1
    search = GridSearchCV(model, {"kernel__k": [3, 18], "C": [1, 10]}, cv=2).fit(samples, y)
    assert search.best_params_["kernel__k"] == 3


@pytest.mark.parametrize("form", [list, pd.Series, np.array])
def test_sequences_are_calibrated(form):
    calibrated = CalibratedClassifierCV(SVC(Spectrum()), cv=3).fit(form(SEQUENCES), y)
    assert_array_equal(calibrated.predict_proba(form(SEQUENCES)).argmax(axis=1), y)


@pytest.mark.parametrize("kind", [SVC, NuSVC, SVR, NuSVR, OneClassSVM])
@pytest.mark.parametrize(
    ("kernel", "samples"),
    [(Spectrum(2), SEQUENCES), ("rbf", sparse.csr_array(X)), ("precomputed", X @ X.T)],
    ids=["sequences", "sparse", "precomputed"],
)
def test_a_model_survives_pickle_and_the_model_file(kind, kernel, samples, tmp_path):
    model = kind(kernel).fit(samples, y)
    method = "predict" if "SVR" in kind.__name__ else "decision_function"
    expected = getattr(model, method)(samples)
    seqsvm.save(model, tmp_path / "model")
    for twin in (pickle.loads(pickle.dumps(model)), seqsvm.load(tmp_path / "model")):
        assert_array_equal(getattr(twin, method)(samples), expected)


def test_a_model_keeps_only_its_support_vectors_and_leaves_its_kernel_unfitted():
    kernel = Spectrum()
    model = SVC(kernel, C=100).fit(SEQUENCES * 3, np.tile(y, 3))
    assert list(model.support_vectors_) == [(SEQUENCES * 3)[i] for i in model.support_]
    assert len(model.support_) < 120 and not hasattr(kernel, "alphabet_")


def test_a_callable_kernel_gets_strings_as_they_were_given():
    def shared_letters(A, B):
        return [[len(set(a) & set(b)) for b in B] for a in A]

    K = np.array(shared_letters(SEQUENCES, SEQUENCES), float)
    expected = SVC("precomputed").fit(K, y).decision_function(K)
    assert_allclose(SVC(shared_letters).fit(SEQUENCES, y).decision_function(SEQUENCES), expected)


def test_a_second_fit_forgets_the_first():
    model = SVC().fit(pd.DataFrame(X, columns=list("abcd")), y)
    model.predict(pd.DataFrame(X, columns=list("abcd")))
    model.set_params(kernel=Spectrum()).fit(SEQUENCES, y)
    assert not hasattr(model, "feature_names_in_") and not hasattr(model, "n_features_in_")
    assert_array_equal(model.predict(SEQUENCES), y)
    with pytest.raises(NotFittedError):
        model.fit_rows(X @ X.T, y, np.arange(40)).predict(SEQUENCES)


def with_value(matrix, value, place=(3, 2)):
    changed = matrix.copy()
    changed[place] = value
    return changed


@pytest.mark.parametrize(
    ("model", "samples", "targets", "message"),
    [
        (SVC(), with_value(X, np.nan), y, r"NaN at \[3, 2\]"),
        (SVC(), sparse.csr_array(with_value(X, np.inf)), y, r"infinity at \[3, 2\]"),
        (SVC(), X[:, 0], y, "2D array"),
        (SVC(), SEQUENCES, y, "Choose a sequence kernel"),
        (SVC(), X, y[:-1], "40 samples but 39"),
        (SVC(), X, y * 0, "one class"),
        (SVC(), X, X[:, 0], "continuous"),
        (SVC(), X, ["a", "b", np.nan, "a"] * 10, r"y\[2\] is nan"),
        (SVC(), X, ["a", 1] * 20, "mixes strings"),
        (SVR(), X, with_value(X[:, 0], np.nan, 3), "NaN"),
        (SVC("precomputed"), X, y, "must be square"),
        (SVC("precomputed"), with_value(X @ X.T, np.nan), y, r"NaN at \[3, 2\]"),
        (SVC("precomputed"), with_value(X @ X.T, -np.inf), y, r"infinity at \[3, 2\]"),
        (SVC("precomputed"), with_value(X @ X.T, 9), y, "not symmetric"),
        (SVC(lambda A, B: A @ (B + 1).T), X, y, "not symmetric"),
        (SVC(lambda A, B: 1.0), X, y, "matrix of all their pairs"),
        (SVC("poly", gamma=1, degree=200), 1e3 * X, y, "overflow"),
        (SVC("linear"), 1e200 * X, y, "overflow"),
        (SVC(), 1e200 * X, y, "overflow"),
        (SVC("precomputed"), sparse.eye_array(40), y, "cannot be sparse"),
        (SVC("rfb"), X, y, "Did you mean 'rbf'"),
        (SVC(Spectrum), SEQUENCES, y, "Give an instance"),
        (SVC(C=0), X, y, "C must be"),
        (SVC(gamma=-1), X, y, "gamma must be"),
        (SVC(loss="l2"), X, y, "squared_hinge"),
        (SVC(multiclass="all"), X, y, "dag"),
        (SVC(class_weight={"yes": 2}), X, y, "class_weight"),
        (OneClassSVM(nu=1.5), X, y, "nu must be"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause(model, samples, targets, message):
    with pytest.raises(SeqsvmError, match=message):
        model.fit(samples, targets)


@pytest.mark.parametrize("scheme", ["ovr", "dag"])
def test_bad_new_samples_name_their_cause(scheme):
    model = SVC("precomputed", multiclass=scheme).fit(X @ X.T, np.arange(40) % 3)
    with pytest.raises(SeqsvmError, match=r"NaN at \[3, 2\]"):
        model.predict(with_value(X @ X.T, np.nan))
    with pytest.raises(SeqsvmError, match="expecting 40"):
        model.predict(X)
    table = pd.DataFrame(X, columns=list("abcd"))
    with pytest.raises(SeqsvmError, match="same order"):
        SVC(multiclass=scheme).fit(table, np.arange(40) % 3).predict(table[list("dcba")])


def test_a_nu_too_small_for_any_margin_is_not_passed_off_as_a_fit():
    with pytest.warns(ConvergenceWarning, match="larger nu"):
        NuSVC("linear", nu=0.1).fit(X, y)


def test_an_unconverged_fit_says_so_with_its_gap():
    with pytest.warns(ConvergenceWarning) as caught:
        model = SVC(max_iter=3).fit(X, y)
    assert model.n_iter_[0] == 3 and model.gap_[0] > model.tol
    assert f"gap is {model.gap_[0]:.3g}" in str(caught[0].message)


@pytest.mark.parametrize("n", [40, 700])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_tol_below_rounding_still_ends(n):
    X = np.random.default_rng(0).normal(size=(n, 4))
    model = SVC(tol=1e-300).fit(X, np.arange(n) % 2)
    assert model.gap_[0] < 1e-12 and model.n_iter_[0] < 10**6


@pytest.mark.parametrize("n", [100, 700])
def test_unscaled_features_converge(n):
    X = np.random.default_rng(0).normal(size=(n, 4)) * [1, 10, 100, 1000]
    model = SVC("linear", C=10).fit(X, np.arange(n) % 2)
    assert model.gap_[0] < model.tol and model.n_iter_[0] < 10**6


@pytest.mark.parametrize("kind", [SVC, NuSVC, SVR, NuSVR, OneClassSVM])
@pytest.mark.parametrize("n", [30, 600])
@pytest.mark.filterwarnings("error")
def test_the_solver_ends_on_indefinite_kernels(kind, n):
    rng = np.random.default_rng(n)
    noise, points = rng.normal(size=(n, n)), rng.normal(size=(n, 3))
    texts = ["".join(rng.choice(list("ACDEFGHIKW"), rng.integers(3, 20))) for _ in range(n)]
    for kernel, samples in [
        ("precomputed", noise + noise.T),
        ("precomputed", -points @ points.T),
        ("sigmoid", 3 * points + 1),
        (SmithWaterman(normalize=False), texts),
        (EditDistance(), texts),
    ]:
        model = kind(kernel).fit(samples, np.arange(n) % 2)
        assert model.gap_[0] < model.tol and np.isfinite(model.predict(samples)).all()


@pytest.mark.parametrize("n", [30, 600])
def test_a_squared_loss_without_an_optimum_is_refused(n):
    noise = np.random.default_rng(0).normal(size=(n, n))
    with pytest.raises(SeqsvmError, match="indefinite"):
        SVC("precomputed", loss="squared_hinge").fit(noise + noise.T, np.arange(n) % 2)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_every_machine_at_its_next_round(n_jobs, monkeypatch):
    from seqsvm.solver import decomposition

    rounds, optimise, lock = [], decomposition.optimise, threading.Lock()

    def one_step(Q, state, epsilon, tol, _):
        with lock:
            rounds.append(None)
            if len(rounds) == 5:
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return optimise(Q, state, epsilon, tol, 1)

    monkeypatch.setattr(decomposition, "optimise", one_step)
    X = np.random.default_rng(0).normal(size=(700, 2))
    with seqsvm.config(n_jobs=n_jobs), pytest.raises(KeyboardInterrupt):
        SVC(C=1e4, tol=1e-9, max_iter=20_000).fit(X, np.arange(700) % 3)
    assert len(rounds) < 10_000
