import pickle
from collections import Counter
from functools import cache
from itertools import combinations, product
from math import comb

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from seqsvm import config
from seqsvm.core.errors import SeqsvmError
from seqsvm.kernels import GappedKmer, Mismatch, Spectrum
from seqsvm.kernels.kmers import folded, methods, tables
from seqsvm.kernels.kmers.comparisons import Comparisons
from seqsvm.kernels.kmers.products import Product
from seqsvm.kernels.kmers.spectra import Spectra

LETTERS = {"protein": "ACDEFGHIKLMNPQRSTVWY", "dna": "ACGT", "text": "abA é*-"}
AMBIGUOUS = {"protein": "X", "dna": "N", "text": "a"}


def family(alphabet, seed, lengths=(0, 1, 4, 9, 30, 41, 90)):
    """Mutated pieces of one ancestor, so that even long words are shared."""
    letters = list(LETTERS[alphabet])
    ancestor = np.random.default_rng(0).choice(letters, max(lengths))
    rng = np.random.default_rng(seed)
    pieces = [ancestor[:n].copy() for n in lengths]
    for piece in pieces[3:]:
        piece[rng.integers(len(piece), size=2)] = rng.choice(letters, 2)
    pieces[-2][7] = AMBIGUOUS[alphabet]
    return ["".join(piece) for piece in pieces] + [letters[0] * 14]


def windows(kernel, text):
    length = getattr(kernel, "length", kernel.k)
    words = (text[i : i + length] for i in range(len(text) - length + 1))
    return [
        w for w in words if kernel.alphabet == "text" or set(w) <= set(LETTERS[kernel.alphabet])
    ]


@cache
def neighbours(word, m, letters):
    found = {word}
    for _ in range(m):
        found |= {w[:i] + a + w[i + 1 :] for w in found for i in range(len(w)) for a in letters}
    return found


def other_strand(text):
    return text[::-1].translate(str.maketrans("ACGT", "TGCA"))


def naive_pairs(kernel, X, Y):
    if isinstance(kernel, GappedKmer):
        return [
            [
                sum(
                    comb(sum(map(str.__eq__, a, b)), kernel.k)
                    for a, b in product(windows(kernel, x), windows(kernel, y))
                )
                for y in Y
            ]
            for x in X
        ]
    m, letters = getattr(kernel, "m", 0), LETTERS[kernel.alphabet]
    features = {
        text: Counter(u for word in windows(kernel, text) for u in neighbours(word, m, letters))
        for text in {*X, *Y}
    }
    x_features, y_features = ([features[text] for text in texts] for texts in (X, Y))
    return [[sum(x[u] * y[u] for u in x.keys() & y.keys()) for y in y_features] for x in x_features]


def naive(kernel, X, Y):
    strands = [Y, [other_strand(y) for y in Y]][: 1 + kernel.reverse_complement]
    return sum(np.array(naive_pairs(kernel, X, strand), float) for strand in strands)


def raw(kernel, alphabet, **settings):
    return kernel.set_params(alphabet=alphabet, normalize=False, **settings)


FEW_SUBSETS = [
    *(raw(Spectrum(k), "protein") for k in (1, 3, 5, 16)),
    *(raw(Spectrum(k), "dna", reverse_complement=True) for k in (2, 8, 33)),
    *(raw(Spectrum(k), "text") for k in (2, 25)),
    raw(Mismatch(3, 1), "protein"),
    raw(Mismatch(5, 1), "protein"),
    raw(Mismatch(4, 0), "dna"),
    raw(Mismatch(2, 2), "dna"),
    raw(Mismatch(6, 3), "dna", reverse_complement=True),
    raw(Mismatch(18, 1), "dna"),
    raw(Mismatch(4, 2), "text"),
    raw(GappedKmer(5, 2), "protein"),
    raw(GappedKmer(17, 16), "protein"),
    raw(GappedKmer(10, 6), "dna", reverse_complement=True),
    raw(GappedKmer(4, 1), "text"),
]
MANY_SUBSETS = [
    raw(GappedKmer(20, 10), "dna"),  # weights of more than 16 bits
    raw(GappedKmer(40, 3), "dna", reverse_complement=True),  # more distances than lanes
    raw(GappedKmer(70, 65), "protein"),
]


