from collections import Counter
from itertools import combinations
from math import comb

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from seqsvm.kernels import Subsequence, subsequence

STANDARD = {"dna": "ACGT", "protein": "ACDEFGHIKLMNPQRSTVWY", "text": "ab é"}


def naive(X, Y, k, decay, standard):
    def weights(s):
        found = Counter()
        for places in combinations(range(len(s)), k):
            if all(s[i] in standard for i in places):
                found["".join(s[i] for i in places)] += decay ** (places[-1] - places[0] + 1)
        return found

    rows, columns = list(map(weights, X)), list(map(weights, Y))
    return np.array([[sum(x[u] * y[u] for u in x) for y in columns] for x in rows], float)


def draw(letters, count, seed):
    rng = np.random.default_rng(seed)
    return ["", *("".join(rng.choice(list(letters), n)) for n in rng.integers(1, 11, count))]


@pytest.fixture(params=["listed", "pair by pair"])
def method(request, monkeypatch):
    if request.param == "listed":
        monkeypatch.setattr(subsequence, "_CELL_LEVELS", 1e3)
    else:
        monkeypatch.setattr(subsequence, "_LISTED", 1e-3)


@pytest.mark.usefixtures("method")
@pytest.mark.parametrize(("k", "decay"), [(1, 0.5), (2, 1), (3, 0.5), (4, 0.1), (6, 0.9)])
@pytest.mark.parametrize(
    ("alphabet", "letters"), [("dna", "ACGTAN"), ("protein", "ACYWX"), ("text", "ab é")]
)
def test_equals_the_sum_over_all_subsequences(k, decay, alphabet, letters):
    X, Y = draw(letters, 20, 0), draw(letters, 35, 1)
    kernel = Subsequence(k, decay, normalize=False, alphabet=alphabet)
    assert_allclose(kernel(X, Y), naive(X, Y, k, decay, STANDARD[alphabet]), rtol=1e-12)
    own = kernel(Y)
    assert_allclose(own, naive(Y, Y, k, decay, STANDARD[alphabet]), rtol=1e-12)
    assert_array_equal(own, own.T)


@pytest.mark.usefixtures("method")
def test_many_tiles_and_few_columns():
    X = draw("ACGT", 600, 2)
    kernel = Subsequence(k=2, normalize=False)
    assert_allclose(kernel(X, X[5:7]), naive(X, X[5:7], 2, 0.5, "ACGT"), rtol=1e-12)
    assert_allclose(kernel(X)[::40], naive(X[::40], X, 2, 0.5, "ACGT"), rtol=1e-12)


@pytest.mark.usefixtures("method")
def test_a_sequence_shorter_than_k_normalises_to_zero():
    assert_allclose(Subsequence(k=3)(["AC", "ACGT"]), [[0, 0], [0, 1]])
    assert_array_equal(Subsequence(k=5, normalize=False)(["AA"], ["AAAAAAAA"]), [[0]])


@pytest.mark.usefixtures("method")
def test_long_sequences_stay_exact():
    free = Subsequence(k=4, decay=1, normalize=False)
    assert_allclose(free(["A" * 1500]), [[float(comb(1500, 4) ** 2)]], rtol=1e-10)
    far_apart = ["AC" + "G" * 2500, "T" * 2500 + "AC", "T" * 2500]
    values = Subsequence(k=2, normalize=False)(far_apart[:1], far_apart[1:])
    assert_array_equal(values, [[0.5**4, 0]])


@pytest.mark.parametrize(("k", "alphabet"), [(3, "protein"), (5, "protein"), (2, "text")])
def test_scorer_equals_the_weighted_sum(k, alphabet):
    kernel = Subsequence(k, alphabet=alphabet).fit(["ACD"])
    support, X = kernel.prepare(draw("ACDX", 90, 3)), kernel.prepare(draw("ACDWX", 70, 4))
    coefficients = np.random.default_rng(0).normal(size=(2, len(support)))
    expected = kernel(X, support) @ coefficients.T
    assert_allclose(kernel.scorer(support, coefficients)(X), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (Subsequence(k=0), "k must be"),
        (Subsequence(decay=0), "decay must be"),
        (Subsequence(decay=1.5), "decay must be"),
        (Subsequence(k=100, decay=0.01), "too small"),
        (Subsequence(k=260, decay=1), "too large"),
    ],
)
def test_refuses_what_it_cannot_compute(kernel, message):
    with pytest.raises(ValueError, match=message):
        kernel(["A" * 530])
