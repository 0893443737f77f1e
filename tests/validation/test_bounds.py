import numpy as np
import pytest
from sklearn import svm
from sklearn.model_selection import LeaveOneOut, cross_val_score

from seqsvm import SVC, NuSVC, SeqsvmError, radius_margin_bound, support_vector_bound


def test_the_bounds_on_a_line():
    X, y = [[0.0], [2.0], [3.0], [6.0]], [0, 0, 1, 1]
    model = SVC("linear", C=np.inf, tol=1e-9)
    assert support_vector_bound(model, X, y) == 0.5
    assert radius_margin_bound(model, X, y) == pytest.approx(4 * 3**2 * 2**2 / 4)


def test_the_squared_hinge_is_a_hard_margin_with_a_longer_diagonal():
    X, y = np.random.default_rng(0).normal(size=(30, 2)), np.arange(30) % 2
    soft = radius_margin_bound(SVC("linear", 2, "squared_hinge", tol=1e-8), X, y)
    hard = radius_margin_bound(SVC("precomputed", np.inf, tol=1e-8), X @ X.T + np.eye(30) / 4, y)
    assert soft == pytest.approx(hard, rel=1e-5)


@pytest.mark.parametrize("C", [0.1, 1, 100])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_bounds_are_above_the_leave_one_out_error(C, n_classes):
    y = np.arange(36) % n_classes
    X = np.random.default_rng(0).normal(size=(36, 3)) + 2 * np.eye(3)[y]
    error = 1 - cross_val_score(svm.SVC(C=C, gamma=0.3), X, y, cv=LeaveOneOut()).mean()
    model = SVC(C=C, gamma=0.3, multiclass="ovo")
    assert error <= support_vector_bound(model, X, y) <= 1
    assert error <= radius_margin_bound(model, X, y)


@pytest.mark.parametrize("model", [NuSVC(), SVC("sigmoid")])
def test_models_for_which_the_bounds_fail_are_refused(model):
    with pytest.raises(SeqsvmError, match="This bound"):
        support_vector_bound(model, [[0.0], [1.0]], [0, 1])