def check_against_brute_force(kernel):
    X, Y = family(kernel.alphabet, 1), family(kernel.alphabet, 2)[2:]
    assert_array_equal(kernel(X), naive(kernel, X, X))
    assert_array_equal(kernel(X, Y), naive(kernel, X, Y))


@pytest.mark.parametrize("kernel", FEW_SUBSETS + MANY_SUBSETS, ids=repr)
def test_comparisons_match_brute_force(kernel, monkeypatch):
    monkeypatch.setattr(methods, "_methods", lambda *problem: [Comparisons(*problem)])
    check_against_brute_force(kernel)


@pytest.mark.parametrize("both", [False, True])
def test_comparisons_of_more_pieces_than_lanes(both, monkeypatch):
    rng = np.random.default_rng(0)
    lengths = [*rng.integers(60, size=200), 257, 700, 1500]
    X = ["".join(rng.choice(list("ACGT" * 40 + "N"), n)) for n in lengths] + ["A" * 600]
    kernel = raw(GappedKmer(11, 7), "dna", reverse_complement=both)
    monkeypatch.setattr(methods, "_methods", lambda *problem: [Spectra(*problem)])
    expected = kernel(X)
    monkeypatch.setattr(methods, "_methods", lambda *problem: [Comparisons(*problem)])
    assert_array_equal(kernel(X), expected)
    assert_array_equal(kernel(X, X[-3:]), expected[:, -3:])


def test_the_longest_windows_tell_all_distances_apart():
    X = ["A" * (255 - distance) + "C" * distance for distance in range(256)]
    expected = [comb(255 - distance, 2) for distance in range(256)]
    assert_array_equal(raw(GappedKmer(255, 2), "dna")(X[:1], X)[0], expected)


@pytest.mark.parametrize("way", ["postings", "strips", "blas"])
@pytest.mark.parametrize("kernel", FEW_SUBSETS, ids=repr)
def test_spectra_match_brute_force(kernel, way, monkeypatch):
    monkeypatch.setattr(methods, "_methods", lambda *problem: [Spectra(*problem)])
    add = getattr(Product, f"add_by_{way}")
    monkeypatch.setattr(Spectra, "_quickest_product", lambda *_: (0, add))
    with config(memory=4000):  # several panels of columns
        check_against_brute_force(kernel)


@pytest.mark.parametrize("way", ["postings", "strips", "blas"])
def test_spectra_of_many_repetitive_sequences(way, monkeypatch):
    add = getattr(Product, f"add_by_{way}")
    monkeypatch.setattr(Spectra, "_quickest_product", lambda *_: (0, add))
    rng = np.random.default_rng(0)
    X = ["".join(rng.choice(list("AAAACGN"), n)) for n in rng.integers(40, size=300)]
    X[70], X[200] = "A" * 9001, "AC" * 700 + "A" * 5003
    kernel = raw(Spectrum(2), "dna")
    expected = naive(kernel, X, X)
    with config(n_jobs=3, memory=64 * 12_000):
        assert_array_equal(kernel(X), expected)
        assert_array_equal(kernel(X[:80], X), expected[:80])
        single = kernel.fit(X).gram(kernel.prepare(X), dtype=np.float32)
    assert single.dtype == np.float32
    assert_allclose(single, expected, rtol=1e-6)


def test_gapped_kmers_count_agreeing_subsets_of_positions():
    x, y = "ACGTTGCAAC", "ACGATGCTAC"
    expected = sum(
        all(x[i + p] == y[j + p] for p in subset)
        for i, j, subset in product(range(6), range(6), combinations(range(5), 3))
    )
    assert GappedKmer(5, 3, normalize=False)([x], [y]) == expected


