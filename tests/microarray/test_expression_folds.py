import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold

from seqsvm import ExpressionClassifier, SeqsvmError, evaluate


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"n_probes": "auto", "selection": "filter", "covariates": ["p50"]},
        {"n_probes": 20, "impute": "neighbors", "most_variable": 0.8},
        {"quantile": True, "impute": "median"},
    ],
    ids=str,
)
def test_every_fold_is_the_model_that_its_training_rows_alone_give(make_cohort, settings):
    X, y = make_cohort(n_probes=600, effect=0.5, missing=0.01)
    X, model = 2**X, ExpressionClassifier(**settings)
    folds = list(StratifiedKFold(3).split(X, y))
    table = evaluate(model, X, y, cv=folds).predictions
    for train, test in folds:
        fitted = clone(model).fit(X.iloc[train], y[train])
        assert_allclose(table["score"].iloc[test], fitted.decision_function(X.iloc[test]))
        expected = fitted.predict_proba(X.iloc[test])
        assert_allclose(table["probability"].iloc[test], expected.max(axis=1), atol=1e-6)


def test_noise_scores_as_chance(make_cohort):
    cohorts = [make_cohort(n_samples=17, n_probes=300, effect=0, seed=seed) for seed in range(6)]
    results = [evaluate(ExpressionClassifier(), X, y) for X, y in cohorts]
    assert 0.33 < np.mean([result.auc for result in results]) < 0.67
    assert 0.33 < np.mean([result.error for result in results]) < 0.67


@pytest.mark.parametrize("selection", ["rfe", "filter"])
def test_a_point_of_the_curve_is_the_error_at_that_fixed_size(make_cohort, selection):
    X, y = make_cohort(n_classes=3, effect=0.7)
    curve = evaluate(ExpressionClassifier(), X, y, cv=4).tables["curve"]
    points = curve[curve["method"] == selection].set_index("n_features")
    assert list(points.index) == [700, 512, 256, 128, 64, 32, 16, 8, 4, 2, 1]
    fixed = evaluate(ExpressionClassifier(16, selection=selection), X, y, cv=4)
    assert points.loc[16, "error"] == pytest.approx(fixed.error)
    assert points.loc[16, "balanced_error"] == pytest.approx(fixed.balanced_error)


def test_the_result_holds_baselines_stability_and_a_p_value(make_cohort):
    X, y = make_cohort(n_samples=24, effect=2)
    X = X.assign(age=np.arange(24) // 2)
    model = ExpressionClassifier(10, covariates=["age"], genes={"p0": "TP53"})
    result = evaluate(model, X, y, cv=3, permutations=9)
    errors = result.baselines["error"]
    assert result.error <= errors["nearest centroid"] < 0.1
    assert errors["covariates only"] > 0.3
    assert result.p_value == pytest.approx(0.1)
    selection = result.tables["selection"].set_index("probe")
    assert selection["frequency"].sum() == pytest.approx(10)
    assert selection.loc["p0", "gene"] == "TP53"
    best = selection.index[0]
    expected = (X[best] - X[best].mean()) / X[best].std(ddof=0)
    assert_allclose(result.tables["expression"][best], expected)
    assert "curve" in json.loads(result.to_json())["tables"]


def test_an_independent_cohort_is_matched_by_name_and_checked(make_cohort):
    (X, y), (new, truth) = make_cohort(effect=0.5), make_cohort(effect=0.5, seed=1)
    result = evaluate(ExpressionClassifier(), X, y, test=(new.iloc[:, ::-1], truth))
    expected = ExpressionClassifier().fit(X, y).decision_function(new)
    assert_allclose(result.predictions["score"], expected)
    assert_array_equal(result.tables["classes"]["truth"], y)
    with pytest.raises(SeqsvmError, match="another scale"):
        evaluate(ExpressionClassifier(), X, y, test=(2**new, truth))


@pytest.mark.parametrize(("n_samples", "scheme"), [(12, "balanced leave"), (110, "repeated")])
def test_the_default_folds_suit_the_cohort(make_cohort, n_samples, scheme):
    X, y = make_cohort(n_samples, n_probes=16)
    assert scheme in evaluate(ExpressionClassifier(), X, y).settings["validation"]
