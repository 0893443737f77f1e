import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

from seqsvm import RFE, SVC, SelectByScore, SeqsvmError

ORACLES = {
    "fisher": lambda a, b: (a.mean() - b.mean()) ** 2 / (a.var(ddof=1) + b.var(ddof=1)),
    "welch": lambda a, b: abs(stats.ttest_ind(a, b, equal_var=False).statistic),
    "golub": lambda a, b: abs(a.mean() - b.mean()) / (a.std(ddof=1) + b.std(ddof=1)),
    "mann-whitney": lambda a, b: abs(2 * stats.mannwhitneyu(a, b).statistic / len(a) / len(b) - 1),
}


@pytest.mark.parametrize("statistic", ORACLES)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_scores_follow_their_formulas_through_ties_gaps_and_offsets(statistic, n_classes):
    rng = np.random.default_rng(0)
    y = np.array(list("abc"))[rng.integers(n_classes, size=40)]
    X = 1e6 + rng.normal(size=(40, 9)).round(1)
    X[rng.random(X.shape) < 0.1] = np.nan
    expected = [
        max(ORACLES[statistic](x[(y == c) & (x == x)], x[(y != c) & (x == x)]) for c in set(y))
        for x in X.T
    ]
    selector = SelectByScore(statistic, k=3).fit(X, y)
    assert_allclose(selector.scores_, expected, rtol=1e-6, atol=1e-8)
    assert_array_equal(selector.get_support(indices=True), np.sort(np.argsort(expected)[-3:]))


@pytest.mark.parametrize("statistic", ORACLES)
def test_constant_and_unobserved_features_score_zero_and_a_perfect_one_best(statistic):
    y = np.repeat([0, 1], [3, 4])
    X = np.c_[np.full(7, 0.1), np.where(y, np.nan, [1, 2, 3] + [0] * 4), [1, 5, 2, 4, 3, 7, 6], y]
    scores = SelectByScore(statistic).fit(X, y).scores_
    assert scores[0] == scores[1] == 0 < scores[2] < scores[3]


def test_exactly_k_of_many_equal_features_are_kept():
    y = np.array([0, 0, 1, 1])
    assert SelectByScore(k=3).fit(np.tile([[0.0], [1], [2], [4]], 8), y).support_.sum() == 3


def test_a_mistyped_score_is_named():
    with pytest.raises(SeqsvmError, match="Did you mean 'welch'"):
        SelectByScore("welsh").fit(np.eye(4), [0, 0, 1, 1])


def test_select_by_score_is_a_scikit_learn_estimator():
    check_estimator(SelectByScore(k=2), on_skip=None)


@pytest.mark.parametrize("selector", [SelectByScore(k=3), RFE(SVC("linear"), 3)], ids=repr)
def test_a_table_is_selected_from_as_its_array_is(selector):
    values, y = np.random.default_rng(0).normal(size=(20, 8)), np.arange(20) % 2
    table = pd.DataFrame(values, index=np.arange(20) + 5, columns=list("abcdefgh"))
    mask = clone(selector).fit(values, y).support_
    fitted = clone(selector).fit(table, y)
    np.testing.assert_array_equal(fitted.transform(table), values[:, mask])
    with pytest.raises(ValueError, match="feature names"):
        fitted.transform(table.iloc[:, ::-1])
    with pytest.raises(ValueError, match="infinity"):
        clone(selector).fit(table.assign(c=np.inf), y)
    kept = fitted.set_output(transform="pandas").transform(table)
    pd.testing.assert_frame_equal(kept, table.loc[:, mask])
