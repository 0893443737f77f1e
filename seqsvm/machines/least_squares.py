"""Least-squares machines, whose fit is one linear system (Suykens and Vandewalle 1999)."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from seqsvm.core.checks import check_number
from seqsvm.machines.base import KernelMachine
from seqsvm.machines.multiclass import ClassWeight, KernelClassifier
from seqsvm.machines.regression import KernelRegressor
from seqsvm.machines.ridge_system import RidgeSystem
from seqsvm.machines.tasks import Task
from seqsvm.solver.dual import Solution
from seqsvm.solver.rows import GramRows


class _LeastSquares(KernelMachine):
    """Solves H a + b = y with sum(a) = 0, where H = K + diag(1 / (C weight))."""

    C: float

    def check_parameters(self) -> None:
        super().check_parameters()
        check_number("C", self.C)

    def _solve_all(
        self, gram: GramRows, tasks: Sequence[Task], starts: np.ndarray | None
    ) -> Solution:
        if any(len(task.places) < gram.size for task in tasks):
            return super()._solve_all(gram, tasks, starts)
        return Solution.join(self._solve_together(gram, tasks))

    def _solve(self, gram: GramRows, task: Task, start: np.ndarray | None) -> Solution:
        return self._solve_together(gram, [task])[0]

    def _solve_together(self, gram: GramRows, tasks: Sequence[Task]) -> list[Solution]:
        """Return the machines of tasks that differ only in their targets, from one factoring."""
        ridge = 1 / (self.C * tasks[0].weights)
        _, coefficients, intercepts = _solve_bordered(RidgeSystem(gram, ridge), tasks)
        solutions = []
        for task, a, intercept in zip(tasks, coefficients, intercepts, strict=True):
            fit = a @ task.targets
            solutions.append(Solution(a, intercept, fit / 2, fit - ridge @ a**2, steps=1))
        return solutions

    def leave_each_out(self, gram: GramRows, tasks: Sequence[Task]) -> list[np.ndarray]:
        together = all(np.array_equal(task.places, tasks[0].places) for task in tasks)
        batches = [tasks] if together else [[task] for task in tasks]
        return [scores for batch in batches for scores in self._closed_form(gram, batch)]

    def _closed_form(self, gram: GramRows, tasks: Sequence[Task]) -> np.ndarray:
        """Return y_i - a_i / B_ii for each task, where a = B y (Cawley and Talbot 2004)."""
        system = RidgeSystem(gram.subset(tasks[0].places), 1 / (self.C * tasks[0].weights))
        sums, coefficients, _ = _solve_bordered(system, tasks)
        diagonal = system.inverse_diagonal() - sums**2 / sums.sum()
        return np.array([task.targets for task in tasks]) - coefficients / diagonal


def _solve_bordered(system: RidgeSystem, tasks: Sequence[Task]) -> tuple[np.ndarray, ...]:
    """Return H^-1 1, and the a and the b of each task."""
    sides = np.array([np.ones(len(tasks[0].places)), *(task.targets for task in tasks)])
    solved = system.solve(sides.T).T
    sums, intercepts = solved[0], solved[1:].sum(axis=1) / solved[0].sum()
    return sums, solved[1:] - np.outer(intercepts, sums), intercepts


@dataclass(eq=False, repr=False)
class LSSVC(_LeastSquares, KernelClassifier):
    """The least-squares classifier, which keeps every sample and has exact, cheap leave-one-out.

    It minimises 1/2 |w|^2 + C/2 sum_i weight_i (y_i - f(x_i))^2 for y = -1 and +1. `KernelMachine`
    and `KernelClassifier` describe the other parameters, and the attributes.

    Parameters
    ----------
    C : float, default=1.0
        The price of an error: 1 / C is added to the diagonal.
    """

    C: float = 1.0
    multiclass: str = "ovr"
    _: KW_ONLY
    class_weight: ClassWeight = None


@dataclass(eq=False, repr=False)
class LSSVR(_LeastSquares, KernelRegressor):
    """Kernel ridge regression with a free intercept, and exact, cheap leave-one-out.

    It minimises 1/2 |w|^2 + C/2 sum_i weight_i (y_i - f(x_i))^2. `KernelMachine` describes the
    other parameters, and the attributes.

    Parameters
    ----------
    C : float, default=1.0
        The price of an error: 1 / C is added to the diagonal.
    """

    C: float = 1.0
