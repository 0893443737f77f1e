"""The machines that the solver trains. Each gives only its dual."""

import warnings
from abc import abstractmethod

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from seqsvm.core.checks import check_integer, check_number
from seqsvm.kernels.base import Kernel
from seqsvm.machines.base import KernelMachine, Task
from seqsvm.solver.computed import fits_in_memory
from seqsvm.solver.decomposition import solve
from seqsvm.solver.dual import Dual, Solution
from seqsvm.solver.leave_one_out import leave_one_out
from seqsvm.solver.rows import GramRows


class QuadraticMachine(KernelMachine):
    """A kernel machine that is the optimum of a quadratic programme.

    Parameters
    ----------
    tol : float, default=1e-3
        The optimality gap at which the solver stops.
    max_iter : int, default=-1
        The most steps for each machine. -1 is a limit that only hopeless problems reach.
    cache_size, shrinking, verbose, random_state
        Have no effect, so that code written for scikit-learn runs as it is.
    """

    tol: float
    max_iter: int

    @abstractmethod
    def _dual(self, targets: np.ndarray, weights: np.ndarray) -> Dual:
        """Return one machine's programme."""

    def gram_dtype(self, n: int) -> type:
        # Rounding to float32 must stay far below tol, and large coefficients magnify it.
        loose = self.tol >= 1e-4 and getattr(self, "C", 1) <= 1000
        unknown_scale = callable(self.kernel) and not isinstance(self.kernel, Kernel)
        return np.float32 if loose and n > 512 and not unknown_scale else np.float64

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("tol", self.tol)
        check_integer("max_iter", self.max_iter, -1)

    def _solve(self, gram: GramRows, task: Task, start: np.ndarray | None) -> Solution:
        dual = self._dual(task.targets, task.weights)
        if start is not None and getattr(self, "C", np.inf) < np.inf and dual.ridge is None:
            start = _seeded(start, self.C * task.weights)
        solution = solve(gram, dual, float(self.tol), int(self.max_iter), start)
        if solution.gap >= self.tol:
            warnings.warn(
                f"{type(self).__name__} did not converge: after {solution.steps:,} steps the "
                f"optimality gap is {solution.gap:.3g}, above tol={self.tol:g}. Scale the "
                "features, lower C, or raise max_iter or tol.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return solution

    def _leave_one_out(self, gram: GramRows, task: Task) -> np.ndarray | None:
        dual = self._dual(task.targets, task.weights)
        changes_with_n = any(dual.totals)  # as in every formulation with nu
        if changes_with_n or not fits_in_memory(gram.size, np.float64, copies=2):
            return None
        return leave_one_out(gram, dual, float(self.tol))


def _seeded(start: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Move the coefficients that sat at the bound of a smaller C to the new one."""
    shares = np.abs(start) / costs
    top = shares.max()
    bounded = shares >= top * (1 - 1e-12)
    return np.where(bounded, start / top, start) if top > 0 and bounded.sum() > 2 else start
