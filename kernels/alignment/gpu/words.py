"""Levenshtein distances by Myers' bit vectors, with 64 positions of the query as a strip."""

from typing import Any

import numpy as np
from numba import cuda

from seqsvm.kernels.alignment.gpu import MOST_LETTERS
from seqsvm.kernels.alignment.gpu.device import launch, padded_rows
from seqsvm.kernels.alphabets import Encoded

_BITS = 64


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
                equal = matches[codes[j]]
                hn_shifted = ((equal & vp) + vp + (carries & 1)) ^ (vp & ~equal)
                d0 = hn_shifted | equal | vn
                not_hp = (d0 | vp) & ~vn
                not_hp_shifted = not_hp + not_hp + (carries >> 1)
                edge[at] = (d0 & vp < 0) + 2 * (not_hp < 0)
                vp, vn = hn_shifted | (not_hp_shifted & ~d0), d0 & ~not_hp_shifted
                at += threads
            residues = ~matches[padding]
            total += np.int64(cuda.popc(np.uint64(vp & residues)))
            total -= np.int64(cuda.popc(np.uint64(vn & residues)))
        if target < n_targets:
            distances[query, target] = total
