import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import ttest_ind
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import NearestCentroid

from seqsvm import ExpressionClassifier, SeqsvmError, config, evaluate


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


@pytest.mark.parametrize("settings", [{"n_probes": "auto"}, {"impute": "neighbors"}], ids=str)
def test_nothing_about_one_held_out_sample_reaches_the_score_of_another(make_cohort, settings):
    X, y = make_cohort(effect=0.5, missing=0.01)
    X, folds = (2**X).assign(age=np.arange(40.0)), [(np.arange(30), np.arange(30, 40))]
    spoiled, relabelled = X.copy(), np.r_[y[:32], y[:31:-1]]
    spoiled.iloc[32:36] *= -1e4
    spoiled.iloc[36:, ::2] = np.nan
    model = ExpressionClassifier(covariates=["age"], most_variable=0.7, **settings)
    clean, dirty = evaluate(model, X, y, cv=folds), evaluate(model, spoiled, relabelled, cv=folds)
    assert clean.predictions[:2].equals(dirty.predictions[:2])
    assert clean.tables["selection"].equals(dirty.tables["selection"])


def test_the_whole_result_is_the_same_on_any_number_of_threads(make_cohort):
    X, y = make_cohort(n_samples=18, n_classes=3, missing=0.02)
    results = []
    for n_jobs in (1, 4):
        with config(n_jobs=n_jobs):
            results.append(evaluate(ExpressionClassifier(), X, y, cv=3, permutations=2).to_json())
    assert results[0] == results[1]


@pytest.mark.parametrize("n_probes", ["average", "auto"])
def test_shuffled_labels_meet_the_same_model_as_true_ones(make_cohort, n_probes):
    X, y = make_cohort(effect=0)
    runner = ExpressionClassifier(n_probes).fold_runner(X, y, None)
    folds = [(np.arange(30), np.arange(30, 40))]
    assert_array_equal(
        runner.run_permuted(y, folds)[0].scores, runner.run_folds(y, folds)[0].scores
    )


def test_copies_of_an_array_are_never_on_both_sides(make_cohort):
    X, y = make_cohort(n_samples=20, effect=0)
    result = evaluate(ExpressionClassifier(), np.tile(X, (2, 1)), np.tile(y, 2), cv=4)
    assert result.error > 0.25
    assert "Identical arrays were held out together" in result.summary()
    with pytest.raises(SeqsvmError, match="'S14', 'S15' have the same values as training"):
        evaluate(ExpressionClassifier(), X[:16], y[:16], test=(X[14:], y[14:]))


@pytest.mark.parametrize("n_probes", ["average", "auto"])
def test_each_of_two_batches_is_scored_by_the_other(make_cohort, n_probes):
    X, y = make_cohort(effect=2)
    result = evaluate(ExpressionClassifier(n_probes), X, y, groups=np.arange(40) // 20)
    expected = ExpressionClassifier(n_probes).fit(X[:20], y[:20]).decision_function(X[20:])
    assert_allclose(result.predictions["score"][20:], expected)


def test_the_centroid_baseline_is_scikit_learns_on_the_best_probes(make_cohort):
    X, y = make_cohort(n_samples=80, effect=0.3)
    Z = ((X - X[:30].mean()) / X[:30].std()).to_numpy()
    t = ttest_ind(Z[:30][y[:30] == "a"], Z[:30][y[:30] == "b"], equal_var=False).statistic
    Z = Z[:, np.argsort(-np.abs(t))[:50]]
    result = evaluate(ExpressionClassifier(), X[:30], y[:30], test=(X[30:], y[30:]))
    answers = result.classes[result.baseline_held_out["nearest centroid"].predictions]
    assert_array_equal(answers, NearestCentroid().fit(Z[:30], y[:30]).predict(Z[30:]))


def test_the_curve_starts_at_the_probes_that_pass_the_filters(make_cohort):
    X, y = make_cohort(n_probes=100, missing=0.1)
    curve = evaluate(ExpressionClassifier(max_missing=0.08), X, y, cv=3).tables["curve"]
    assert curve["n_features"].iloc[0] == np.sum(X.isna().mean() <= 0.08)


@pytest.mark.parametrize(
    ("settings", "phrases"),
    [
        ({}, ["10th percentile", "each probe's mean", "Guyon", "8, 16, 32 and 40 were averaged"]),
        ({"n_probes": "auto", "log": "no"}, ["as logarithms.", "between 2 and 40 in inner folds"]),
        (
            {"n_probes": 5, "selection": "filter", "most_variable": 20, "covariates": ["p1"]},
            ["Of 39 probes, about 20", "ranked by Welch's t", "on the best 5.", "covariates (p1)"],
        ),
    ],
)
def test_the_method_is_told_as_it_was_set(make_cohort, settings, phrases):
    X, y = make_cohort(n_probes=40, missing=0.02)
    method = evaluate(ExpressionClassifier(**settings), 2**X, y, cv=2).settings["method"]
    assert [phrase for phrase in phrases if phrase not in method] == []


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
