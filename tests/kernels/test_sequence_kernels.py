"""What holds for every kernel on words, whatever its formula."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from seqsvm import SVC, config, load, save
from seqsvm.kernels import Composition, GappedKmer, Mismatch, Spectrum, Subsequence, WeightedDegree

KERNELS = [Spectrum(), Mismatch(), GappedKmer(), Subsequence(), WeightedDegree(), Composition()]
LETTERS = {"protein": "ACDEFGHIKLMNPQRSTVWY", "dna": "ACGT", "text": "aAb é*"}

every_kernel = pytest.mark.parametrize("kernel", KERNELS, ids=repr)


def draw(letters, count, length=24):
    return ["".join(row) for row in np.random.default_rng(0).choice(list(letters), (count, length))]


@every_kernel
def test_the_spelling_and_container_of_sequences_change_nothing(kernel):
    X = draw("ACGT" * 5 + "N", 6)
    rna = (SeqRecord(Seq(f"-{text.lower().replace('t', 'u')}*")) for text in X)
    assert_allclose(kernel(rna, pd.Series(X)), kernel(X), atol=1e-12)


@every_kernel
def test_the_alphabet_is_frozen_by_fit(kernel):
    peptides = draw("ACGTN", 4)
    fitted = clone(kernel).fit(draw(LETTERS["protein"], 5))
    told = clone(kernel).set_params(alphabet="protein").fit(draw(LETTERS["protein"], 5))
    assert_array_equal(fitted(peptides), told(peptides))
    assert not np.allclose(fitted(peptides), kernel(peptides))


@every_kernel
def test_threads_change_no_value(kernel):
    X = draw("ACGT", 700)
    with config(n_jobs=1):
        alone = kernel(X)
    with config(n_jobs=3):
        assert_array_equal(kernel(X), alone)
    assert_array_equal(alone, alone.T)


@every_kernel
@pytest.mark.parametrize("alphabet", LETTERS)
def test_a_saved_model_scores_by_the_kernel_alone_or_in_a_batch(kernel, alphabet, tmp_path):
    kernel = clone(kernel).set_params(alphabet=alphabet)
    *X, new = draw(LETTERS[alphabet], 21)
    batch = [new, *X[:3], "Z" + new[1:]]
    model = SVC(kernel=kernel).fit(X, np.arange(20) % 2)
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    expected = kernel.fit(X)(batch, X)[:, model.support_] @ model.dual_coef_[0] + model.intercept_
    assert_allclose(loaded.decision_function(batch), expected, atol=1e-9)
    assert_allclose(loaded.decision_function([new]), expected[:1], atol=1e-9)


@every_kernel
@pytest.mark.parametrize("alphabet", ["text", "auto"])
def test_a_fold_learns_no_letters_or_alphabet_from_held_out_samples(kernel, alphabet):
    kernel = clone(kernel).set_params(alphabet=alphabet)
    X = kernel.prepare([*draw("ACGT", 5), *draw("ACGTKLMW", 2)])
    shared = kernel.share(X)
    for train in np.arange(5), np.arange(2, 7):
        fitted, matrix = shared.fold(train)
        expected = clone(kernel).fit(X[train])(X)
        assert_allclose(matrix, expected, atol=1e-12)
        assert_allclose(fitted(X), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("kernel", "alphabet", "length"),
    [
        (Spectrum(), "protein", 150),
        (Mismatch(), "protein", 100),
        (GappedKmer(), "dna", 20),
        (Subsequence(), "dna", 60),
        (WeightedDegree(), "dna", 60),
        (Composition(), "protein", 150),
        (Composition(2), "protein", 150),
        (Composition(3), "protein", 150),
    ],
    ids=repr,
)
def test_a_large_matrix_needs_little_more_than_its_own_memory(kernel, alphabet, length):
    X = draw(LETTERS[alphabet], 4000, length)
    corner = clone(kernel).fit(X)(X[:300], X[-300:])
    tracemalloc.start()
    with config(n_jobs=2):
        matrix = kernel(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.3 * matrix.nbytes
    assert_allclose(matrix[-300:, :300].T, corner, atol=1e-12)
