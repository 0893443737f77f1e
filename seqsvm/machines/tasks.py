"""What a machine learns from. Those of many small machines are joined, to be solved together."""

from collections.abc import Sequence
from itertools import accumulate, chain, combinations, pairwise
from typing import NamedTuple

import numpy as np

from seqsvm.core.runs import offsets_of
from seqsvm.solver.dual import Figure


class Task(NamedTuple):
    """Places among the training rows, with their targets and weights.

    With `offsets` it is several tasks, one after another.
    """

    places: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray | None = None

    @classmethod
    def join(cls, tasks: Sequence["Task"]) -> "Task":
        """Return the `tasks` as one."""
        places, targets, weights, _ = zip(*tasks, strict=True)
        arrays = np.concatenate(places), np.concatenate(targets), np.concatenate(weights)
        return cls(*arrays, joint_offsets(tasks))

    def sum(self, values: np.ndarray) -> Figure:
        """Return each task's sum of `values`, of which there is one for each place."""
        return values.sum() if self.offsets is None else np.add.reduceat(values, self.offsets[:-1])

    def repeat(self, figure: Figure) -> Figure:
        """Return each task's `figure` for all of its places."""
        return figure if self.offsets is None else figure.repeat(np.diff(self.offsets))


def joint_offsets(tasks: Sequence[Task]) -> np.ndarray:
    """Return where each of `tasks` starts when they are joined, and where the last ends."""
    return offsets_of(np.array([len(task.places) for task in tasks]))


def pair_tasks(members: Sequence[np.ndarray], weights: np.ndarray) -> list[Task]:
    """Return a task for each pair of the classes whose places are `members`."""
    sides = list(chain.from_iterable(combinations(members, 2)))
    places, sizes = np.concatenate(sides), list(map(len, sides))
    targets, weights = np.resize([-1.0, 1.0], len(sides)).repeat(sizes), weights[places]
    spans = pairwise([0, *accumulate(sizes)][::2])
    return [Task(places[a:b], targets[a:b], weights[a:b]) for a, b in spans]
