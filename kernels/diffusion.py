"""The diffusion kernel."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse
from scipy.special import ive

from seqsvm.core.checks import check_number
from seqsvm.core.config import memory_budget
from seqsvm.core.errors import SeqsvmError
from seqsvm.core.jit import jit
from seqsvm.core.parallel import run
from seqsvm.core.simd import aligned_empty, doubled, lane_count, load_as, multiply_add, store
from seqsvm.kernels.base import Kernel
from seqsvm.kernels.graphs import Graph
from seqsvm.kernels.tiles import LABEL, mirror

Columns = Callable[[np.ndarray], np.ndarray]

_WIDTH = 2 * lane_count(np.float64)  # columns computed at once
_LONGEST_SERIES = 30_000
_DENSE_COPIES = 5  # of the Laplacian, while its eigenvectors are found


class Diffusion(Kernel):
    """The kernel exp(-beta x Laplacian) between the nodes of a graph (Kondor and Lafferty, 2002).

    The samples are nodes, given by name. On a sparse graph only the columns asked for are
    computed, so the graph may be far larger than a dense matrix of it could be.

    Parameters
    ----------
    graph : matrix or list of edges
        A symmetric adjacency matrix (SciPy, NumPy, or a DataFrame with the names on both axes),
        or rows of `(node, node)` or `(node, node, weight)`. An edge listed twice counts once. A
        square table of two or three rows is a matrix only if symmetric with a zero diagonal.
    beta : float, default=1.0
        How far similarity spreads. At 0 the matrix is the identity.
    nodes : list of str or int, optional
        The names of a matrix's rows, by default 0, 1, 2, ... With edges, any further nodes.

    Attributes
    ----------
    n_nodes_ : int
        The number of nodes in the graph.

    Examples
    --------
    >>> Diffusion([("a", "b"), ("b", "c")], beta=0.5)(["a"], ["a", "b", "c"]).round(3)
    array([[0.674, 0.259, 0.067]])
    """

    _cache: tuple[Graph, Columns] | None = None

    def __init__(self, graph: Any, beta: float = 1.0, *, nodes: Any = None) -> None:
        self.graph = graph
        self.beta = beta
        self.nodes = nodes

    def prepare(self, X: Any) -> np.ndarray:
        names = np.array(X if hasattr(X, "shape") or not np.iterable(X) else list(X), object)
        if isinstance(X, str) or names.ndim == 0 or names.shape[1:] not in [(), (1,)]:
            raise SeqsvmError("The diffusion kernel takes a list, or one column, of nodes.")
        plain = np.array(names.ravel().tolist())
        return plain if np.array_equal(plain.astype(object), names.ravel()) else names.ravel()

    def fit(self, X: Any, y: Any = None) -> Self:
        check_number("beta", self.beta, "[0, inf)")
        self._cache = None
        graph, _ = self._compiled()
        graph.numbers(self.prepare(X))
        self.n_nodes_ = len(graph.names)
        return self

    def gram(
        self, X: np.ndarray, Y: np.ndarray | None = None, dtype: DTypeLike = np.float64
    ) -> np.ndarray:
        graph, _ = self._compiled()
        x, y = graph.numbers(X), graph.numbers(X if Y is None else Y)
        out = np.empty((len(x), len(y)), dtype)
        few, many, rows = (x, y, out) if len(x) <= len(y) else (y, x, out.T)
        self._fill(rows, few, lambda columns, _: columns[many].T)
        if Y is None:
            mirror(out)  # the halves differ by rounding
        return out

    def diagonal(self, X: np.ndarray) -> np.ndarray:
        own = np.empty(len(X))
        self._fill(own, self._compiled()[0].numbers(X), lambda kept, nodes: kept[nodes].diagonal())
        return own

    def _fill(self, out: np.ndarray, nodes: np.ndarray, keep: Callable[..., np.ndarray]) -> None:
        """Write to each row of `out` what we `keep` of that node's column."""
        _, columns = self._compiled()

        def fill(start: int) -> None:
            batch = nodes[start : start + _WIDTH]
            out[start : start + _WIDTH] = keep(columns(batch), batch)

        run(fill, range(0, len(nodes), _WIDTH), label=LABEL)

    def _compiled(self) -> tuple[Graph, Columns]:
        if self._cache is None:
            graph = Graph.of(self.graph, self.nodes)
            self._cache = graph, _exponential(float(self.beta) * graph.laplacian)
        return self._cache


def _exponential(matrix: sparse.csr_array) -> Columns:
    """Return a function for columns of exp(-M), where M is a Laplacian.

    With h the largest degree, T = I - M / h has its eigenvalues in [-1, 1], and there
    exp(-M) = e^-h (I_0(h) + 2 sum_n I_n(h) T_n(T)), in Bessel functions and Chebyshev polynomials.
    """
    n, h = matrix.shape[0], max(matrix.diagonal().max(), 1e-100)
    n_terms = 15 + 9 * h**0.5  # the rest sum to less than 1e-16
    too_long, dense_bytes = n_terms > _LONGEST_SERIES, _DENSE_COPIES * 8 * n**2
    if dense_bytes <= memory_budget() and (too_long or n_terms * matrix.nnz > 4 * n**2):
        rates, modes = np.linalg.eigh(matrix.toarray())
        rates[rates < 1e-14 * h] = 0  # a component's constant mode never fades
        modes *= np.exp(-rates / 2)
        return partial(np.take, modes @ modes.T, axis=1)
    if too_long:
        raise SeqsvmError(
            f"With so large a beta, diffusion on {n:,} nodes needs {dense_bytes / 1e9:.3g} GB. "
            "Lower beta or the weights of the edges, or raise the memory budget."
        )
    series = 2 * ive(np.arange(int(n_terms)), h)
    series[0] /= 2
    return partial(_series_columns, sparse.csr_array(sparse.eye_array(n) - matrix / h), series)


def _series_columns(T: sparse.csr_array, series: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    work = aligned_empty(3 * T.shape[0] * _WIDTH, float).reshape(3, -1, _WIDTH)
    work[:] = 0
    work[0, nodes, np.arange(len(nodes))] = 1
    _sum_series(T.indptr, T.indices, T.data, series, *work)
    return work[2, :, : len(nodes)]


@jit
def _sum_series(
    starts: np.ndarray,
    neighbours: np.ndarray,
    weights: np.ndarray,
    series: np.ndarray,
    current: np.ndarray,
    previous: np.ndarray,
    total: np.ndarray,
) -> None:
    """Add up `series[n]` T_n(T) v, where T_1 = T and T_(n+1) = 2 T T_n - T_(n-1)."""
    zero = doubled(total)
    for n in range(len(series)):
        for node in range(len(total)):
            place, product = node * _WIDTH, zero
            for edge in range(np.uint64(starts[node]), np.uint64(starts[node + 1])):
                other = load_as(zero, current, neighbours[edge] * _WIDTH)
                product = multiply_add(other, weights[edge], product)
            store(previous, place, product * (2 if n else 1) - load_as(zero, previous, place))
            term = load_as(zero, current, place) * series[n]
            store(total, place, load_as(zero, total, place) + term)
        current, previous = previous, current
