import logging

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from seqsvm import (
    LogTransformer,
    MissingProbeFilter,
    ProbeImputer,
    ProbeScaler,
    QuantileNormalizer,
    SeqsvmError,
    VariationFilter,
)

STEPS = [
    LogTransformer(),
    MissingProbeFilter(),
    ProbeImputer(),
    ProbeScaler(),
    QuantileNormalizer(),
    VariationFilter(),
]
NORMAL = np.random.default_rng(0).normal(size=(20, 500))


@pytest.mark.parametrize("step", STEPS, ids=repr)
def test_each_step_is_a_scikit_learn_estimator(step):
    check_estimator(step, on_skip=None)


@pytest.mark.parametrize("step", STEPS, ids=repr)
def test_a_step_leaves_its_input_alone_and_treats_a_sample_as_in_a_batch(step):
    X = np.where(NORMAL > 1.5, np.nan, 2 ** (8 + 2 * NORMAL))
    before = X.copy()
    batch = step.fit(X[:12]).transform(X[12:])
    assert_array_equal(np.vstack([step.transform(row[None]) for row in X[12:]]), batch)
    assert_array_equal(X, before)


@pytest.mark.parametrize(
    ("values", "unlogged"),
    [
        pytest.param(2 ** (8 + 2 * NORMAL), True, id="intensities"),
        pytest.param(2 ** (7 + 2 * NORMAL) - 150, True, id="background subtracted"),
        pytest.param(2**NORMAL, True, id="ratios"),
        pytest.param(np.floor(2 ** (1 + 4 * NORMAL)), True, id="counts"),
        pytest.param(8 + 2 * NORMAL, False, id="log intensities"),
        pytest.param(25 + 3 * NORMAL, False, id="log mass spectra"),
        pytest.param(NORMAL**3 / 5, False, id="log ratios"),
        pytest.param(np.log2(1 + np.floor(2 ** (4 * NORMAL - 2))), False, id="log counts"),
        pytest.param(np.where(NORMAL > 3.5, 9999, 8 + NORMAL), False, id="logs with strays"),
    ],
)
def test_logs_are_told_from_unlogged_values(values, unlogged, caplog):
    caplog.set_level(logging.INFO, "seqsvm")
    floor = np.percentile(values[values > 0], 10, method="lower")
    expected = np.log2(np.maximum(values, floor)) if unlogged else values
    assert_array_equal(LogTransformer().fit_transform(values), expected)
    assert ("taking log2" in caplog.text) == unlogged


@pytest.mark.parametrize(
    ("cohort", "unlogged"),
    {"alon": 1, "golub": 1, "khan": 1, "pomeroy": 1, "chiaretti": 0, "spellman": 0}.items(),
)
def test_the_scale_of_each_public_cohort_is_recognised(public_data, cohort, unlogged):
    path = next(public_data.glob(f"microarray/{cohort}*/expression.tsv.gz"))
    values = pd.read_csv(path, sep="\t", index_col=0, nrows=2000).T
    assert (LogTransformer().fit(values).floor_ is not None) == unlogged


def test_log_settings_override_the_decision():
    X = np.array([[-5, 0, 2, np.nan, 64]])
    forced = LogTransformer("yes", floor=1, ceiling=16).fit_transform(X)
    assert_array_equal(forced, [[0, 0, 1, np.nan, 4]])
    assert_array_equal(LogTransformer("no", floor=1, ceiling=16).fit_transform(X), X)
    with pytest.raises(SeqsvmError, match="No value is positive"):
        LogTransformer("yes").fit([[-1.0, 0.0]])


def test_quantiles_come_from_the_training_samples_and_ties_share_a_rank():
    reference = np.sort(NORMAL[:10]).mean(axis=0)
    new = NORMAL[10].round(1)
    new[:50] = np.nan
    ranks = (rankdata(new, nan_policy="omit") - 1) / 449
    normalizer = QuantileNormalizer().fit(NORMAL[:10])
    expected = np.interp(ranks, np.linspace(0, 1, 500), reference)
    assert_allclose(normalizer.transform([new])[0], expected, atol=1e-12)
    assert_allclose(np.sort(normalizer.transform(NORMAL[11:12])[0]), reference, atol=1e-12)


def test_filters_keep_the_probes_that_they_describe():
    columns = {
        "flat": [7, 7, 7, 7],
        "sparse": [1, np.nan, np.nan, np.nan],
        "half": [10, 90, np.nan, np.nan],
        "narrow": [1000, 1200, 1900, 1100],
        "wide": [100, 700, 200, 300],
    }

    def kept(step):
        return list(step.fit(pd.DataFrame(columns)).get_feature_names_out())

    assert kept(MissingProbeFilter()) == ["flat", "half", "narrow", "wide"]
    assert kept(VariationFilter()) == ["half", "narrow", "wide"]
    assert kept(VariationFilter(keep=1)) == ["narrow"]
    assert kept(VariationFilter(keep=0.4)) == ["narrow", "wide"]
    assert kept(VariationFilter(min_range=500, min_fold=5)) == ["wide"]


def test_scaling_is_standard_unless_damped():
    X = np.where(NORMAL > 2, np.nan, NORMAL + 1e4)
    X[:, 0], X[:, 1] = 0.1, 1e-6 * NORMAL[:, 1]
    assert_allclose(ProbeScaler().fit_transform(X), StandardScaler().fit_transform(X), atol=1e-9)
    assert np.abs(ProbeScaler(damping=0.5).fit_transform(X)[:, 1]).max() < 1e-5


@pytest.mark.parametrize("step", [ProbeScaler(), VariationFilter()], ids=str)
def test_a_table_of_any_numeric_types_is_taken_by_name(step):
    table = pd.DataFrame({"a": pd.array([1, None, 5], "Int64"), "b": [2.0, 4, 9], "c": [1, 1, 1]})
    before = table.copy()
    expected = step.fit_transform([[1, 2, 1], [np.nan, 4, 1], [5, 9, 1]])
    assert_array_equal(step.fit_transform(table), expected)
    assert table.equals(before)
    with pytest.raises(ValueError, match="feature names"):
        step.transform(table[["b", "a", "c"]])
