"""Support sequences folded into a weight for each word, so that their number no longer matters.

Each class turns `support` windows and support x machines `coefficients` into the function
X -> K(X, support) @ coefficients, and estimates beforehand what that would cost.
"""

import numpy as np

from seqsvm.core.config import memory_budget
from seqsvm.core.jit import jit
from seqsvm.core.parallel import run
from seqsvm.core.runs import batches
from seqsvm.core.simd import VECTOR_BYTES, lanes, load, splat, store
from seqsvm.kernels.kmers.comparisons import Comparisons
from seqsvm.kernels.kmers.methods import quickest_tiling
from seqsvm.kernels.kmers.spectra import reading_seconds
from seqsvm.kernels.kmers.weights import Weights
from seqsvm.kernels.kmers.windows import Windows
from seqsvm.kernels.kmers.words import Vocabulary, lists_every_word, vocabulary_of

Table = tuple[Vocabulary, np.ndarray]  # with words x machines weights, then rows of zeros
Costs = tuple[float, float]  # bytes, and seconds to build and then score `n_windows`

_PER_ENTRY = 1e-9  # rough seconds to pass over a weight
_PADDING = VECTOR_BYTES // 8
_HASH_BYTES = 44  # for each residue, at most


class SubsetTables:
    """A table for each spectrum in the kernel's sum."""

    def __init__(self, support: Windows, coefficients: np.ndarray, weights: Weights) -> None:
        def table(subset: tuple[tuple[int, ...], float]) -> Table:
            positions, weight = subset
            return _fold(support, weight * coefficients, vocabulary_of(support, positions))

        self._tables = run(table, list(weights.subsets()))

    def __call__(self, X: Windows) -> np.ndarray:
        return _sum_tables(self._tables, X)

    @staticmethod
    def costs(support: Windows, n_machines: int, weights: Weights, n_windows: int) -> Costs:
        size = seconds = 0.0
        for n_positions, count in weights.n_subsets.items():
            listed = lists_every_word(support, n_positions)
            n_words = support.n_letters**n_positions if listed else support.n_residues
            size += count * n_words * (8 * n_machines + (0 if listed else _HASH_BYTES))
            reading = reading_seconds(support, n_positions, n_windows) * (1 + n_machines / 16)
            seconds += count * (reading + _PER_ENTRY * n_words * n_machines)
        return size, seconds


class WindowTable:
    """One table of all possible windows, which is dearer to build and quicker to use."""

    def __init__(self, support: Windows, coefficients: np.ndarray, weights: Weights) -> None:
        vocabulary = Vocabulary(support.n_letters, range(weights.length))
        self._table = _fold(support, coefficients, vocabulary)
        if weights.allows_mismatches:
            _spread(self._table[1][: vocabulary.size].ravel(), support.n_letters, weights)

    def __call__(self, X: Windows) -> np.ndarray:
        return _sum_tables([self._table], X)

    @staticmethod
    def costs(support: Windows, n_machines: int, weights: Weights, n_windows: int) -> Costs:
        n_words = support.n_letters**weights.length
        if n_words >= 2**32:
            return np.inf, np.inf
        passes = 1 + weights.allows_mismatches * weights.length * (2 + support.n_letters / 10)
        reading = 3 * (support.n_residues + n_windows) * (1 + n_machines / 16)
        seconds = _PER_ENTRY * (passes * n_words * n_machines + reading)
        return 8 * n_words * (2 * n_machines + 1), seconds


class NoTable:
    """Blocks of the Gram matrix, for when a table is too large or would not repay its building."""

    def __init__(self, support: Windows, coefficients: np.ndarray, weights: Weights) -> None:
        self._support, self._coefficients, self._weights = support, coefficients, weights

    def __call__(self, X: Windows) -> np.ndarray:
        height = max(1, min(2**22, memory_budget() // 32) // max(1, len(self._support)))
        return np.vstack([self._block(X[rows]) for rows in batches(X.offsets, np.inf, height)])

    def _block(self, X: Windows) -> np.ndarray:
        tiling = quickest_tiling(X, self._support, self._weights)
        return tiling.matrix(np.float64, symmetric=False) @ self._coefficients

    @staticmethod
    def costs(support: Windows, n_machines: int, weights: Weights, n_windows: int) -> Costs:
        if not weights.allows_mismatches:
            return 0, np.inf  # the matrix needs an index, which costs as much as the table
        tiling = Comparisons(support, support, weights).tiling()
        return 0, n_windows * float(tiling.sizes[1].sum()) / tiling.speed


def _fold(support: Windows, coefficients: np.ndarray, vocabulary: Vocabulary) -> Table:
    table = np.zeros((vocabulary.size + _PADDING, coefficients.shape[1]))
    _add_coefficients(vocabulary.numbers(support), support.offsets, coefficients, table)
    table[vocabulary.size] = 0
    return vocabulary, table


def _spread(values: np.ndarray, n_letters: int, weights: Weights) -> None:
    """Spread each window's `values` over all windows, by the weight of their distance, in place.

    That only scales each vector of a basis which is reached one position at a time, as in a
    Walsh-Hadamard transform.
    """
    basis = np.linalg.qr(np.tri(n_letters)).Q  # orthonormal, and its first column is constant
    spare, orders = np.empty_like(values), np.zeros(1, np.uint8)
    for _ in range(weights.length):  # each step moves the first axis to the end
        np.matmul(values.reshape(n_letters, -1).T, basis, out=spare.reshape(-1, n_letters))
        values, spare = spare, values
        orders = np.add.outer(np.arange(n_letters) > 0, orders).ravel()
    eigenvalues = [weights.eigenvalue(n_letters, order) for order in range(weights.length + 1)]
    values.reshape(-1, len(orders))[:] *= np.array(eigenvalues, float)[orders]
    for _ in range(weights.length):
        np.matmul(basis, values.reshape(-1, n_letters).T, out=spare.reshape(n_letters, -1))
        values, spare = spare, values


def _sum_tables(tables: list[Table], X: Windows) -> np.ndarray:
    n_machines = tables[0][1].shape[1]
    sums = np.zeros((len(X), n_machines + -n_machines % _PADDING))
    for vocabulary, table in tables:
        _add_weights(vocabulary.numbers(X), X.offsets, table, sums)
    return sums[:, :n_machines]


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
