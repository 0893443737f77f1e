"""Filling a sample's missing values from its own other probes, or from the training samples."""

from typing import Self

import numpy as np
from sklearn.base import clone

from seqsvm.core.checks import check_integer
from seqsvm.core.errors import unknown_name
from seqsvm.core.jit import jit
from seqsvm.pipelines.microarray.neighbours import nearest_probes
from seqsvm.pipelines.microarray.transformer import ProbeTransformer
from seqsvm.selection.moments import moments

STRATEGIES = ("neighbors", "mean", "median")

_CANDIDATES = 3  # stored per neighbour used, since a sample may lack some of them too
_TOUCHING = 1e-12  # the distance at which an identical probe is weighted


class ProbeImputer(ProbeTransformer):
    """Fill missing values from neighbouring probes (Troyanskaya et al. 2001).

    Each probe's neighbours are found on the training samples, by Euclidean distance. A sample's
    missing value becomes the average of its own values at the nearest neighbours that it has,
    weighted by 1 / distance, so the rest of its batch plays no part.

    Parameters
    ----------
    n_neighbors : int, default=10
        How many neighbours to average.
    strategy : {"neighbors", "mean", "median"}, default="neighbors"
        The last two use the probe's own training values instead.

    Attributes
    ----------
    statistics_ : ndarray of shape (n_probes,)
        Each probe's training mean or median, which also serves when a sample has no neighbour.
        A probe that was never observed gets the mean of the others.
    neighbors_, distances_ : ndarray of shape (n_probes, n_candidates)
        Each probe's candidates, nearest first; -1 is none.
    """

    def __init__(self, n_neighbors: int = 10, strategy: str = "neighbors") -> None:
        self.n_neighbors = n_neighbors
        self.strategy = strategy

    def learn(self, values: np.ndarray, targets: np.ndarray | None = None) -> Self:
        """Do as `fit`. If only the probes `targets` will need filling, only they are searched."""
        check_integer("n_neighbors", self.n_neighbors)
        if self.strategy not in STRATEGIES:
            raise unknown_name("imputation strategy", self.strategy, STRATEGIES)
        count, mean, _ = moments(values)
        self.statistics_ = _medians(values, count) if self.strategy == "median" else mean
        if count.any():
            self.statistics_[count == 0] = self.statistics_[count > 0].mean()
        width = _CANDIDATES * self.n_neighbors if self.strategy == "neighbors" else 0
        self.neighbors_ = np.full((len(mean), width), -1, np.int32)
        self.distances_ = np.full((len(mean), width), np.inf, np.float32)
        self.find_neighbors(values, np.arange(len(mean)) if targets is None else targets)
        return self

    def find_neighbors(self, values: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Search the training `values` for the neighbours of `targets`, and return them all."""
        if self.neighbors_[targets].size:
            found = nearest_probes(values, targets, self.neighbors_.shape[1])
            self.neighbors_[targets], self.distances_[targets] = found
        return np.setdiff1d(self.neighbors_[targets], [-1])

    def restricted(self, probes: np.ndarray) -> Self:
        """Return the imputer for a table of only these `probes`."""
        place = np.full(len(self.statistics_) + 1, -1, np.int32)  # the last entry maps -1 to itself
        place[probes] = np.arange(len(probes))
        narrow = clone(self)
        narrow.statistics_, narrow.distances_ = self.statistics_[probes], self.distances_[probes]
        narrow.neighbors_ = place[self.neighbors_[probes]]
        return narrow

    def apply(self, values: np.ndarray) -> np.ndarray:
        if self.neighbors_.size:
            _fill_from_neighbors(values, self.neighbors_, self.distances_, self.n_neighbors)
        np.copyto(values, self.statistics_, where=np.isnan(values))
        return values


def _medians(values: np.ndarray, count: np.ndarray) -> np.ndarray:
    ordered = np.sort(np.ascontiguousarray(values.T))  # NaN sorts last
    middle = np.stack([(count - 1) // 2, count // 2], axis=1).astype(int)
    return np.nan_to_num(np.take_along_axis(ordered, middle, axis=1).mean(axis=1))


@jit
def _fill_from_neighbors(
    values: np.ndarray, neighbors: np.ndarray, distances: np.ndarray, n_neighbors: int
) -> None:
    for sample in values:
        measured = sample.copy()  # a filled value must not fill another
        for probe in range(len(sample)):
            if sample[probe] == sample[probe]:
                continue
            total, weights, used = 0.0, 0.0, 0
            for place in range(neighbors.shape[1]):
                neighbor = neighbors[probe, place]
                if neighbor >= 0 and measured[neighbor] == measured[neighbor]:
                    weight = 1 / (distances[probe, place] + _TOUCHING)
                    total += weight * measured[neighbor]
                    weights += weight
                    used += 1
                    if used == n_neighbors:
                        break
            sample[probe] = total / weights if used else np.nan
