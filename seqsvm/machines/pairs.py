"""From the machines of the pairs of classes (0, 1), (0, 2), ... to one merit for each class."""

from collections.abc import Callable

import numpy as np

from seqsvm.core.jit import inline, jit
from seqsvm.core.runs import offsets_of
from seqsvm.kernels.weighted_sums import Terms, read_only


class DecisionDag:
    """Lets the first class left meet the last, until one is left (Platt et al. 2000).

    Only the k - 1 machines on a sample's path are evaluated. A class's merit is the number of
    rounds that it survived, and a fraction for how clearly it won or lost the last.
    """

    def __init__(self, terms: Terms, intercepts: np.ndarray, n_classes: int) -> None:
        order = terms.machines.argsort(kind="stable")
        self._offsets = terms.machines[order].searchsorted(np.arange(terms.n_machines + 1))
        self._columns, self._k = terms.supports[order], n_classes
        self._machines = self._offsets, self._columns, terms.values[order], intercepts.copy()

    @classmethod
    def of_scores(cls, n_classes: int) -> "DecisionDag":
        """Return the DAG whose values are the machines' finished scores."""
        m = n_classes * (n_classes - 1) // 2
        return cls(Terms(np.arange(m), np.arange(m), np.ones(m), m, m), np.zeros(m), n_classes)

    def merits(self, values: np.ndarray) -> np.ndarray:
        """Return the merits from the kernel `values` against all support vectors."""
        merits, firsts = np.empty((len(values), self._k)), np.zeros(len(values), np.intp)
        _advance(*self._machines, read_only(values), 0, self._k - 1, firsts, merits)
        return merits

    def merits_on_demand(
        self, n: int, compute: Callable[[np.ndarray, np.ndarray], np.ndarray], n_support: np.ndarray
    ) -> np.ndarray:
        """Return the merits of `n` samples, with values from `compute(samples, support)`.

        When a class joins a path, its support vectors against the classes left are asked for, once.
        """
        k, ends = self._k, offsets_of(n_support)
        values = np.zeros((n, ends[-1]))

        def admit(rows: np.ndarray, joining: int, left: range) -> None:
            rivals = [_machine(min(joining, c), max(joining, c), k) for c in left if c != joining]
            used = [self._columns[self._offsets[m] : self._offsets[m + 1]] for m in rivals]
            columns = np.unique(np.concatenate(used))
            columns = columns[slice(*columns.searchsorted(ends[joining : joining + 2]))]
            values[np.ix_(rows, columns)] = compute(rows, columns)

        merits, firsts, rose = np.empty((n, k)), np.zeros(n, np.intp), np.zeros(n, bool)
        admit(np.arange(n), 0, range(k))
        for depth in range(k - 1):
            nodes = 2 * firsts + rose
            for node in np.unique(nodes).tolist():
                left = range(node // 2, node // 2 + k - depth)
                admit((nodes == node).nonzero()[0], left[0 if node % 2 else -1], left)
            _advance(*self._machines, read_only(values), depth, depth + 1, firsts, merits)
            rose = firsts > nodes // 2
        return merits


def votes(scores: np.ndarray, n_classes: int, *, with_confidence: bool) -> np.ndarray:
    """Return each class's votes, and if asked a fraction for its summed scores."""
    merits = np.zeros((len(scores), n_classes))
    _count(np.ascontiguousarray(scores), with_confidence, merits)
    return merits


@jit
def _machine(a: int, b: int, k: int) -> int:
    return a * (2 * k - a - 1) // 2 + b - a - 1


@inline
def _squash(confidence: float) -> float:
    """Map into (-1/3, 1/3), which orders ties and never outweighs a vote."""
    return confidence / (3 * (abs(confidence) + 1))


@jit
def _count(scores: np.ndarray, with_confidence: bool, merits: np.ndarray) -> None:
    n, k = merits.shape
    for i in range(n):
        confidences, machine = np.zeros(k), 0
        for a in range(k):
            wins = total = 0.0
            for b in range(a + 1, k):
                score = scores[i, machine]
                merits[i, b] += score > 0
                confidences[b] += score
                wins, total, machine = wins + (score <= 0), total - score, machine + 1
            merits[i, a] += wins + with_confidence * _squash(confidences[a] + total)


@jit
def _advance(
    offsets: np.ndarray,
    columns: np.ndarray,
    coefficients: np.ndarray,
    intercepts: np.ndarray,
    values: np.ndarray,
    start: int,
    stop: int,
    firsts: np.ndarray,
    merits: np.ndarray,
) -> None:
    """Play the rounds from `start` to `stop`. `firsts` holds each sample's first class left."""
    n, k = merits.shape
    for i in range(n):
        for depth in range(start, stop):
            a, b = firsts[i], firsts[i] + k - 1 - depth
            machine, score = _machine(a, b, k), 0.0
            for term in range(offsets[machine], offsets[machine + 1]):
                score += coefficients[term] * values[i, columns[term]]
            score += intercepts[machine]
            winner, loser = (b, a) if score > 0 else (a, b)
            margin = _squash(abs(score))
            merits[i, winner], merits[i, loser] = depth + 1 + margin, depth - margin
            firsts[i] += score > 0
