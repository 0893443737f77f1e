import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from seqsvm.kernels import EditDistance


def random_sequences(lengths, letters="ACGT"):
    rng = np.random.default_rng(0)
    return ["".join(rng.choice(list(letters), length)) for length in lengths]


def reference(X, Y):
    return cdist(X, Y, scorer=Levenshtein.distance).astype(int)


def reference_gamma(X):
    distances = reference(X, X)
    return 1 / np.median(distances[distances > 0])


@pytest.mark.parametrize("letters", ["A", "AC", "ACDEFGHIKLMNPQRSTVWYX"])
def test_distances_equal_rapidfuzz_across_word_boundaries(letters):
    X = random_sequences([*range(140), *range(140), 1000, 3000], letters)
    expected = reference(X, X)
    assert_array_equal(EditDistance().distances(X), expected)
    assert_array_equal(EditDistance().distances(X[::5], X), expected[::5])
    assert_array_equal(EditDistance().distances(X, X[70:72]), expected[:, 70:72])


def test_text_keeps_case_and_any_character():
    X = ["Straße", "strasse", "", *random_sequences([50, 400], [chr(i) for i in range(300, 900)])]
    assert_array_equal(EditDistance(alphabet="text").distances(X), reference(X, X))


@pytest.mark.parametrize("count", [2, 5, 300])
def test_scale_is_one_over_the_median_nonzero_training_distance(count):
    train, new = random_sequences(5 + np.arange(count) % 37) * 2, random_sequences([3, 90])
    gamma = reference_gamma(train)
    assert_allclose(EditDistance()(train), np.exp(-gamma * reference(train, train)))
    assert_allclose(EditDistance()(new, train), np.exp(-gamma * reference(new, train)))
    assert_allclose(EditDistance().fit(train)(new), np.exp(-gamma * reference(new, new)))


def test_each_fold_learns_gamma_from_its_own_training_rows():
    X = random_sequences([4, 6, 9, 80, 90, 100, 110])
    kernel = EditDistance()
    fitted, matrix = kernel.share(kernel.prepare(X)).fold(np.arange(3))
    assert fitted.gamma_ == reference_gamma(X[:3])
    assert_allclose(matrix, np.exp(-fitted.gamma_ * reference(X, X)))


def test_identical_sequences_have_a_usable_gamma():
    assert_array_equal(EditDistance()(["ACG", "acg"]), np.ones((2, 2)))


@pytest.mark.parametrize("letters", ["AC", "ACDEFGHIKLMNPQRSTVWY"])
@pytest.mark.parametrize(
    "lengths",
    [np.arange(9000) % 23, [0] * 600, [700] * 400, [90_000, 50, 0], [2000, *[9] * 1500]],
    ids=["short", "empty", "few and long", "one very long", "one among many"],
)
def test_any_mixture_of_lengths_equals_rapidfuzz(lengths, letters):
    X = random_sequences([0, 1, 30, 400], letters)
    Y = random_sequences(lengths, letters[::-1])
    assert_array_equal(EditDistance(alphabet="protein").distances(X * 20, Y), reference(X * 20, Y))
