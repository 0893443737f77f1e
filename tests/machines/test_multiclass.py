from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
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