@pytest.mark.parametrize("kernel", [Spectrum(4), Mismatch(5, 1), GappedKmer(6, 4)], ids=repr)
@pytest.mark.parametrize("both", [False, True])
def test_normalised_values_are_cosines(kernel, both):
    X = family("dna", 1)
    counts = naive(raw(clone(kernel), "dna", reverse_complement=both), X, X)
    norms = np.sqrt(np.diag(counts))
    norms[norms == 0] = np.inf
    kernel = clone(kernel).set_params(reverse_complement=both)
    found = kernel(X)
    assert_allclose(found, counts / np.outer(norms, norms), atol=1e-14)
    assert_array_equal(found, found.T)
    rna = [text.lower().replace("t", "u") for text in X]
    assert_allclose(pickle.loads(pickle.dumps(kernel))(rna, X), found, atol=1e-14)


def test_words_with_equal_keys_are_told_apart():
    # A Thue-Morse word and its complement collide under every polynomial hash modulo 2^64.
    word = "".join("AC"[i.bit_count() % 2] for i in range(2048))
    X = [word, word.translate(str.maketrans("AC", "CA"))]
    assert_array_equal(Spectrum(2048, normalize=False)(X), np.eye(2))


@pytest.mark.parametrize(
    ("kernel", "length", "worth"),
    [
        (Spectrum(1), 1, 1),
        (Spectrum(3), 3, 1),
        (Spectrum(7), 7, 1),
        (Mismatch(6, 2), 6, 1 + 6 * 19 + 15 * 19**2),
        (GappedKmer(13, 6), 13, comb(13, 6)),
    ],
    ids=repr,
)
def test_long_repeats_do_not_overflow(kernel, length, worth):
    counts = np.array([35_000, 70_001]) - length + 1
    found = raw(kernel, "protein")(["Q" * 35_000, "Q" * 70_001])
    assert_array_equal(found, worth * np.outer(counts, counts))


def test_text_may_have_more_letters_than_a_byte():
    rng = np.random.default_rng(0)
    text = "".join(map(chr, 0x4E00 + rng.permutation(400)))
    X = [text[:150], text[100:], text[::2]]
    for kernel in raw(Spectrum(2), "text"), raw(GappedKmer(3, 1), "text"):
        expected = naive(kernel, X, X)
        assert_array_equal(kernel(X), expected)
        score = kernel.fit(X).scorer(kernel.prepare(X[1:2]), np.ones((1, 1)))
        assert_allclose(score(kernel.prepare(X)), expected[:, 1:2])


def test_mismatch_freezes_the_letters_of_its_training_text():
    kernel = Mismatch(2, 1, alphabet="text", normalize=False)
    X = kernel.prepare(["xy"])
    assert kernel.fit(["abc"]).diagonal(X) == 1 + 2 * 2
    assert kernel.fit(["abcde"]).diagonal(X) == 1 + 2 * 4


@pytest.mark.parametrize("kernel", [Spectrum(), Mismatch(), GappedKmer()], ids=repr)
@pytest.mark.parametrize("alphabet", LETTERS)
def test_sequences_without_words_score_zero(kernel, alphabet):
    kernel = clone(kernel).set_params(alphabet=alphabet)
    X, none = kernel.prepare(["", "A"]), kernel.prepare([])
    assert_array_equal(kernel(X), np.zeros((2, 2)))
    assert_array_equal(kernel([""]), [[0]])
    assert kernel(none, X).shape == (0, 2)
    assert_array_equal(kernel.fit(X).scorer(none, np.ones((1, 0)))(X), np.zeros((2, 1)))
    assert kernel.scorer(X, np.ones((3, 2)))(none).shape == (0, 3)
    assert kernel.top_words(X, np.ones((1, 2)), 5) == [[]]
    assert kernel.contributions(X, np.ones((1, 2)), none) == []


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (Spectrum(0), "k must be a whole number"),
        (Spectrum(2.5), "k must be a whole number"),
        (Mismatch(3, 4), "With k=3, m must be a whole number from 0 to 3"),
        (GappedKmer(4, 6), "With length=4, k must be a whole number from 1 to 4"),
        (GappedKmer(256, 6), "from 1 to 255"),
        (Mismatch(90, 80), "from 0 to 20"),
        (Spectrum(reverse_complement=True), "needs DNA or RNA"),
    ],
)
def test_senseless_settings_are_refused(kernel, message):
    with pytest.raises(SeqsvmError, match=message):
        kernel(["MKVLAWQE"])


