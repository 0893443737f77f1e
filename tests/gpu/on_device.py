"""Run by test_cuda.py. The inputs are small, because the simulator is slow."""

import numpy as np
import pytest
from Bio.Align import substitution_matrices
from numba import config
from numpy.testing import assert_allclose, assert_array_equal

import seqsvm
from seqsvm.kernels import EditDistance, LocalAlignment, SmithWaterman
from seqsvm.kernels.alignment import gpu
from seqsvm.kernels.alignment.gpu import device

rng = np.random.default_rng(0)
ANCESTOR = "".join(rng.choice(list("ACDEFGHIKLMNPQRSTVWYX"), 70))
X = [ANCESTOR, ANCESTOR[:26] + ANCESTOR[36:], ANCESTOR[6:], ANCESTOR[5:37], ""]
Y = [ANCESTOR[:30] + ANCESTOR[35:], ANCESTOR[20:30] + "PPP" + ANCESTOR[30:37], "W", "", X[3][::-1]]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    if config.ENABLE_CUDASIM:
        monkeypatch.setattr(gpu, "THREADS", 3)
        monkeypatch.setattr(device, "_EDGE_BYTES", 4000)  # so that a block takes several jobs


def on_both(work):
    device._edge.cache_clear()
    with seqsvm.config(backend="cuda"):
        found = work()
    assert device._edge.cache_info().misses, "no kernel was launched"
    return found, work()


@pytest.mark.parametrize(("gap_open", "gap_extend"), [(11, 1), (3, 0.5)])
def test_smith_waterman(gap_open, gap_extend):
    kernel = SmithWaterman(gap_open=gap_open, gap_extend=gap_extend, normalize=False)
    assert_array_equal(*on_both(lambda: kernel(X, Y)))


def test_scores_beyond_sixteen_bits_are_redone():
    matrix = substitution_matrices.load("BLOSUM62") * 500
    kernel = SmithWaterman(matrix, 5500, 500, normalize=False)
    assert_array_equal(*on_both(lambda: kernel(["W" * n for n in (1, 4, 5, 6, 7, 13)])))


def test_local_alignment_within_and_beyond_the_range_of_floats():
    assert_allclose(*on_both(lambda: LocalAlignment(normalize=False)(X, Y)), rtol=1e-5)


def test_edit_distance():
    longer = [ANCESTOR * 2, *X]
    assert_array_equal(*on_both(lambda: EditDistance().distances(longer, Y)))


def test_text():
    words = ["kitten", "sitting", "Straße"]
    assert_array_equal(*on_both(lambda: SmithWaterman(alphabet="text")(words)))
