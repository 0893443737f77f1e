import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax

from seqsvm.validation.calibration import Calibration


def favoured(scores):
    return (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)


def test_two_classes_recover_the_true_probabilities():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=20_000)
    truth = rng.random(len(scores)) < expit(3 * scores - 1)
    probes = np.array([-1.5, -0.5, -0.1, 0.5, 1.5])
    found = Calibration().fit(scores, truth).probabilities(probes)[:, 1]
    assert_allclose(found, expit(3 * probes - 1), atol=0.02)


def test_sixty_classes_recover_the_true_probabilities():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(3000, 60))
    truth = (4 * scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    found = Calibration().fit(scores, truth).probabilities(scores)
    assert_allclose(found, softmax(4 * scores, axis=1), atol=0.04)


@pytest.mark.parametrize("n_classes", [2, 3, 9])
@pytest.mark.parametrize("scale", [1e-12, 1, 1e9])
@pytest.mark.parametrize("labels", ["separated", "reversed", "lopsided"])
def test_the_most_probable_class_is_the_favoured_one(n_classes, scale, labels):
    rng = np.random.default_rng(n_classes)
    shape = (30,) if n_classes == 2 else (30, n_classes)
    scores = scale * rng.normal(size=shape)
    truth = {"separated": favoured(scores), "reversed": favoured(-scores)}.get(labels, [1] * 30)
    calibration = Calibration().fit(scores, truth)
    probes = np.concatenate([scores * factor for factor in (0, 1e-25, 1, 1e6)])
    probabilities = calibration.probabilities(probes)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_array_equal(probabilities.argmax(axis=1), favoured(probes))
    if n_classes == 2:
        assert (np.diff(calibration.probabilities(np.sort(scores))[:, 1]) > 0).all()


def test_a_few_separated_samples_give_no_certainty():
    probabilities = Calibration().fit([-1, -1, 1, 1], [0, 0, 1, 1]).probabilities([1])
    assert 0.75 < probabilities[0, 1] < 0.9  # Platt's target is 0.75, and the prior adds to it


def test_scores_that_differ_only_by_rounding_give_the_share_of_each_class():
    scores = -1 + 1e-10 * np.random.default_rng(0).normal(size=200)
    calibration = Calibration().fit(scores, np.arange(200) % 4 == 0)
    assert_allclose(calibration.probabilities(scores)[:, 1], 0.25, atol=0.01)


@pytest.mark.parametrize(("n", "low", "high"), [(30, 0.52, 0.65), (30_000, 0.5, 0.51)])
def test_useless_scores_flatten_probabilities_as_far_as_they_are_known_to_be(n, low, high):
    scores, truth = np.resize([-1.0, 1.0], n), np.arange(n) < n / 2
    assert low < Calibration().fit(scores, truth).probabilities([1.0])[0, 1] < high


def test_columns_name_the_predicted_class():
    scores, classes = np.array([-2.0, 1.0]), np.array(["a", "b"])
    columns = Calibration().fit(scores, [0, 1]).columns(scores, classes, all_classes=True)
    assert columns["prediction"].tolist() == ["a", "b"]
    assert_array_equal(
        columns["probability"], [columns["probability_a"][0], columns["probability_b"][1]]
    )


def test_samples_whose_fold_lacked_their_class_are_ignored():
    rng = np.random.default_rng(0)
    scores, truth = rng.normal(size=(50, 3)), rng.integers(3, size=50)
    scores[np.arange(50), truth] += 1
    unusable = [[0.5, 0.1, -np.inf], [np.nan] * 3]
    extended = Calibration().fit(np.vstack([scores, unusable]), [*truth, 2, 0])
    assert_array_equal(extended.weights_, Calibration().fit(scores, truth).weights_)
    assert extended.probabilities(unusable[:1])[0, 2] == 0
    assert Calibration().fit([np.nan], [0]).probabilities([2.0])[0, 1] == expit(2)
