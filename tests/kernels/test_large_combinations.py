import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from seqsvm.kernels import Composition, EditDistance, SmithWaterman, Spectrum, combination

rng = np.random.default_rng(0)
X = ["".join(rng.choice(list("ACDEKLW"), n)) for n in rng.integers(1, 30, size=21)]


@pytest.mark.parametrize("Y", [None, X[3:]])
def test_combining_by_bands_gives_the_same_matrix(monkeypatch, Y):
    parts = Spectrum(2), Composition(), EditDistance()
    a, b, c = (part(X, Y) for part in parts)
    monkeypatch.setattr(combination, "_FEW_VALUES", 10)
    found = (parts[0] + 0.3 * (parts[1] * parts[2]))(X, Y)
    assert_allclose(found, a + 0.3 * b * c)
    assert Y or (found == found.T).all()


def test_held_out_sequences_do_not_tip_the_guess_of_the_alphabet():
    mixed = ["ACGTTGCA", "GGATCCAA", "ATATCGCG", "MKVLWWHHEEDDFF"]
    kernel = SmithWaterman()
    shared = kernel.share(kernel.prepare(mixed))
    assert not shared.fixed
    for train, alphabet in [([0, 1, 2], "dna"), ([1, 2, 3], "protein")]:
        assert_array_equal(shared.fold(np.array(train))[1], SmithWaterman(alphabet=alphabet)(mixed))
    assert kernel.share(kernel.prepare([*X, "ACG"] * 3)).fixed
