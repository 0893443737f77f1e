"""Levenshtein distances, with 64 positions of the query as a strip."""

from typing import Any

import numpy as np
from numba import cuda

from seqsvm.kernels.alignment.gpu import MOST_LETTERS
from seqsvm.kernels.alignment.gpu.device import launch, on_device, padded_rows
from seqsvm.kernels.alignment.levenshtein import advance
from seqsvm.kernels.alphabets import Encoded

_BITS = 64

_advance = on_device(advance)


def levenshtein(queries: Encoded, targets: Encoded) -> np.ndarray:
    """Return the int32 matrix of distances."""
    inputs = [padded_rows(queries, len(queries), _BITS), queries.lengths]
    distances = np.empty((len(queries), len(targets)), np.int32)
    return launch(distance_kernel, len(queries.alphabet.letters), inputs, targets, distances)


@cuda.jit
def distance_kernel(
    padding: int,
    queries: Any,
    lengths: Any,
    codes: Any,
    offsets: Any,
    edge: Any,
    block_size: int,
    distances: Any,
) -> None:
    matches = cuda.shared.array(MOST_LETTERS, np.int64)
    thread, threads = cuda.threadIdx.x, cuda.blockDim.x
    n_queries, n_targets = distances.shape
    n_jobs = n_queries * ((n_targets + threads - 1) // threads)
    for job in range(cuda.blockIdx.x, n_jobs, cuda.gridDim.x):
        query, target = job % n_queries, job // n_queries * threads + thread
        start, stop = offsets[min(target, n_targets)], offsets[min(target + 1, n_targets)]
        total = stop - start
        for top in range(0, lengths[query], _BITS):
            cuda.syncthreads()
            for letter in range(thread, padding + 1, threads):
                word = np.int64(0)
                for bit in range(_BITS):
                    word |= np.int64(queries[query, top + bit] == letter) << bit
                matches[letter] = word
            cuda.syncthreads()
            vp, vn, at = np.int64(-1), np.int64(0), cuda.blockIdx.x * block_size + thread
            for j in range(start, stop):
                carries = np.int64(edge[at] if top else 0)
                (vp, vn), (hn, not_hp) = _advance(
                    matches[codes[j]], (vp, vn), (carries & 1, carries >> 1)
                )
                edge[at] = (hn < 0) + 2 * (not_hp < 0)
                at += threads
            residues = ~matches[padding]
            total += np.int64(cuda.popc(np.uint64(vp & residues)))
            total -= np.int64(cuda.popc(np.uint64(vn & residues)))
        if target < n_targets:
            distances[query, target] = total