def machines(kernel, n_machines):
    kernel = clone(kernel).set_params(normalize=True)
    support = kernel.prepare(family(kernel.alphabet, 1))
    X = kernel.prepare([*family(kernel.alphabet, 2), support.texts[-2].replace("A", "B")])
    coefficients = np.random.default_rng(0).normal(size=(n_machines, len(support)))
    return kernel.fit(support), support, coefficients, X


@pytest.mark.parametrize("n_machines", [1, 11])
@pytest.mark.parametrize("kernel", FEW_SUBSETS + MANY_SUBSETS, ids=repr)
def test_scores_and_contributions_agree_with_the_matrix(kernel, n_machines):
    kernel, support, coefficients, X = machines(kernel, n_machines)
    expected = kernel(X, support) @ coefficients.T
    for memory in ("100MB", 4000):
        with config(memory=memory):
            assert_allclose(kernel.scorer(support, coefficients)(X), expected, atol=1e-12)
    shares = kernel.contributions(support, coefficients, X)
    assert [share.shape for share in shares] == [(len(text), n_machines) for text in X]
    assert_allclose([share.sum(axis=0) for share in shares], expected, atol=1e-12)


@pytest.mark.parametrize("kind", [tables.SubsetTables, tables.WindowTable, tables.NoTable])
@pytest.mark.parametrize(
    "kernel",
    [
        raw(Spectrum(4), "protein"),
        raw(Mismatch(3, 1), "protein"),
        raw(Mismatch(4, 2), "text"),
        raw(GappedKmer(7, 4), "dna", reverse_complement=True),
    ],
    ids=repr,
)
def test_each_kind_of_table_agrees_with_the_matrix(kernel, kind, monkeypatch):
    monkeypatch.setattr(folded, "_KINDS", [kind])
    kernel, support, coefficients, X = machines(kernel, 3)
    score = kernel.scorer(support, coefficients)
    assert_allclose(score(X), kernel(X, support) @ coefficients.T, atol=1e-12)
    assert_allclose(score(X[5:6]), score(X)[5:6], atol=1e-14)


def test_contributions_fall_on_the_shared_word():
    kernel = Spectrum(3, normalize=False).fit(["MKW"])
    (shares,) = kernel.contributions(["MKW"], np.array([[6.0]]), ["ee-MKWee*"])
    assert_allclose(shares[:, 0], [0, 0, 2, 2, 2, 0, 0])


@pytest.mark.parametrize("kernel", FEW_SUBSETS[1::2], ids=repr)
def test_top_words_are_the_heaviest_in_the_support(kernel):
    support = family(kernel.alphabet, 1)
    coefficients = np.random.default_rng(0).normal(size=(2, len(support)))
    words = {word for text in support for word in windows(kernel, text)}
    if kernel.reverse_complement:
        words = {min(word, other_strand(word)) for word in words}
    words = sorted(words)
    found = clone(kernel).fit(support).top_words(support, coefficients, 6)
    for top, weights in zip(found, coefficients @ naive(kernel, words, support).T, strict=True):
        assert len(dict(top)) == 6
        assert_allclose([weight for _, weight in top], np.sort(weights)[::-1][:6])
        assert_allclose([weights[words.index(word)] for word, _ in top], list(dict(top).values()))
