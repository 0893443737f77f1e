"""What the CUDA kernels share: the CPU's recurrences as device code, and the launch."""

import threading
import warnings
from collections.abc import Callable
from functools import lru_cache
from types import FunctionType
from typing import Any

import numpy as np
from numba import cuda

from seqsvm.kernels.alignment import gpu
from seqsvm.kernels.alphabets import Encoded

_EDGE_BYTES = 2**29

_turn = threading.Lock()  # tiles share one edge buffer, and overlap only their work on the host


def on_device(function: Any, **operations: Any) -> Callable[..., Any]:
    """Compile a step of the CPU's code for the GPU, with other `operations` under its names."""
    names = {"__name__": __name__, **operations}
    return cuda.jit(FunctionType(function.__code__, names), device=True)


def padded_rows(X: Encoded, n_rows: int, multiple: int) -> np.ndarray:
    """Return each sequence in a row, padded to a `multiple` with the letter after the last."""
    width = max(1, -(-X.lengths.max() // multiple)) * multiple
    rows = np.full((n_rows, width), len(X.alphabet.letters), np.int32)
    rows[: len(X)][np.arange(width) < X.lengths[:, None]] = X.codes
    return rows


def launch(
    kernel: Any, constants: Any, inputs: list[np.ndarray], targets: Encoded, result: np.ndarray
) -> np.ndarray:
    """Fill `result`, by query and target. Each block takes every so many jobs, with its own edge.

    The edge between strips holds two values for each column and thread.
    """
    n_jobs = len(result) * -(-len(targets) // gpu.THREADS)
    block_size = 2 * gpu.THREADS * (int(targets.lengths.max()) + 1)
    codes = np.append(targets.codes, np.uint8(0))  # a device array cannot be empty
    with _turn, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Grid size")  # small tiles are expected
        edge = _edge(max(_EDGE_BYTES // result.itemsize, block_size), result.dtype)
        arrays = [cuda.to_device(array) for array in (*inputs, codes, targets.offsets)]
        out = cuda.device_array(result.shape, result.dtype)
        n_blocks = min(n_jobs, len(edge) // block_size)
        kernel[n_blocks, gpu.THREADS](constants, *arrays, edge, block_size, out)
        out.copy_to_host(result)
    return result


@lru_cache(maxsize=1)
def _edge(size: int, dtype: np.dtype) -> Any:
    return cuda.device_array(size, dtype)
