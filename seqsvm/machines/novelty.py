"""Novelty detection. `docs/formulations.md` derives the dual."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import OutlierMixin

from seqsvm.core.checks import check_number
from seqsvm.core.errors import SeqsvmError
from seqsvm.machines.quadratic import QuadraticMachine
from seqsvm.machines.tasks import Task
from seqsvm.solver.dual import Dual, Solution
from seqsvm.solver.rows import GramRows

_LENIENCY = 1e-10  # so that rounding does not put a sample on the boundary outside


@dataclass(eq=False, repr=False)
class OneClassSVM(OutlierMixin, QuadraticMachine):
    """A region that holds most of the training samples (Schoelkopf et al. 2001).

    `predict` gives +1 inside it and -1 outside. `KernelMachine` and `QuadraticMachine` describe the
    other parameters, and the attributes.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the training samples lie outside, and at least this share are
        support vectors.
    """

    nu: float = 0.5

    def decision_function(self, X: Any) -> np.ndarray:
        """Return f(x), which is positive inside the region."""
        return self._apply(self.decide_scores, X)

    def score_samples(self, X: Any) -> np.ndarray:
        """Return the decision function without its intercept."""
        return self.decision_function(X) + self.offset_

    @property
    def offset_(self) -> np.ndarray:
        """The value of `score_samples` on the region's boundary."""
        return -self.intercept_

    def check_targets(self, y: Any, n: int) -> np.ndarray:
        if not n:
            raise SeqsvmError("There are no samples to learn from.")
        return np.zeros(n)

    def check_parameters(self) -> None:
        super().check_parameters()
        check_number("nu", self.nu, "(0, 1]")

    def make_dual(self, task: Task) -> Dual:
        zeros = np.zeros(len(task.weights))
        return Dual(zeros, zeros, task.weights, total=self.nu * task.weights.sum())

    def _solve(self, gram: GramRows, task: Task, start: np.ndarray | None) -> Solution:
        found = super()._solve(gram, task, start)
        return found._replace(intercept=found.intercept + _LENIENCY * abs(found.intercept))

    def predict_scores(self, scores: np.ndarray) -> np.ndarray:
        return np.where(scores[:, 0] > 0, 1, -1)

    def is_close_call(self, scores: np.ndarray, doubt: float) -> bool:
        return bool(np.abs(scores).min() < doubt)
