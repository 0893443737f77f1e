import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import ttest_ind
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from seqsvm import ExpressionClassifier, SeqsvmError, config, load, save

SETTINGS = [
    {},
    {"n_probes": "auto", "selection": "filter", "statistic": "mann-whitney"},
    {"n_probes": 12, "impute": "neighbors", "step": 0.2},
    {"quantile": True, "impute": "median", "most_variable": 0.5, "ceiling": 9000},
]


def averaged_scores_by_scikit_learn(X, y, new, selection):
    mean, scale = X.mean(axis=0), X.std(axis=0)
    X, new = (X - mean) / scale, (new - mean) / scale
    kept, scores = np.arange(X.shape[1]), []
    t = np.abs(ttest_ind(X[y == "a"], X[y == "b"], equal_var=False).statistic)
    for count in [32, 16, 8, 4]:
        svm = SVC(kernel="linear", C=1 / len(kept), class_weight="balanced", tol=1e-6)
        scores.append(svm.fit(X[:, kept], y).decision_function(new[:, kept]))
        merit = svm.coef_[0] ** 2 if selection == "rfe" else t[kept]
        kept = kept[np.argsort(-merit)[:count]]
    return np.mean(scores[1:], axis=0)


@pytest.mark.parametrize("selection", ["rfe", "filter"])
def test_the_default_model_is_the_average_of_plain_svms(make_cohort, selection):
    X, y = make_cohort(n_samples=45, n_probes=50, effect=0.5)
    X, y, new = X.to_numpy()[:35], y[:35], X.to_numpy()[35:]
    model = ExpressionClassifier([8, 16, 32], selection=selection).fit(X, y)
    expected = averaged_scores_by_scikit_learn(X, y, new, selection)
    assert_allclose(model.decision_function(new), expected, atol=5e-3)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_it_finds_the_markers_and_its_answers_agree(make_cohort, n_classes):
    X, y = make_cohort(n_samples=48, n_classes=n_classes, effect=1.6)
    new, truth = make_cohort(n_classes=n_classes, effect=1.6, seed=1)
    model = ExpressionClassifier(genes={"p0": "TP53"}).fit(2**X, y)
    predictions, probabilities = model.predict(2**new), model.predict_proba(2**new)
    assert np.mean(predictions == truth) >= 0.95
    assert_array_equal(model.classes_[probabilities.argmax(axis=1)], predictions)
    assert_allclose(probabilities.sum(axis=1), 1)
    scores = model.decision_function(2**new).reshape(len(new), -1)
    assert_allclose(model.contributions(2**new).sum(axis=1), scores.max(axis=1))
    table = model.predict_table(2**new, all_classes=True).set_index("id").loc[new.index]
    assert_array_equal(table["prediction"], predictions)
    assert_array_equal(table["score"], scores.max(axis=1))
    assert_array_equal(table.filter(like="probability_"), probabilities)
    assert model.describe()["signature_sizes"] == [512, 256, 128, 64, 32, 16, 8]
    signature = model.signature().set_index("probe")
    assert len(signature) == 512
    assert signature.loc["p0", "gene"] == "TP53"
    assert set(signature.index[:5]) < set(X.columns[: 10 * n_classes - 10])
    assert signature.loc["p0", "weight" if n_classes == 2 else "weight_b"] > 0


def test_probabilities_stay_modest_when_selection_can_only_find_noise(make_cohort):
    (X, y), (new, _) = make_cohort(effect=0), make_cohort(effect=0, seed=1)
    assert ExpressionClassifier(16).fit(X, y).predict_proba(new).max(axis=1).mean() < 0.68


def test_groups_keep_repeated_arrays_from_flattering_the_calibration(make_cohort):
    X, y = make_cohort(n_samples=20, effect=0)
    X, y, patients = np.tile(X, (3, 1)), np.tile(y, 3), np.tile(np.arange(20), 3)
    repeats = X + np.random.default_rng(0).normal(0, 0.01, X.shape)
    flattered = ExpressionClassifier().fit(repeats, y).calibration_
    grouped = ExpressionClassifier().fit(repeats, y, patients).calibration_
    copied = ExpressionClassifier().fit(X, y).calibration_
    assert max(grouped.spread_, copied.spread_) < flattered.spread_ / 2  # strangers score near 0


def test_probes_that_are_filtered_out_might_as_well_be_absent(make_cohort):
    X, y = make_cohort(n_probes=50)
    padded = X.join(pd.DataFrame(5.0, X.index, range(600)).add_prefix("flat")).assign(empty=np.nan)
    model = ExpressionClassifier().fit(padded, y)
    assert model.n_probes_ == [50, 32, 16, 8]
    expected = ExpressionClassifier().fit(X, y).decision_function(X)
    assert_allclose(model.decision_function(X), expected)


def test_inner_folds_choose_a_size_that_holds_the_markers(make_cohort):
    X, y = make_cohort(n_samples=60, n_probes=2000, effect=0.9)
    model = ExpressionClassifier("auto", selection="filter").fit(X, y)
    assert model.n_probes_[0] == len(model.signature()) <= 64


