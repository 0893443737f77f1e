"""Dot products of sparse vectors, through a list for each feature of the columns that have it."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from seqsvm.core.jit import jit
from seqsvm.kernels.base import Scorer
from seqsvm.kernels.vectors.tiles import (
    CURVE_WORK,
    Columns,
    Curve,
    Rows,
    Vectors,
    VectorTiles,
    finish,
    in_parts,
)
from seqsvm.kernels.weighted_sums import Terms

_MATCH_WORK = 24  # dense multiplications that take as long as one feature in common
_SCORED_AT_ONCE = 32  # samples


def sparse_pair_work(X: Vectors) -> float:
    """Return `VectorTiles.pair_work` for vectors like these, from the features that pairs share."""
    shares = np.bincount(X.indices) / X.shape[0]
    return 2 * CURVE_WORK + _MATCH_WORK * float(np.square(shares).sum())


@dataclass(frozen=True)
class SparseTiles(VectorTiles):
    """Tiles of sparse vectors. Each pair adds its features in order, so tiles are symmetric."""

    def rows(self, X: Vectors) -> Rows:
        X = X if sparse.issparse(X) else sparse.csr_array(X)
        norms = np.empty(X.shape[0], self.dtype)
        _square_rows(X.indptr, X.data, norms)
        return Rows(X, np.arange(len(norms)), norms)

    def columns(self, rows: Rows) -> Columns:
        X, members = rows.values, rows.members
        lists = (X if np.array_equal(members, np.arange(X.shape[0])) else X[members]).tocsc()
        listed = lists.indices.astype(np.int32, copy=False).view(np.uint32)
        values = lists.indptr, listed, lists.data.astype(self.dtype, copy=False)
        return Columns(values, self._padded(rows.norms))

    def fill(self, rows: Rows, columns: Columns, out: np.ndarray, places: np.ndarray) -> None:
        def write(start: int, stop: int) -> None:
            X, members, norms = rows.take(slice(start, stop))
            lists: tuple[np.ndarray, np.ndarray, np.ndarray] = columns.values
            given = X.indptr, X.indices, X.data, members, norms, *lists, columns.norms
            _fill(*given, self.radial, self.curve, out, places[start:stop])

        in_parts(write, len(places), len(places) * len(columns.norms) * self.pair_work)

    def scorer(self, support: Vectors, terms: Terms) -> Scorer:
        columns = self.columns(self.rows(support))

        def score(X: Vectors) -> np.ndarray:
            rows, scores = self.rows(X), np.empty((X.shape[0], terms.n_machines))
            for start in range(0, len(scores), _SCORED_AT_ONCE):
                batch = slice(start, start + _SCORED_AT_ONCE)
                tile = np.empty((len(scores[batch]), terms.n_support), self.dtype)
                self.fill(rows.take(batch), columns, tile, np.arange(len(tile)))
                scores[batch] = terms.score(tile)
            return scores

        return score


@jit
def _square_rows(offsets: np.ndarray, values: np.ndarray, norms: np.ndarray) -> None:
    for i in range(len(norms)):
        total = 0.0
        for value in values[offsets[i] : offsets[i + 1]]:
            total += value * value
        norms[i] = total


@jit
def _fill(
    offsets: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
    row_norms: np.ndarray,
    list_offsets: np.ndarray,
    members: np.ndarray,
    member_values: np.ndarray,
    norms: np.ndarray,
    radial: bool,
    curve: Curve,
    out: np.ndarray,
    places: np.ndarray,
) -> None:
    dots = np.empty(len(norms), norms.dtype)
    for i in range(len(row_norms)):
        dots[:] = 0
        for k in range(offsets[rows[i]], offsets[rows[i] + 1]):
            value, feature = norms.dtype.type(values[k]), features[k]
            for at in range(np.uint64(list_offsets[feature]), np.uint64(list_offsets[feature + 1])):
                dots[members[at]] += value * member_values[at]
        finish(dots, np.float64(row_norms[i]), norms, radial, curve, out[places[i]])
