"""Support sequences folded into a weight for each word, so that their number no longer matters."""

from collections.abc import Callable
from functools import partial

import numpy as np

from seqsvm.core.config import memory_budget
from seqsvm.core.jit import jit
from seqsvm.core.parallel import run
from seqsvm.core.simd import VECTOR_BYTES, lanes, load, splat, store
from seqsvm.kernels.kmers.comparisons import Comparisons
from seqsvm.kernels.kmers.spectra import Spectra, reading_seconds
from seqsvm.kernels.kmers.weights import Weights
from seqsvm.kernels.kmers.words import (
    Vocabulary,
    Windows,
    batches,
    lists_every_word,
    vocabulary_of,
)
from seqsvm.kernels.tiles import Tiling

Table = tuple[Vocabulary, np.ndarray]  # with words x machines weights, then rows of zeros

_USUAL_WINDOWS = 10**6  # the amount of scoring that should repay a table
_PER_ENTRY = 2e-9  # rough seconds to write a weight once
_PADDING = VECTOR_BYTES // 8
_HASH_BYTES = 28  # for each residue, at most


def quickest_tiling(X: Windows, Y: Windows, weights: Weights) -> Tiling:
    """Return the way to compute the matrix that is estimated to take the least time."""
    tilings = [Spectra(X, Y, weights).tiling()]
    if len(weights.by_distance) > 1:
        tilings.append(Comparisons(X, Y, weights).tiling())
    return min(
        tilings,
        key=lambda tiling: float(tiling.sizes[0].sum()) * tiling.sizes[1].sum() / tiling.speed,
    )


def fold(
    support: Windows, coefficients: np.ndarray, weights: Weights
) -> Callable[[Windows], np.ndarray]:
    """Return X -> K(X, support) @ coefficients, by the quickest means that fits in memory.

    The choice ignores what is scored, so that no score depends on its batch.
    """
    n_machines = coefficients.shape[1]
    plans = {
        _subset_tables: _subset_costs(support, n_machines, weights),
        _window_table: _window_costs(support, n_machines, weights),
    }
    fitting = {make: seconds for make, (size, seconds) in plans.items() if size <= memory_budget()}
    untabled = np.inf
    if len(weights.by_distance) > 1:
        comparing = Comparisons(support, support, weights).tiling()
        untabled = _USUAL_WINDOWS * comparing.sizes[1].sum() / comparing.speed
    if min(fitting.values(), default=np.inf) >= untabled:
        return partial(_multiply, support, coefficients, weights)
    make = min(fitting, key=fitting.__getitem__)
    return partial(_sum_tables, make(support, coefficients, weights))


def _subset_costs(support: Windows, n_machines: int, weights: Weights) -> tuple[float, float]:
    """Estimate the bytes and the seconds of `_subset_tables` and of their usual use."""
    size = seconds = 0.0
    for n_positions, count in weights.n_subsets.items():
        listed = lists_every_word(support, n_positions)
        n_words = support.n_letters**n_positions if listed else support.n_residues
        size += count * n_words * (8 * n_machines + (0 if listed else _HASH_BYTES))
        reading = reading_seconds(support, n_positions, _USUAL_WINDOWS) * (1 + n_machines / 16)
        seconds += count * (reading + _PER_ENTRY * n_words * n_machines)
    return size, seconds


def _window_costs(support: Windows, n_machines: int, weights: Weights) -> tuple[float, float]:
    """Estimate the bytes and the seconds of `_window_table`, whose use costs next to nothing."""
    n_words = support.n_letters**weights.length
    if n_words >= 2**32 or len(weights.by_distance) == 1:
        return np.inf, np.inf
    passes = 2 * weights.length * (1 + support.n_letters / 20)
    return 3 * 8 * n_words * n_machines, passes * _PER_ENTRY * n_words * n_machines


def _subset_tables(support: Windows, coefficients: np.ndarray, weights: Weights) -> list[Table]:
    """Return a table for each spectrum in the kernel's sum."""

    def table(subset: tuple[tuple[int, ...], float]) -> Table:
        positions, weight = subset
        return _count(support, weight * coefficients, vocabulary_of(support, positions))

    return run(table, list(weights.subsets()))


def _window_table(support: Windows, coefficients: np.ndarray, weights: Weights) -> list[Table]:
    """Return one table of all possible windows, with each count spread over its neighbours.

    Spreading only scales each vector of a basis that is reached one position at a time, as in a
    Walsh-Hadamard transform.
    """
    n_letters, length = support.n_letters, weights.length
    vocabulary, table = _count(support, coefficients, Vocabulary(n_letters, range(length)))
    basis = np.linalg.qr(np.tri(n_letters)).Q  # orthonormal, and its first column is constant
    values, spare = table[: vocabulary.size].ravel(), np.empty(table[: vocabulary.size].size)
    orders = np.zeros(1, np.uint8)
    for _ in range(length):  # each step moves the first axis to the end
        np.matmul(values.reshape(n_letters, -1).T, basis, out=spare.reshape(-1, n_letters))
        values, spare = spare, values
        orders = np.add.outer(np.arange(n_letters) > 0, orders).ravel()
    eigenvalues = np.array([weights.eigenvalue(n_letters, t) for t in range(length + 1)], float)
    values.reshape(-1, vocabulary.size)[:] *= eigenvalues[orders]
    for _ in range(length):
        np.matmul(basis, values.reshape(-1, n_letters).T, out=spare.reshape(n_letters, -1))
        values, spare = spare, values
    return [(vocabulary, table)]


def _count(support: Windows, coefficients: np.ndarray, vocabulary: Vocabulary) -> Table:
    table = np.zeros((vocabulary.size + _PADDING, coefficients.shape[1]))
    _add_coefficients(vocabulary.numbers(support), support.offsets, coefficients, table)
    table[vocabulary.size] = 0
    return vocabulary, table


def _sum_tables(tables: list[Table], X: Windows) -> np.ndarray:
    n_machines = tables[0][1].shape[1]
    sums = np.zeros((len(X), n_machines + -n_machines % _PADDING))
    for vocabulary, table in tables:
        _add_weights(vocabulary.numbers(X), X.offsets, table, sums)
    return sums[:, :n_machines]


def _multiply(
    support: Windows, coefficients: np.ndarray, weights: Weights, X: Windows
) -> np.ndarray:
    height = max(1, min(2**23, memory_budget() // 32) // max(1, len(support)))
    tilings = (
        quickest_tiling(X[rows], support, weights) for rows in batches(X.offsets, np.inf, height)
    )
    return np.vstack([t.matrix(np.float64, symmetric=False) @ coefficients for t in tilings])


@jit
def _add_coefficients(
    words: np.ndarray, offsets: np.ndarray, coefficients: np.ndarray, table: np.ndarray
) -> None:
    for i in range(len(coefficients)):
        for word in words[offsets[i] : offsets[i + 1]]:
            for machine in range(table.shape[1]):
                table[word, machine] += coefficients[i, machine]


@jit
def _add_weights(
    words: np.ndarray, offsets: np.ndarray, table: np.ndarray, sums: np.ndarray
) -> None:
    n_machines = table.shape[1]
    for i in range(len(sums)):
        own = words[offsets[i] : offsets[i + 1]]
        if n_machines == 1:
            single = 0.0
            for word in own:
                single += table[word, 0]
            sums[i, 0] += single
            continue
        for machine in range(0, n_machines, lanes(table)):  # spare lanes fill the padding
            total = splat(table, 0)
            for word in own:
                total += load(table, word * n_machines + machine)
            place = i * sums.shape[1] + machine
            store(sums, place, load(sums, place) + total)
