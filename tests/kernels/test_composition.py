from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import rbf_kernel

from seqsvm import SVC, load, save
from seqsvm.kernels import Composition

PROTEIN = "ACDEFGHIKLMNPQRSTVWY"


def frequencies(X, letters, k, ends=0):
    def shares(s):
        words = [s[i : i + k] for i in range(len(s) - k + 1) if set(s[i : i + k]) <= set(letters)]
        return [words.count("".join(u)) / max(len(words), 1) for u in product(letters, repeat=k)]

    return np.array([shares(s) + (shares(s[:ends]) + shares(s[-ends:]) if ends else []) for s in X])


def draw(letters, count, seed):
    rng = np.random.default_rng(seed)
    return ["", *("".join(rng.choice(list(letters), n)) for n in rng.integers(1, 40, count))]


@pytest.mark.parametrize(("k", "ends"), [(1, 0), (1, 5), (2, 2), (3, 0), (3, 7)])
@pytest.mark.parametrize(
    ("alphabet", "letters", "ambiguous"),
    [("protein", PROTEIN, "X"), ("dna", "ACGT", "N"), ("text", " abé", "")],
)
def test_is_an_rbf_kernel_on_frequencies(k, ends, alphabet, letters, ambiguous):
    X, Y = draw(letters + ambiguous, 5, 0), draw(letters + ambiguous, 8, 1)
    new, training = frequencies(X, letters, k, ends), frequencies(Y, letters, k, ends)
    gamma = 1 / (training.shape[1] * training.var())
    kernel = Composition(k, ends=ends, alphabet=alphabet)
    assert_allclose(kernel(X, Y), rbf_kernel(new, training, gamma), atol=1e-12)
    assert_allclose(kernel(Y), rbf_kernel(training, gamma=gamma), atol=1e-12)
    assert kernel.fit(Y).gamma_ == pytest.approx(gamma)


@pytest.mark.parametrize("k", [1, 3])
def test_features_do_not_depend_on_the_batch(k):
    X = draw(PROTEIN, 9, 5)
    features = Composition(k, ends=5).features(X * 1000)[-10:]
    assert_allclose(features if k == 1 else features.toarray(), frequencies(X, PROTEIN, k, 5))


def test_each_fold_learns_gamma_from_its_training_rows():
    X, train = draw(PROTEIN, 20, 2), np.arange(3, 12)
    kernel = Composition(ends=4)
    shared = kernel.share(kernel.prepare(X))
    fitted, matrix = shared.fold(train)
    shared.fold(np.arange(5))
    features = frequencies(X, PROTEIN, 1, 4)
    expected = rbf_kernel(features, gamma=1 / (60 * features[train].var()))
    assert_allclose(matrix, expected, atol=1e-12)
    assert_allclose(fitted(X), expected, atol=1e-12)
    assert not shared.fixed
    assert not hasattr(kernel, "alphabet_")


def test_text_letters_are_frozen_by_fit_but_not_by_a_plain_call():
    kernel = Composition(gamma=1, alphabet="text")
    assert_allclose(kernel(["ac"], ["ab"]), [[np.exp(-0.5)]])
    assert_allclose(kernel.fit(["ab"]).features(["aacd"]), [[1, 0]])


@pytest.mark.parametrize("k", [1, 3])
def test_a_saved_model_scores_by_the_kernel(k, tmp_path):
    X, new = draw(PROTEIN, 29, 3), draw(PROTEIN, 9, 4)
    model = SVC(kernel=Composition(k, ends=6)).fit(X, np.arange(30) % 2)
    save(model, tmp_path / "model")
    matrix = Composition(k, ends=6)(new, X)[:, model.support_]
    expected = matrix @ model.dual_coef_[0] + model.intercept_
    assert_allclose(load(tmp_path / "model").decision_function(new), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"k": 0}, "k must be"),
        ({"k": 9}, "too many words"),
        ({"ends": -1}, "ends must be"),
        ({"k": 3, "ends": 2}, "holds no word"),
        ({"gamma": "big"}, "no gamma"),
    ],
)
def test_refuses_bad_parameters(parameters, message):
    with pytest.raises(ValueError, match=message):
        Composition(**parameters)(["MKVL"])
