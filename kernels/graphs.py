"""Users' graphs, from a matrix or a list of edges, as named nodes and a Laplacian."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from seqsvm.core.errors import SeqsvmError, preview


@dataclass(frozen=True)
class Graph:
    """An undirected graph. Its Laplacian is the weighted degrees less the adjacency matrix."""

    names: pd.Index
    laplacian: sparse.csr_array

    @classmethod
    def of(cls, graph: Any, nodes: Any = None) -> Self:
        """Read what `Diffusion` takes as its `graph` and `nodes`."""
        read = _from_matrix if _is_matrix(graph) else _from_edges
        names, adjacency = read(graph, None if nodes is None else pd.Index(nodes))
        if names.has_duplicates:
            raise SeqsvmError(f"Two nodes are named {preview(names[names.duplicated()], 1)}.")
        if not (np.isfinite(adjacency.data) & (adjacency.data >= 0)).all():
            raise SeqsvmError("The weights of a graph's edges must be finite and not negative.")
        if abs(adjacency - adjacency.T).max() > 1e-10 * adjacency.max():
            raise SeqsvmError(
                "Diffusion needs an undirected graph, but the matrix is not symmetric. "
                "To ignore directions, add it to its transpose."
            )
        upper = sparse.triu(adjacency, 1)  # a loop moves nothing
        links = upper + upper.T
        return cls(names, sparse.csr_array(sparse.diags_array(links.sum(axis=1)) - links))

    def numbers(self, nodes: np.ndarray) -> np.ndarray:
        """Return the row of each of the `nodes` in the Laplacian."""
        numbers = self.names.get_indexer(nodes)
        if (numbers < 0).any():
            raise SeqsvmError(
                f"The graph has no node {preview(nodes[numbers < 0])}. Its nodes are "
                f"{preview(self.names)}. List a node that has no edges in nodes=."
            )
        return numbers


def _is_matrix(graph: Any) -> bool:
    if sparse.issparse(graph):
        return True
    if isinstance(graph, pd.DataFrame):
        return graph.index.equals(graph.columns) and _is_matrix(graph.to_numpy())
    try:
        values = np.asarray(graph, float)
    except (TypeError, ValueError):
        return False
    if values.ndim != 2 or values.shape[0] != values.shape[1]:
        return False
    # Two or three columns could also be a list of edges.
    return len(values) > 3 or (np.array_equal(values, values.T) and not values.trace())


def _from_matrix(matrix: Any, names: pd.Index | None) -> tuple[pd.Index, sparse.csr_array]:
    adjacency = sparse.csr_array(matrix if sparse.issparse(matrix) else np.array(matrix, float))
    n = adjacency.shape[0]
    if names is None:
        names = matrix.index if isinstance(matrix, pd.DataFrame) else pd.RangeIndex(n)
    if adjacency.shape != (len(names), len(names)) or not n:
        raise SeqsvmError(
            f"The graph's matrix has the shape {adjacency.shape}, but it needs a row and a column "
            f"for each of {len(names):,} nodes."
        )
    return names, adjacency.astype(float)


def _from_edges(edges: Any, extra: pd.Index | None) -> tuple[pd.Index, sparse.csr_array]:
    weights = _weight_of_each_edge(edges)
    ends = [node for edge in weights for node in edge]
    names = pd.Index(list(dict.fromkeys([*([] if extra is None else extra), *ends])))
    rows, columns = names.get_indexer(ends).reshape(-1, 2).T
    one_way = sparse.csr_array((list(weights.values()), (rows, columns)), (len(names),) * 2)
    return names, one_way + one_way.T


def _weight_of_each_edge(edges: Any) -> dict[tuple[Any, Any], float]:
    """Return each edge once, though it may be listed again or in both directions."""
    rows = edges.itertuples(index=False) if isinstance(edges, pd.DataFrame) else edges
    if isinstance(rows, str) or not np.iterable(rows):
        raise SeqsvmError(f"A graph is an adjacency matrix or a list of edges, not {edges!r:.60}.")
    weights: dict[tuple[Any, Any], float] = {}
    for number, edge in enumerate(rows, 1):
        try:
            u, v, given = edge if len(edge) == 3 else (*edge, 1)
            weight = float(given)
        except (TypeError, ValueError):
            raise SeqsvmError(
                f"Edge number {number} is {edge!r:.60}, not (node, node) or (node, node, weight)."
            ) from None
        first = weights.setdefault((v, u) if (v, u) in weights else (u, v), weight)
        if first is not weight and first != weight:
            raise SeqsvmError(f"The edge {u}-{v} has two weights, {first:g} and {weight:g}.")
    if not weights:
        raise SeqsvmError("The graph has no edges.")
    return weights
