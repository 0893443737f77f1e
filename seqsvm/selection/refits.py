"""One machine, trained again and again on the same samples while its Gram matrix changes."""

from copy import copy
from typing import Any

import numpy as np

from seqsvm.machines.base import KernelMachine
from seqsvm.machines.classification import SVC
from seqsvm.machines.regression import SVR
from seqsvm.machines.tasks import Task, joint_offsets
from seqsvm.solver.decomposition import is_one_block
from seqsvm.solver.side_by_side import SideBySide


class Refits:
    """Trains `machine` on the samples `rows` of one matrix after another, each from the last.

    `y` and `sample_weight` cover all samples.

    Attributes
    ----------
    coefficients : ndarray of shape (n_machines, n_samples)
        The dual coefficients, which are zero outside `rows`.
    intercepts : ndarray of shape (n_machines,)
    """

    def __init__(
        self, machine: KernelMachine, y: np.ndarray, rows: np.ndarray, sample_weight: Any = None
    ) -> None:
        self.machine, self._y, self._rows, self._weights = copy(machine), y, rows, sample_weight
        self._start: KernelMachine | None = None
        self.machine.check_parameters()
        self._programmes = self._small_programmes()

    def fit(self, matrix: np.ndarray, tol: float) -> None:
        """Train on `matrix`, to the machine's own tolerance or to `tol` if that is tighter."""
        tol = min(tol, getattr(self.machine, "tol", tol))
        if self._programmes is not None:
            found = self._programmes.solve(matrix, tol)
            if max(found.gap.tolist()) < tol:  # or else the machine says that it has not converged
                self.coefficients = np.zeros((len(found.intercept), len(matrix)))
                self.coefficients[self._cells], self.intercepts = found[:2]
                return
            self._programmes = None
        if hasattr(self.machine, "tol"):
            self.machine.tol = tol
        machine = self.machine = copy(self.machine)
        machine.fit_rows(
            matrix, self._y, self._rows, sample_weight=self._weights, start=self._start
        )
        self.coefficients = machine.coefficients_of(np.arange(len(matrix)))
        self.intercepts, self._start = machine.intercept_, machine

    def scores(self, matrix: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return each machine's f for other samples of the last `matrix`."""
        return matrix.take(rows, axis=0).dot(self.coefficients.T) + self.intercepts

    def _small_programmes(self) -> SideBySide | None:
        """Set up the programmes once, if they are small and their optima are the machines."""
        machine, rows = self.machine, self._rows
        plain = isinstance(machine, SVC | SVR) and machine.max_iter < 0 and np.inf > machine.C
        if not (plain and is_one_block(len(rows))):
            return None
        weights = np.ones(len(rows)) if self._weights is None else self._weights[rows]
        tasks = machine.make_tasks(self._y[rows], weights)
        task = Task.join(tasks)
        self._cells = task.repeat(np.arange(len(tasks))), rows[task.places]
        return SideBySide(machine.make_dual(task), rows[task.places], joint_offsets(tasks))
