import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from platforms import results as script

import seqsvm
from seqsvm.core.simd import VECTOR_BYTES

# The last names AVX-512 and then withdraws it, so its 64-byte code runs on pairs of AVX2 registers.
FEATURES = {16: "", 32: "+avx2,+fma", 64: "+avx2,+fma,+avx512bw,-avx512f"}


@pytest.fixture(scope="module")
def expected():
    with seqsvm.config(n_jobs=1):
        return script.results()


def test_any_number_of_threads_gives_the_same_bits(expected):
    with seqsvm.config(n_jobs=3):
        for name, found in script.results().items():
            assert_array_equal(found, expected[name], err_msg=name)


@pytest.mark.skipif(VECTOR_BYTES == 16, reason="needs AVX2")
@pytest.mark.parametrize("width", sorted(set(FEATURES) - {VECTOR_BYTES}))
def test_any_vector_width_gives_the_same_results(expected, width, tmp_path):
    cpu = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": FEATURES[width]}
    path = tmp_path / "results.npz"
    subprocess.run([sys.executable, script.__file__, path], env=os.environ | cpu, check=True)
    found = np.load(path)
    assert found["vector_bytes"] == width
    for name, values in expected.items():
        tolerance = 0 if name.startswith("exact") else 1e-5 if name == "decisions" else 1e-6
        assert_allclose(found[name], values, rtol=0, atol=tolerance, err_msg=name)
