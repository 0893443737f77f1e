import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from seqsvm.core.errors import SeqsvmError
from seqsvm.kernels import RBF, Composition, Linear, Mismatch, SmithWaterman, Spectrum

PARTS = Spectrum(2), Composition(), Mismatch(3, 1, normalize=False)

# Each applies to kernels and to their matrices alike.
FORMULAS = {
    "sum": lambda a, b, c: a + b,
    "built-in sum": lambda a, b, c: sum([a, b, c]),
    "product": lambda a, b, c: a * c,
    "weights": lambda a, b, c: 0.3 * a + c * 2 + np.float64(0.5) * b,
    "nested": lambda a, b, c: 2 * (a + b) * (c + 0 * a),
    "twice": lambda a, b, c: b + b * b,
}


def draw(count, seed):
    rng = np.random.default_rng(seed)
    return ["".join(rng.choice(list("ACDEKLW"), n)) for n in rng.integers(30, size=count)]


X, Y = draw(5, 0), draw(12, 1)
every_formula = pytest.mark.parametrize("formula", FORMULAS.values(), ids=list(FORMULAS))


@every_formula
def test_values_follow_from_those_of_the_parts(formula):
    kernel = formula(*PARTS)
    assert_allclose(kernel(iter(X), iter(Y)), formula(*(part(X, Y) for part in PARTS)))
    own = kernel(iter(Y))
    assert_allclose(own, formula(*(part(Y) for part in PARTS)))
    assert_array_equal(own, own.T)


@every_formula
def test_a_fitted_combination_scores_by_its_matrix(formula):
    kernel = formula(*PARTS).fit(iter(Y))
    new, support = kernel.prepare(X), kernel.prepare(Y[:4])
    coefficients = np.random.default_rng(0).normal(size=(3, 4))
    expected = formula(*(clone(part).fit(Y)(X, Y[:4]) for part in PARTS))
    assert_allclose(kernel.scorer(support, coefficients)(new), expected @ coefficients.T)
    assert_allclose(kernel.diagonal(new), kernel(X).diagonal())
    assert kernel.gram(new, support, np.float32).dtype == np.float32
    assert not any(hasattr(part, "alphabet_") for part in PARTS)


@every_formula
def test_each_fold_learns_from_its_own_rows(formula):
    kernel = formula(*PARTS)
    shared = kernel.share(kernel.prepare(Y))
    for train in np.arange(6), np.arange(4, 12):
        fitted, matrix = shared.fold(train)
        expected = formula(*(clone(part).fit([Y[i] for i in train])(Y) for part in PARTS))
        assert_allclose(matrix, expected)
        assert_allclose(fitted(Y), expected)


def test_parameters_are_reached_through_the_parts():
    kernel = clone(Spectrum() + 0.3 * Composition()).set_params(left__k=1, right__weight=2)
    assert_allclose(kernel(X), Spectrum(1)(X) + 2 * Composition()(X))
    assert repr(kernel * Spectrum()) == "(Spectrum(k=1) + 2 * Composition()) * Spectrum()"


def test_kernels_on_vectors_combine_too():
    vectors = np.array([[0.0, 1], [2, 1]])
    expected = np.array([[1, 1], [1, 5]]) + 3 * np.exp([[0, -2], [-2, 0]])
    assert_allclose((Linear() + 3 * RBF(0.5))(vectors), expected)


def test_one_indefinite_part_makes_the_whole_indefinite():
    assert (Spectrum() * Composition()).semidefinite
    assert not (Spectrum() + 0.1 * SmithWaterman()).semidefinite


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf])
def test_a_weight_that_would_not_give_a_kernel_is_refused(weight):
    with pytest.raises(SeqsvmError, match="weight must be"):
        (weight * Spectrum())(X)
