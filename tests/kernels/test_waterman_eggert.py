from functools import cache
from itertools import combinations, pairwise

import numpy as np
import pytest
from Bio.Align import PairwiseAligner, substitution_matrices
from numpy.testing import assert_allclose, assert_array_equal

from seqsvm.kernels import SmithWaterman, WatermanEggert
from seqsvm.kernels.alignment import declumping

BLOSUM62 = substitution_matrices.load("BLOSUM62")


def random_sequences(seed, lengths, letters="ACDEFGHIKLMNPQRSTVWY"):
    rng = np.random.default_rng(seed)
    return ["".join(rng.choice(list(letters), length)) for length in lengths]


def possible_sums(x, y, count, gap_open, gap_extend):
    """Enumerate all alignments, and follow every way of choosing among equally good ones."""
    alignments = [(0, frozenset())]
    for size in range(1, min(len(x), len(y)) + 1):
        for rows in combinations(range(len(x)), size):
            for columns in combinations(range(len(y)), size):
                pairs = frozenset(zip(rows, columns, strict=True))
                gaps = [b - a - 1 for side in (rows, columns) for a, b in pairwise(side)]
                costs = sum(gap_open + (n - 1) * gap_extend for n in gaps if n)
                alignments.append((sum(BLOSUM62[x[i], y[j]] for i, j in pairs) - costs, pairs))

    @cache
    def sums(left, taken):
        free = [(score, pairs) for score, pairs in alignments if not pairs & taken]
        best = max(score for score, _ in free)
        if left == 1:
            return {best}
        ties = [pairs for score, pairs in free if score > best - 1e-9]
        return {best + rest for pairs in ties for rest in sums(left - 1, taken | pairs)}

    return sums(count, frozenset())


@pytest.mark.parametrize(("gap_open", "gap_extend"), [(11, 1), (2, 0.5), (1, 3), (np.pi, 1)])
def test_equals_enumeration(gap_open, gap_extend):
    X = random_sequences(0, [0, 1, 3, 5, 6, 6, 7], "AWCKR")
    found = WatermanEggert(3, "auto", gap_open, gap_extend, normalize=False)(X, X)
    for (i, j), value in np.ndenumerate(found):
        assert pytest.approx(value) in list(possible_sums(X[i], X[j], 3, gap_open, gap_extend))


@pytest.mark.parametrize("gap_open", [0, 2, 11])
def test_ties_break_the_same_way_in_both_orientations(gap_open):
    X = random_sequences(1, [*range(40), *[25] * 30], "AC")
    kernel = WatermanEggert(4, gap_open=gap_open, normalize=False)
    found = kernel(X, X)
    assert_array_equal(found, found.T)
    assert_array_equal(kernel(X), found)


def test_one_alignment_is_smith_waterman():
    X = random_sequences(2, range(0, 200, 7))
    assert_allclose(WatermanEggert(1)(X), SmithWaterman()(X))


def test_swapped_domains_both_count():
    a, b = random_sequences(3, [80, 120])
    aligner = PairwiseAligner(mode="local", substitution_matrix=BLOSUM62, gap_score=-100)
    found = WatermanEggert(2, normalize=False)([a + b], [b + a])
    assert found == aligner.score(a, a) + aligner.score(b, b)


def test_tracing_strip_by_strip_changes_nothing(monkeypatch):
    X = random_sequences(4, [1, 30, 64, 81, 100], "ACDE")
    kernel = WatermanEggert(gap_open=3, normalize=False, alphabet="protein")
    whole = kernel(X, X)
    monkeypatch.setattr(declumping, "_STRIP_BYTES", 1)
    assert_array_equal(kernel(X, X), whole)


def test_scores_beyond_sixteen_bits_are_exact():
    found = WatermanEggert(normalize=False)(["W" * 3100], ["W" * 3100, "WW"])
    assert_array_equal(found, [[11 * (3100 + 2 * 3099), 66]])
