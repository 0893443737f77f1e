import math
from itertools import combinations, pairwise

import numpy as np
import pytest
from Bio.Align import PairwiseAligner, substitution_matrices
from numpy.testing import assert_allclose, assert_array_equal

import seqsvm
from seqsvm.kernels import LocalAlignment, SmithWaterman

BLOSUM62 = substitution_matrices.load("BLOSUM62")
AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"


def random_sequences(seed, lengths, letters=AMINO_ACIDS):
    rng = np.random.default_rng(seed)
    return ["".join(rng.choice(list(letters), length)) for length in lengths]


def relatives(seed, length, count, letters=AMINO_ACIDS):
    """Copies of one sequence, with more and more substitutions, insertions and deletions."""
    rng = np.random.default_rng(seed)
    [ancestor] = random_sequences(seed, [length], letters)
    return [
        "".join(
            a if rng.random() > rate else "".join(rng.choice(list(letters), rng.integers(3)))
            for a in ancestor
        )
        for rate in np.linspace(0, 0.6, count)
    ]


def biopython_scores(X, Y, matrix=BLOSUM62, gap_open=11, gap_extend=1):
    aligner = PairwiseAligner(
        mode="local",
        substitution_matrix=matrix,
        open_gap_score=-gap_open,
        extend_gap_score=-gap_extend,
    )
    return np.array([[aligner.score(x, y) if x and y else 0 for y in Y] for x in X])


def enumerated_kernel(x, y, beta, gap_open, gap_extend):
    scores = [0.0]
    for size in range(1, min(len(x), len(y)) + 1):
        for rows in combinations(range(len(x)), size):
            for columns in combinations(range(len(y)), size):
                gaps = [b - a - 1 for side in (rows, columns) for a, b in pairwise(side)]
                scores.append(
                    sum(BLOSUM62[x[i], y[j]] for i, j in zip(rows, columns, strict=True))
                    - sum(gap_open + (n - 1) * gap_extend for n in gaps if n)
                )
    return np.logaddexp.reduce(beta * np.array(scores)) / beta


def kernel_by_rows(x, y, beta=0.5, gap_open=11, gap_extend=1):
    """Saigo's recurrence in logarithms, a row at a time."""
    add, o, e = np.logaddexp, beta * gap_open, beta * gap_extend
    profile = {a: beta * np.array([BLOSUM62[a, b] for b in y]) for a in set(x)}
    ramp = e * np.arange(len(y))
    match = down = across = np.full(len(y), -np.inf)
    total = 0.0
    for letter in x:
        before = np.append(-np.inf, add(add(match, down), across)[:-1])
        match, down = profile[letter] + add(before, 0), add(match - o, down - e)
        across = np.append(-np.inf, (add.accumulate(add(match, down) + ramp) - ramp - o)[:-1])
        total = add(total, add.reduce(match))
    return total / beta


@pytest.mark.parametrize(
    ("gap_open", "gap_extend"), [(11, 1), (10, 0.5), (4, 4), (0, 0), (1, 3), (math.pi, 1), (300, 2)]
)
def test_smith_waterman_equals_biopython(gap_open, gap_extend):
    X = random_sequences(0, range(0, 70), AMINO_ACIDS + "BZX") + relatives(1, 130, 12)
    kernel = SmithWaterman(gap_open=gap_open, gap_extend=gap_extend, normalize=False)
    expected = biopython_scores(X, X, BLOSUM62, gap_open, gap_extend)
    assert_allclose(kernel(X), expected, rtol=1e-12)
    assert_allclose(kernel(X[::3], X[1:]), expected[::3, 1:], rtol=1e-12)


def test_smith_waterman_finds_an_alignment_that_ends_at_any_position():
    X = ["P" * n + "WW" for n in range(14)]
    Y = ["G" * n + "WW" for n in range(14)]
    assert_array_equal(SmithWaterman(normalize=False)(X, Y), np.full((14, 14), 22))


