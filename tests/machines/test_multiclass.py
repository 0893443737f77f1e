from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.multiclass import OneVsRestClassifier

import seqsvm
from seqsvm import SVC

X, y = make_blobs(260, 3, centers=6, cluster_std=3.5, random_state=1)
train, labels, test = X[:180], y[:180], X[180:]
SETTINGS = {"gamma": 0.05, "tol": 1e-8}


def gaussian(A, B):
    return rbf_kernel(A, B, gamma=0.05)


def test_one_against_rest_is_the_default():
    ours = SVC(**SETTINGS).fit(train, labels)
    theirs = OneVsRestClassifier(svm.SVC(**SETTINGS)).fit(train, labels)
    assert ours.dual_coef_.shape == (6, len(ours.support_))
    assert_allclose(ours.decision_function(test), theirs.decision_function(test), atol=1e-4)


@pytest.mark.parametrize("name", ["SVC", "NuSVC"])
def test_one_against_one_is_scikit_learns(name):
    ours = getattr(seqsvm, name)(multiclass="ovo", **SETTINGS).fit(train, labels)
    theirs = getattr(svm, name)(**SETTINGS).fit(train, labels)
    assert ours.dual_coef_.shape == (15, len(ours.support_))
    assert_array_equal(ours.support_, theirs.support_)
    assert_array_equal(ours.predict(test), theirs.predict(test))
    assert_allclose(ours.decision_function(test), theirs.decision_function(test), atol=1e-4)


@pytest.mark.parametrize(
    "model",
    [
        SVC(gamma=0.05, class_weight={1: 3}),
        SVC(gamma=0.05, loss="squared_hinge"),
        SVC(gamma=1, C=np.inf),
        SVC("linear", C=100),  # on which SMO alone is too slow
        seqsvm.NuSVC(gamma=0.05, nu=0.6),
    ],
)
def test_pairs_solved_side_by_side_are_those_solved_alone(model):
    model = clone(model).set_params(multiclass="ovo", tol=1e-9)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(labels))
    together = clone(model).fit(train, labels, weights)
    gram = together.kernel_.gram(test, together.support_vectors_)
    scores = gram @ together.dual_coef_.T + together.intercept_
    for machine, pair in enumerate(combinations(range(6), 2)):
        own = np.isin(labels, pair)
        alone = clone(model).set_params(class_weight=None)
        alone.fit(train[own], labels[own], (weights * together.class_weight_[labels])[own])
        assert_allclose(scores[:, machine], alone.decision_function(test), rtol=1e-5, atol=1e-5)
        assert together.objective_[machine] == pytest.approx(alone.objective_[0])
        assert together.margin_[machine] == pytest.approx(alone.margin_[0], rel=1e-4)


def test_pairs_that_have_no_machine_are_refused():
    with pytest.raises(seqsvm.SeqsvmError, match="not separable"):
        SVC("linear", C=np.inf, multiclass="ovo").fit(train, labels)
    with pytest.raises(seqsvm.SeqsvmError, match="overflow"):
        SVC("poly", gamma=1e10, degree=40, multiclass="ovo").fit(train, labels)


@pytest.mark.parametrize("name", ["SVC", "NuSVC"])
def test_pairs_reach_the_same_machines_from_a_start(name):
    X, y = make_blobs(300, 3, centers=6, cluster_std=6, random_state=0)
    K, rows = gaussian(X, X), np.arange(300)
    model = getattr(seqsvm, name)("precomputed", multiclass="ovo", tol=1e-9)
    cold = clone(model).fit_rows(K, y, rows[30:])
    warm = clone(model).fit_rows(K, y, rows[30:], start=clone(model).fit_rows(K, y, rows))
    assert_allclose(warm.score_rows(K, rows), cold.score_rows(K, rows), atol=1e-4)


def dag_by_definition():
    pairs = svm.SVC(decision_function_shape="ovo", **SETTINGS).fit(train, labels)
    for row in pairs.decision_function(test):
        first_wins, left = dict(zip(combinations(range(6), 2), row > 0, strict=True)), [*range(6)]
        while len(left) > 1:
            left.pop(-1 if first_wins[left[0], left[-1]] else 0)
        yield left[0]


@pytest.mark.parametrize("kernel", ["rbf", gaussian, "precomputed"])
def test_the_dag_drops_one_class_at_each_node(kernel):
    given = (train, test)
    if kernel == "precomputed":
        given = gaussian(train, train), gaussian(test, train)
    model = SVC(kernel, multiclass="dag", **SETTINGS).fit(given[0], labels)
    assert model.predict(given[1]).tolist() == list(dag_by_definition())


def test_the_dag_on_rows_is_the_dag_on_samples():
    K, rows = gaussian(X, X), np.arange(260)
    model = SVC(gaussian, multiclass="dag").fit(train, labels)
    on_rows = SVC(multiclass="dag").fit_rows(K, y, rows[:180])
    assert_allclose(on_rows.decision_rows(K, rows[180:]), model.decision_function(test), atol=1e-9)


def test_the_dag_computes_fewer_kernel_values_than_voting():
    def values_computed(scheme):
        counts = []
        model = SVC(lambda A, B: counts.append(len(A) * len(B)) or gaussian(A, B), C=10)
        model.set_params(multiclass=scheme).fit(train, labels)
        counts.clear()
        model.predict(test)
        return sum(counts)

    assert values_computed("dag") < values_computed("ovo")


def test_the_dag_never_reads_a_machine_off_its_path():
    model = SVC(multiclass="dag", **SETTINGS).fit(train, labels)
    zeros = test[np.array(list(dag_by_definition())) == 0]  # their path is (0, 5) ... (0, 1)
    model.dual_coef_[5:] = np.nan
    assert len(zeros) and np.isfinite(model.decision_function(zeros)).all()


@pytest.mark.parametrize("scheme", ["ovr", "ovo", "dag"])
@pytest.mark.parametrize("names", [list("uvwxyz"), [-3.0, 0.0, 1.0, 2.0, 7.0, 9.0]])
def test_labels_keep_their_type(scheme, names):
    names = np.array(names)
    named = SVC(multiclass=scheme).fit(train, names[labels].tolist())
    assert_array_equal(
        named.predict(test), names[SVC(multiclass=scheme).fit(train, labels).predict(test)]
    )


@pytest.mark.parametrize("scheme", ["ovr", "ovo", "dag"])
def test_a_class_without_weight_is_left_out(scheme):
    kept = labels != 2
    weighted = SVC(multiclass=scheme, **SETTINGS).fit(train, labels, kept)
    dropped = SVC(multiclass=scheme, **SETTINGS).fit(train[kept], labels[kept])
    assert_array_equal(weighted.classes_, dropped.classes_)
    assert_allclose(weighted.decision_function(test), dropped.decision_function(test), atol=1e-6)


def test_the_threads_change_no_bit_of_many_pairs():
    X, y = make_blobs(1400, 3, centers=20, cluster_std=3, random_state=0)
    fits = []
    for n_jobs in (1, 3):
        with seqsvm.config(n_jobs=n_jobs):
            fits.append(SVC(multiclass="ovo").fit(X, y))
    assert_array_equal(fits[0].dual_coef_, fits[1].dual_coef_)
    assert np.mean(fits[0].predict(X) == svm.SVC().fit(X, y).predict(X)) > 0.99
