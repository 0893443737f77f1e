import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.impute import KNNImputer, SimpleImputer

from seqsvm import ProbeImputer, config


def correlated(n_samples, n_probes, missing, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=(n_samples, 3)) @ rng.normal(size=(3, n_probes))
    truth += 0.2 * rng.normal(size=truth.shape)
    return truth, np.where(rng.random(truth.shape) < missing, np.nan, truth)


def fill_by_definition(training, sample, probe, k):
    squares = (training - training[:, [probe]]) ** 2
    shared = np.isfinite(squares).sum(axis=0)
    distances = np.sqrt(np.nanmean(squares, axis=0) * shared[probe] / shared)
    nearest = [other for other in np.argsort(distances) if np.isfinite(sample[other])][:k]
    return np.average(sample[nearest], weights=1 / distances[nearest])


@pytest.mark.parametrize("n_probes", [9, 33, 300])
def test_a_sample_is_filled_from_its_own_values_at_the_training_neighbours(n_probes):
    _, X = correlated(30, n_probes, missing=0.1)
    training, new = X[:25], X[25:]
    expected = new.copy()
    for row, probe in np.argwhere(np.isnan(new)):
        expected[row, probe] = fill_by_definition(training, new[row], probe, k=4)
    with config(n_jobs=2):
        assert_allclose(ProbeImputer(4).fit(training).transform(new), expected, atol=1e-5)


def test_gaps_in_one_sample_are_filled_as_scikit_learn_fills_them():
    X, _ = correlated(12, 80, missing=0)
    X[3, ::9] = np.nan
    expected = KNNImputer(n_neighbors=10, weights="distance").fit_transform(X.T).T
    assert_allclose(ProbeImputer().fit_transform(X), expected, atol=1e-5)


def test_neighbours_beat_the_mean():
    truth, X = correlated(30, 400, missing=0.2)
    error = {
        strategy: np.std(ProbeImputer(strategy=strategy).fit_transform(X) - truth)
        for strategy in ("neighbors", "mean")
    }
    assert error["neighbors"] < error["mean"] / 3


@pytest.mark.parametrize("strategy", ["mean", "median"])
def test_simple_strategies_match_scikit_learn(strategy):
    _, X = correlated(20, 50, missing=0.3)
    expected = SimpleImputer(strategy=strategy).fit(X[:15]).transform(X)
    assert_allclose(ProbeImputer(strategy=strategy).fit(X[:15]).transform(X), expected)


def test_twins_empty_probes_and_empty_samples_are_filled():
    training = [[1, 1, 9, np.nan], [3, 3, 5, np.nan]]
    filled = ProbeImputer().fit(training).transform([[np.nan, 8, 0, 1], [np.nan] * 4])
    assert_allclose(filled[0], [8, 8, 0, 1])
    assert_array_equal(filled[1], [2, 2, 7, 11 / 3])
