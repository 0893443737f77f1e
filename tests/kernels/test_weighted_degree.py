import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from seqsvm.kernels import WeightedDegree


def naive(s, t, d, ambiguous):
    return sum(
        2 * (d - k + 1) / (d * (d + 1))
        for k in range(1, min(d, len(s)) + 1)
        for i in range(len(s) - k + 1)
        if s[i : i + k] == t[i : i + k] and not set(s[i : i + k]) & set(ambiguous)
    )


def relatives(letters, length, count, seed=0):
    """Mutants of one sequence, which share runs of every length."""
    rng = np.random.default_rng(seed)
    rows = rng.choice(list(letters), (count, length))
    return ["".join(row) for row in np.where(rng.random(rows.shape) < 0.8, rows[0], rows)]


@pytest.mark.parametrize("degree", [1, 3, 8, 200])
@pytest.mark.parametrize(
    ("alphabet", "letters", "ambiguous"),
    [("dna", "ACGTACGTNR", "NR"), ("protein", "ACDWYX", "X"), ("text", "aA é-", "")],
)
def test_counts_equal_kmers_at_equal_positions(degree, alphabet, letters, ambiguous):
    X = relatives(letters, 17, 70)
    expected = [[naive(s, t, degree, ambiguous) for t in X] for s in X[:5]]
    kernel = WeightedDegree(degree, normalize=False, alphabet=alphabet)
    assert_allclose(kernel(X[:5], X), expected, rtol=1e-12)
    assert_allclose(kernel(X)[:5], expected, rtol=1e-12)


def test_tiles_agree_with_single_pairs():
    X = relatives("ACGT", 30, 1500)
    matrix = WeightedDegree(normalize=False)(X)
    assert_array_equal(matrix, matrix.T)
    for i, j in np.random.default_rng(0).integers(len(X), size=(100, 2)):
        assert matrix[i, j] == pytest.approx(naive(X[i], X[j], 8, ""))


@pytest.mark.parametrize(("length", "degree"), [(1820, 8), (1830, 8), (40_000, 1000)])
def test_totals_outgrow_narrow_lanes(length, degree):
    expected = sum((degree - k + 1) * (length - k + 1) for k in range(1, degree + 1))
    value = WeightedDegree(degree, normalize=False)(["A" * length], ["A" * length])
    assert_allclose(value, [[expected * 2 / (degree * (degree + 1))]], rtol=1e-12)


def test_text_with_many_letters():
    text = "".join(map(chr, range(300, 700)))
    value = WeightedDegree(1, normalize=False, alphabet="text")([text], [text[256:] + text[:256]])
    assert_array_equal(value, [[0]])


def test_sequences_with_nothing_to_match_normalise_to_zero():
    assert_array_equal(WeightedDegree(alphabet="dna")(["NN", "AC"]), [[0, 0], [0, 1]])
    assert_array_equal(WeightedDegree()(["", ""]), np.zeros((2, 2)))


def test_names_the_sequence_of_another_length():
    with pytest.raises(ValueError, match=r"'odd' has 3 residues.*others have 4"):
        WeightedDegree()({"odd": "ACG", "a": "ACGT", "b": "ACGA"})
    with pytest.raises(ValueError, match=r"number 1 has 3 residues.*others have 4"):
        WeightedDegree()(["ACG", "ACC"], ["ACGT"])
