"""Dot products of sparse vectors, through a list for each feature of the columns that have it."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from seqsvm.core.jit import jit
from seqsvm.core.parallel import run
from seqsvm.kernels.base import Scorer
from seqsvm.kernels.vectors.tiles import (
    CURVE_WORK,
    Curve,
    Side,
    Vectors,
    VectorTiles,
    finish,
    parts_of,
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

    def rows(self, X: Vectors) -> Side:
        X = X if sparse.issparse(X) else sparse.csr_array(X)
        norms = np.empty(X.shape[0], self.dtype)
        _square_rows(X.indptr, X.data, norms)
        return Side(X, norms)

    def columns(self, rows: Side) -> Side:
        lists, n = rows.values.tocsc(), len(rows.norms)
        norms = np.zeros(n + -n % self.panel_width, self.dtype)
        norms[:n] = rows.norms
        members = lists.indices.astype(np.uint32)
        return Side((lists.indptr, members, lists.data.astype(self.dtype)), norms)

    def fill(self, rows: Side, columns: Side, out: np.ndarray, places: np.ndarray) -> None:
        parts = parts_of(len(places), len(places) * len(columns.norms) * self.pair_work)
        if len(parts) == 1:
            self._write(rows, *parts[0], columns, out, places)
        else:
            run(lambda part: self._write(rows, *part, columns, out, places[part[0] :]), parts)

    def scorer(self, support: Vectors, terms: Terms) -> Scorer:
        columns, places = self.columns(self.rows(support)), np.arange(_SCORED_AT_ONCE)

        def score(X: Vectors) -> np.ndarray:
            rows, n = self.rows(X), X.shape[0]
            tile = np.empty((min(n, _SCORED_AT_ONCE), len(columns.norms)), self.dtype)
            scores = np.empty((n, terms.n_machines))
            for start in range(0, n, _SCORED_AT_ONCE):
                stop = min(start + _SCORED_AT_ONCE, n)
                self._write(rows, start, stop, columns, tile, places)
                scores[start:stop] = terms.score(tile[: stop - start])
            return scores

        return score

    def _write(
        self, rows: Side, start: int, stop: int, columns: Side, out: np.ndarray, places: np.ndarray
    ) -> None:
        X = rows.values
        own = X.indptr[start : stop + 1], X.indices, X.data, rows.norms[start:stop]
        lists: tuple[np.ndarray, np.ndarray, np.ndarray] = columns.values
        _fill(*own, *lists, columns.norms, self.radial, self.curve, out, places)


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
    dots = np.empty(len(norms), out.dtype)
    for i in range(len(row_norms)):
        dots[:] = 0
        for k in range(offsets[i], offsets[i + 1]):
            value, feature = out.dtype.type(values[k]), features[k]
            for at in range(np.uint64(list_offsets[feature]), np.uint64(list_offsets[feature + 1])):
                dots[members[at]] += value * member_values[at]
        finish(dots, np.float64(row_norms[i]), norms, radial, curve, out[places[i]])