def test_many_queries_against_one_target_and_the_reverse():
    X = random_sequences(2, np.arange(300) % 40)
    expected = biopython_scores(X, X[39:40])
    assert_array_equal(SmithWaterman(normalize=False)(X, X[39:40]), expected)
    assert_array_equal(SmithWaterman(normalize=False)(X[39:40], X), expected.T)


def test_a_few_long_sequences_among_short_ones():
    X = random_sequences(16, [20, 2000, *range(60), 1500])
    expected = biopython_scores(X, X)
    assert_array_equal(SmithWaterman(normalize=False)(X), expected)
    assert_array_equal(SmithWaterman(normalize=False)(X[2:-1], X), expected[2:-1])


@pytest.mark.parametrize(("gap_open", "gap_extend"), [(11, 1), (11, 0), (90, 0.1), (1, 3)])
def test_a_lone_pair_with_gaps_that_span_most_of_it(gap_open, gap_extend):
    a, b, c, insert = random_sequences(17, [80, 80, 80, 700])
    pair = [a + insert + b + c, a + b + insert[::-1] + c]
    settings = {"gap_open": gap_open, "gap_extend": gap_extend}
    for x, y in (pair, pair[::-1]):
        best = SmithWaterman(normalize=False, **settings)([x], [y])
        assert_allclose(best, biopython_scores([x], [y], **settings), rtol=1e-12)
        summed = LocalAlignment(normalize=False, **settings)([x], [y])
        assert_allclose(summed, kernel_by_rows(x, y, **settings), rtol=1e-9)


def test_listed_pairs_may_come_in_any_order():
    X = random_sequences(18, range(40)) + relatives(19, 300, 5)
    rows, columns = np.random.default_rng(0).integers(len(X), size=(2, 500))
    kernel = SmithWaterman().fit(X)
    found = kernel.paired(kernel.prepare(X), kernel.prepare(X[::-1]), rows, columns)
    assert_array_equal(found, biopython_scores(X, X[::-1])[rows, columns])


def test_nucleotides_use_their_own_matrix_and_u_is_t():
    X = relatives(3, 90, 8, "ACGT" * 8 + "NRY")
    expected = biopython_scores(X, X, substitution_matrices.load("NUC.4.4"))
    rna = [x.replace("T", "U").lower() for x in X]
    assert_array_equal(SmithWaterman(normalize=False, alphabet="dna")(rna), expected)


def test_rare_residues_score_as_their_stand_ins():
    kernel = SmithWaterman(normalize=False)
    found = kernel(["MUO-JWw*", "WXXXXW", "XXX"])
    assert_array_equal(found, biopython_scores(*[["MCKXWW", "WXXXXW", "XXX"]] * 2))


@pytest.mark.parametrize("name", ["BLOSUM45", "PAM250", "GONNET1992", "RAO"])
def test_other_matrices(name):
    matrix, X = substitution_matrices.load(name), relatives(4, 60, 9)
    expected = biopython_scores(X, X, matrix)
    assert_allclose(SmithWaterman(name.lower(), normalize=False)(X), expected)
    assert_allclose(SmithWaterman(matrix, normalize=False)(X, X), expected)


def test_a_sequence_may_align_with_itself_best_at_a_shift():
    matrix = substitution_matrices.Array(
        "ACDE", 2, np.array([[1.0, 9, 0, 0], [9, 2, 0, 0], [0, 0, 5, 0], [0, 0, 0, -1]])
    )
    X = random_sequences(5, range(1, 20), "ACDE")
    found = SmithWaterman(matrix, normalize=False, alphabet="protein")(X)
    assert_array_equal(found, biopython_scores(X, X, matrix))


@pytest.mark.parametrize("n_letters", [3, 100, 300])
def test_text_of_any_alphabet_size(n_letters):
    letters = "".join(chr(0x400 + i) for i in range(n_letters))
    X = [letters, *relatives(6, 40, 6, letters)]
    aligner = PairwiseAligner(
        mode="local", match_score=5, mismatch_score=-4, open_gap_score=-11, extend_gap_score=-1
    )
    expected = [[aligner.score(x, y) for y in X] for x in X]
    assert_array_equal(SmithWaterman(normalize=False, alphabet="text")(X), expected)


