"""Smith-Waterman scores and sums over alignments, under the same rules as the CPU's `walk`."""

from functools import cache
from typing import Any

import numpy as np
from numba import cuda

from seqsvm.kernels.alignment.gpu import MOST_LETTERS, halves
from seqsvm.kernels.alignment.gpu.device import launch, on_device, padded_rows
from seqsvm.kernels.alignment.recurrences import Best, Sum
from seqsvm.kernels.alphabets import Encoded

_ROWS = 32  # in a strip
_PORTABLE_ROWS = 16  # the compiler would not unroll more of that longer code into registers


def walk(rule: Any, table: np.ndarray, queries: Encoded, targets: Encoded) -> np.ndarray:
    """Return the totals of all pairs, in int16 or float32."""
    table = np.ascontiguousarray(table[:, : len(table)])
    return (_best_scores if isinstance(rule, Best) else _sums)(rule, table, queries, targets)


def _sums(rule: Sum, table: np.ndarray, queries: Encoded, targets: Encoded) -> np.ndarray:
    inputs = [table, padded_rows(queries, len(queries), _ROWS), queries.lengths]
    totals = np.empty((len(queries), len(targets)), np.float32)
    return launch(sum_kernel(), rule, inputs, targets, totals)


def _best_scores(rule: Best, table: np.ndarray, queries: Encoded, targets: Encoded) -> np.ndarray:
    """Two queries share each register, as one query whose letters are pairs of letters."""
    rows = padded_rows(queries, len(queries) + len(queries) % 2, _ROWS)
    used, letters = np.unique(rows[::2] * len(table) + rows[1::2], return_inverse=True)
    inputs = [
        halves.packed(table[used // len(table)], table[used % len(table)]),
        letters.astype(np.int32).reshape(-1, rows.shape[1]),
        np.maximum.reduceat(queries.lengths, np.arange(0, len(queries), 2)),
    ]
    costs = Best(*(halves.packed(cost, cost) for cost in (0, rule.gap_open, rule.gap_extend)))
    native = cuda.current_context().device.compute_capability >= halves.FIRST_NATIVE
    words = np.empty((len(rows) // 2, len(targets)), np.int32)
    launch(best_kernel(native), costs, inputs, targets, words)
    scores = np.stack([words & 0xFFFF, words >> 16], axis=1).reshape(len(rows), -1)[: len(queries)]
    may_have_wrapped = scores > ~rule.zero - table.max()
    return np.where(may_have_wrapped, ~rule.zero, scores + rule.zero).astype(np.int16)


@cache
def best_kernel(native: bool) -> Any:
    """Return the kernel for `Best`, with Hopper's 16-bit instructions if `native`."""
    return _kernel(
        Best, np.int32, _ROWS if native else _PORTABLE_ROWS, halves.saturating_operations(native)
    )


@cache
def sum_kernel() -> Any:
    """Return the kernel for `Sum`."""
    return _kernel(Sum, np.float32, _ROWS, {"multiply_add": on_device(lambda a, b, c: a * b + c)})


def _kernel(rules: Any, dtype: type, n_rows: int, operations: dict[str, Any]) -> Any:
    steps = rules.match, rules.cell, rules.add
    match, cell, add = (on_device(step, **operations) for step in steps)
    stride = n_rows + 1  # is odd, so each letter's scores start in another bank of shared memory

    @cuda.jit
    def align(
        rule: Any,
        table: Any,
        queries: Any,
        lengths: Any,
        codes: Any,
        offsets: Any,
        edge: Any,
        block_size: int,
        totals: Any,
    ) -> None:
        profile = cuda.shared.array((MOST_LETTERS, stride), dtype)
        left, across = cuda.local.array(n_rows, dtype), cuda.local.array(n_rows, dtype)
        thread, threads, zero = cuda.threadIdx.x, cuda.blockDim.x, rule.zero
        (n_queries, n_targets), n_letters = totals.shape, table.shape[1]
        n_jobs = n_queries * ((n_targets + threads - 1) // threads)
        for job in range(cuda.blockIdx.x, n_jobs, cuda.gridDim.x):
            query, target = job % n_queries, job // n_queries * threads + thread
            start, stop = offsets[min(target, n_targets)], offsets[min(target + 1, n_targets)]
            total = zero
            for top in range(0, lengths[query], n_rows):
                cuda.syncthreads()
                for k in range(thread, n_letters * n_rows, threads):
                    letter, row = k // n_rows, k % n_rows
                    profile[letter, row] = table[queries[query, top + row], letter]
                cuda.syncthreads()
                for row in range(n_rows):
                    left[row] = across[row] = zero
                corner, at = zero, cuda.blockIdx.x * block_size + thread
                for j in range(start, stop):
                    scores = profile[codes[j]]
                    diagonal, down = corner, edge[at + threads] if top else zero
                    corner = edge[at] if top else zero
                    for row in range(n_rows):
                        found, diagonal = match(rule, diagonal, scores[row]), left[row]
                        left[row], across[row], down, _ = cell(rule, found, across[row], down)
                        total = add(rule, total, found)
                    edge[at], edge[at + threads] = left[n_rows - 1], down
                    at += 2 * threads
            if target < n_targets:
                totals[query, target] = total

    return align
