"""The CUDA kernels against the CPU's, on a GPU if there is one and else on the simulator."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest

import seqsvm

HERE = Path(__file__).parent
needs_numba_cuda = pytest.mark.skipif(not find_spec("numba_cuda"), reason="needs the cuda extra")


def has_gpu():
    from numba import cuda

    return cuda.is_available()


@needs_numba_cuda
def test_results_equal_the_cpus():
    # Numba chooses the simulator on import, so it gets a process of its own.
    environment = os.environ | {"NUMBA_ENABLE_CUDASIM": "0" if has_gpu() else "1"}
    command = [sys.executable, "-m", "pytest", "-q", "-W", "ignore", HERE / "on_device.py"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def ptx_of(kernel, constants, inputs, result, capability):
    from numba import cuda, types

    sequences = types.uint8[::1], types.int64[::1]
    rest = types.int64[::1], *sequences, result[::1], types.int64, result[:, ::1]
    card = SimpleNamespace(compute_capability=capability)  # device functions ask for one
    with patch("numba.cuda.dispatcher.get_current_device", lambda: card):
        signature = types.void(constants, *inputs, *rest)
        return cuda.compile_ptx(kernel.py_func, signature, cc=capability)[0]


@needs_numba_cuda
@pytest.mark.parametrize("capability", [(7, 5), (9, 0)])
def test_smith_waterman_compiles_with_its_strip_in_registers(capability):
    from numba import types

    from seqsvm.kernels.alignment.gpu import halves, strips
    from seqsvm.kernels.alignment.recurrences import Best

    native = capability >= halves.FIRST_NATIVE
    rule, inputs = types.NamedUniTuple(types.int32, 3, Best), [types.int32[:, ::1]] * 2
    ptx = ptx_of(strips.best_kernel(native), rule, inputs, types.int32, capability)
    assert ("add.s16x2" in ptx) == ("max.s16x2" in ptx) == native
    assert "ld.shared" in ptx
    assert ".local" not in ptx


@needs_numba_cuda
def test_sums_and_distances_compile_without_slow_arithmetic():
    from numba import types

    from seqsvm.kernels.alignment.gpu import strips, words
    from seqsvm.kernels.alignment.recurrences import Sum

    rule, letters = types.NamedUniTuple(types.float32, 4, Sum), types.int32[:, ::1]
    sums = ptx_of(
        strips.sum_kernel(), rule, [types.float32[:, ::1], letters], types.float32, (9, 0)
    )
    distances = ptx_of(words.distance_kernel, types.int64, [letters], types.int32, (9, 0))
    assert "fma.rn.f32" in sums
    assert not re.search(r"\.local|\.f64", sums + distances)


def test_the_cuda_backend_without_a_gpu_is_a_clear_error():
    if find_spec("numba_cuda") and has_gpu():
        pytest.skip("there is a GPU")
    with pytest.raises(seqsvm.SeqsvmError, match="NVIDIA GPU"), seqsvm.config(backend="cuda"):
        pass