@pytest.mark.parametrize("beta", [0.01, 0.5, 4, 100])
@pytest.mark.parametrize(("gap_open", "gap_extend"), [(11, 1), (2, 0.5), (0, 0), (1, 2)])
def test_local_alignment_sums_over_every_alignment(beta, gap_open, gap_extend):
    X = random_sequences(7, [0, 1, 2, 3, 5, 6, 6], "AWCKRX")
    expected = [[enumerated_kernel(x, y, beta, gap_open, gap_extend) for y in X] for x in X]
    kernel = LocalAlignment(beta, gap_open=gap_open, gap_extend=gap_extend, normalize=False)
    assert_allclose(kernel(X), expected, rtol=1e-6, atol=1e-6)
    assert_allclose(kernel(X, X), expected, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("beta", [0.05, 0.5, 2])
def test_local_alignment_beyond_the_range_of_floats(beta):
    X = relatives(8, 700, 3) + relatives(9, 90, 2)
    expected = [[kernel_by_rows(x, y, beta) for y in X] for x in X[1:]]
    assert_allclose(LocalAlignment(beta, normalize=False)(X[1:], X), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("beta", "gap_open", "gap_extend"), [(0.05, 11, 1), (0.5, 1, 0), (9, 11, 1)]
)
def test_local_alignment_of_a_sequence_with_itself(beta, gap_open, gap_extend):
    [a, b, *X] = random_sequences(15, [60, 120, *range(1, 20), 600])
    X += ["A" * 99, a * 4, a + "X" * 300 + b]
    found = LocalAlignment(beta, "auto", gap_open, gap_extend, normalize=False)(X).diagonal()
    assert_allclose(found, [kernel_by_rows(x, x, beta, gap_open, gap_extend) for x in X], rtol=1e-9)


def test_an_alignment_that_starts_late_can_overtake_a_huge_one():
    short, long = random_sequences(10, [700, 1000])
    X = [short + long, long + short]
    found = LocalAlignment(normalize=False)(X, X[::-1]).diagonal()
    assert_allclose(found, kernel_by_rows(*X), rtol=1e-9)


def test_local_alignment_tends_to_smith_waterman():
    X = relatives(11, 50, 5)
    found = LocalAlignment(beta=1e4, normalize=False)(X)
    assert_allclose(found, biopython_scores(X, X), atol=1e-2)


def test_scores_beyond_sixteen_bits_are_exact():
    x = "W" * 6100
    assert_array_equal(
        SmithWaterman(normalize=False)([x], [x, x[:5957], x[:5958]]), [[67100, 65527, 65538]]
    )


@pytest.mark.parametrize("kernel", [SmithWaterman(), LocalAlignment()])
def test_a_value_depends_on_its_pair_alone(kernel):
    X = random_sequences(12, range(0, 300, 3)) + relatives(13, 200, 10)
    whole = kernel(X, X)
    with seqsvm.config(n_jobs=1):
        assert_array_equal(kernel(X[5::7], X[::-2]), whole[5::7, ::-2])
        assert_array_equal(kernel(X[50:51], X[60:62]), kernel(X * 3, X[60:62])[50:51])
    assert_allclose(whole.diagonal()[1:], 1, rtol=1e-6)
    assert not whole[0].any()


def test_align_gives_an_alignment_with_the_kernels_score():
    x, y = relatives(14, 60, 2)
    assert SmithWaterman().align(x.lower(), y).score == biopython_scores([x], [y])[0, 0]
    assert SmithWaterman().align("WWW", "PPP") is None


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (SmithWaterman("BLOSUM26"), "Did you mean 'BLOSUM62'"),
        (SmithWaterman(gap_open=-11), "gap_open, a cost"),
        (SmithWaterman(np.eye(20)), "must be a name"),
        (SmithWaterman("RAO"), "no scores for 'X'"),
        (LocalAlignment(beta=0), "beta must be"),
    ],
)
def test_bad_settings_are_named(kernel, message):
    with pytest.raises(seqsvm.SeqsvmError, match=message):
        kernel(["MKVXL", "MKL"])
