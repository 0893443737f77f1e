import numpy as np
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from seqsvm.validation.metrics import auc, placements, roc50


@pytest.mark.parametrize("levels", [2, 7, 10**6])
@pytest.mark.parametrize("n", [12, 400])
def test_areas_equal_those_under_scikit_learns_curve(levels, n):
    rng = np.random.default_rng(levels)
    truth = np.arange(n) % 3 == 0
    scores = rng.integers(levels, size=n) + truth * (levels // 3)
    assert auc(truth, scores) == pytest.approx(roc_auc_score(truth, scores))
    placed = placements(truth, scores)
    assert [placed[truth].mean(), placed[~truth].mean()] == pytest.approx([auc(truth, scores)] * 2)

    false_rate, true_rate, _ = roc_curve(truth, scores)
    midpoints = (np.arange(min(50, (~truth).sum())) + 0.5) / (~truth).sum()
    expected = np.interp(midpoints, false_rate, true_rate).mean()
    assert roc50(truth, scores) == pytest.approx(expected)


def test_one_class_has_no_area():
    assert np.isnan(auc([True, True], [1, 2]))