def test_it_is_a_scikit_learn_estimator():
    check_estimator(ExpressionClassifier(), on_skip=None)


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_a_saved_model_scores_a_sample_alone_as_in_a_shuffled_batch(
    make_cohort, settings, tmp_path
):
    X, y = make_cohort(missing=0.03)
    new = 2 ** make_cohort(n_samples=6, missing=0.05, seed=1)[0]
    model = ExpressionClassifier(**settings).fit(2**X, y)
    expected = model.decision_function(new)
    save(model, tmp_path / "model")
    shuffled = new.sample(frac=1, axis=1, random_state=0).assign(note="text")
    for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        alone = [copy.decision_function(shuffled.loc[name])[0] for name in new.index]
        assert_array_equal(alone, expected)
        assert_array_equal(copy.decision_function(new.to_numpy()), expected)
        assert_array_equal(copy.predict_proba(shuffled), model.predict_proba(new))


def test_the_saved_model_holds_the_signature_and_not_the_platform(make_cohort, tmp_path):
    X, y = make_cohort(n_samples=12, n_probes=20_000)
    save(ExpressionClassifier().fit(X, y), tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 100_000


def test_the_model_does_not_depend_on_threads_or_on_the_order_of_labels(make_cohort):
    X, y = make_cohort()
    with config(n_jobs=1):
        expected = ExpressionClassifier().fit(X, y).predict_proba(X)
    with config(n_jobs=3):
        model = ExpressionClassifier().fit(X, pd.Series(y, X.index)[::-1])
    assert_array_equal(model.predict_proba(X), expected)


def test_the_model_does_not_depend_on_the_order_of_samples_or_probes(make_cohort):
    X, y = make_cohort(n_probes=4000, effect=0.3)
    forward, backward = (ExpressionClassifier().fit(X.iloc[::s, ::s], y[::s]) for s in (1, -1))
    assert_allclose(forward.decision_function(X), backward.decision_function(X), atol=1e-6)


def test_covariates_of_both_kinds_join_the_model(make_cohort, caplog):
    X, y = make_cohort(effect=0)
    clinic = {"age": np.where(y == "b", 70.0, 50.0), "site": np.where(y == "b", "x", "y")}
    X = X.assign(**clinic)
    X.loc["S0", "age"], X.loc["S1", "site"] = np.nan, None
    new = make_cohort(effect=0, seed=1)[0].assign(**clinic)
    model = ExpressionClassifier(covariates=["age", "site"]).fit(X, y)
    assert_array_equal(model.predict(new), y)
    assert set(model.signature()["probe"][:3]) == {"age", "site=x", "site=y"}
    assert_array_equal(model.predict_proba(new.astype({"age": str})), model.predict_proba(new))
    assert not model.contributions(new.assign(site="z"))["site=x"].any()
    assert "No training sample had 'site=z'" in caplog.text
    with pytest.raises(SeqsvmError, match="needs the covariates 'age'"):
        model.predict(new.drop(columns="age"))
    with pytest.raises(SeqsvmError, match="'age' must be a finite number, not 'old'"):
        model.predict(new.assign(age="old"))


@pytest.mark.parametrize("labels", ["ab", "aab", "aaaab", "abcdef", "aaabbc"])
@pytest.mark.parametrize("n_probes", ["average", "auto"])
def test_tiny_classes_train(make_cohort, labels, n_probes):
    X, _ = make_cohort(n_samples=len(labels), n_probes=5)
    model = ExpressionClassifier(n_probes).fit(X, list(labels))
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize(
    ("settings", "spoil", "message"),
    [
        ({}, lambda X: X.assign(p3="high"), "'high' in the column 'p3'"),
        ({}, lambda X: X.assign(p3=-np.inf), "infinite value for probe 'p3'"),
        ({}, lambda X: X.rename(columns={"p3": "p4"}), "'p4' head several columns"),
        ({}, lambda X: X * 0, "No probe is left"),
        ({}, lambda X: "matrix.tsv", r"read_expression\(path\).values"),
        ({}, lambda X: X.T, "one value for each sample"),
        ({"covariates": ["p3x"]}, lambda X: X, "Did you mean 'p3'"),
        ({"selection": "rfee"}, lambda X: X, "Did you mean 'rfe'"),
        ({"n_probes": 0}, lambda X: X, "n_probes must be a whole number"),
        ({"random_state": -1}, lambda X: X, "random_state must be a whole number"),
        ({"step": 1}, lambda X: X, "step must be a number in"),
        ({"impute": "knn"}, lambda X: X, "no imputation strategy 'knn'"),
    ],
)
def test_bad_input_is_named(make_cohort, settings, spoil, message):
    X, y = make_cohort(n_probes=20)
    with pytest.raises(SeqsvmError, match=message):
        ExpressionClassifier(**settings).fit(spoil(X), y)


@pytest.mark.parametrize(("study", "most_errors"), [("golub", 3), ("khan", 1)])
def test_published_test_sets(read_study, study, most_errors):
    X, samples = read_study(study)
    y, train = samples["class"], samples["split"] == "train"
    test = ~train & y.isin(y[train])
    model = ExpressionClassifier().fit(X[train], y[train])
    assert np.sum(model.predict(X[test]) != y[test]) <= most_errors
