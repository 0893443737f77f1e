import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, cross_val_score

from seqsvm import BalancedLeaveOneOut, SeqsvmError
from seqsvm.validation.splitters import make_folds


def as_lists(folds):
    return [(train.tolist(), test.tolist()) for train, test in folds]


def test_folds_are_stratified_even_for_classes_smaller_than_their_number():
    y = np.random.default_rng(0).permutation(list("a" * 23 + "b" * 11 + "c" * 2 + "d"))
    folds = make_folds(5, y)
    counts = np.array([[np.sum(y[test] == label) for label in "abcd"] for _, test in folds])
    assert np.ptp(counts, axis=0).max() == 1
    assert np.ptp(counts.sum(axis=1)) <= 1


def test_the_seed_decides_the_folds_and_repeats_differ():
    y = np.arange(40) % 2
    folds = as_lists(make_folds("4x3", y, random_state=1))
    assert len(folds) == 12
    assert folds[:4] != folds[4:8]
    assert folds == as_lists(make_folds("4x3", y, random_state=1))
    assert folds != as_lists(make_folds("4x3", y, random_state=2))


@pytest.mark.parametrize("cv", [2, 7, 100, "loo", "balanced-loo", GroupKFold(3), KFold(20)])
@pytest.mark.parametrize("seed", range(4))
def test_each_sample_is_tested_once_and_never_beside_its_group(cv, seed):
    rng = np.random.default_rng(seed)
    y, groups = rng.integers(3, size=50), rng.integers(25, size=50).astype(str)
    folds = make_folds(cv, y, groups, seed)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(50))
    for train, test in folds:
        assert len(train) and len(test)
        assert not set(groups[train]) & set(groups[test])


def test_a_class_of_two_groups_is_always_trained_on():
    groups = np.repeat(np.arange(12), [30, 9, 9, 9, 5, 5, 4, 3, 1, 1, 1, 1])
    y = groups % 6
    for seed in range(10):
        assert all(len(set(y[train])) == 6 for train, _ in make_folds(3, y, groups, seed))


def test_leave_one_out_is_the_textbook_one():
    y = np.arange(7) % 2
    assert as_lists(make_folds("loo", y)) == as_lists(LeaveOneOut().split(y))


def test_balanced_leave_one_out_trains_on_equal_counts():
    y = np.repeat([0, 1, 2], [5, 8, 3])
    for train, _ in make_folds("balanced-loo", y):
        assert_array_equal(np.bincount(y[train]), [4, 7, 2])


def test_balanced_leave_one_group_out_trains_on_equal_counts():
    groups = np.array([0, 0, 0, 1, 2, 2, 3, 4, 4, 5])
    y = np.array([0, 0, 1, 0, 1, 1, 0, 0, 1, 1])
    for train, _ in make_folds("balanced-loo", y, groups):
        assert_array_equal(np.bincount(y[train]), [3, 3])


def test_a_class_that_is_one_group_stays_whole_in_the_other_folds():
    y, groups = np.array([0, 0, 0, 1, 1, 1, 2, 2]), np.array([0, 1, 2, 3, 4, 5, 6, 6])
    kept = [np.sum(y[train] == 2) for train, _ in make_folds("balanced-loo", y, groups)]
    assert kept == [2] * 6 + [0]


def test_the_balanced_splitter_removes_the_bias_against_the_majority_rule():
    X, y = np.zeros((10, 1)), np.arange(10) % 2
    assert cross_val_score(DummyClassifier(), X, y, cv=LeaveOneOut()).mean() == 0
    assert cross_val_score(DummyClassifier(), X, y, cv=BalancedLeaveOneOut()).mean() == 0.5


@pytest.mark.parametrize(
    ("cv", "groups", "message"),
    [
        ("lo", None, "no way to split"),
        (1, None, "at least 2"),
        ("5x0", None, "repeats"),
        (0.2, None, "gives no folds"),
        (3, [1] * 6, "two groups"),
        ([([0, 1, 2], [2, 3])], None, "same sample"),
        (KFold(2), [0, 1, 2, 0, 1, 2], "nothing to train on"),
    ],
)
def test_impossible_splits_are_refused(cv, groups, message):
    with pytest.raises(SeqsvmError, match=message):
        make_folds(cv, [0, 1] * 3, groups)
