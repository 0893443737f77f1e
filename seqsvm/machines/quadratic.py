"""The machines that the solver trains. Each gives only its dual."""

import warnings
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from seqsvm.core.checks import check_integer, check_number
from seqsvm.kernels.base import Kernel
from seqsvm.machines.base import KernelMachine
from seqsvm.machines.tasks import Task
from seqsvm.solver.computed import fits_in_memory
from seqsvm.solver.decomposition import is_one_block, solve
from seqsvm.solver.dual import Dual, Solution
from seqsvm.solver.leave_one_out import leave_one_out
from seqsvm.solver.rows import GramRows, StoredRows
from seqsvm.solver.side_by_side import SideBySide


@dataclass(eq=False, repr=False)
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

    _: KW_ONLY
    tol: float = 1e-3
    max_iter: int = -1
    cache_size: float = 200
    shrinking: bool = True
    verbose: bool = False

    @abstractmethod
    def make_dual(self, task: Task) -> Dual:
        """Return one machine's programme, or those of a joined `task` one after another."""

    def gram_dtype(self, n: int) -> type:
        # Rounding to float32 must stay far below tol, and large coefficients magnify it.
        loose = self.tol >= 1e-4 and getattr(self, "C", 1) <= 1000
        unknown_scale = callable(self.kernel) and not isinstance(self.kernel, Kernel)
        return np.float32 if loose and n > 512 and not unknown_scale else np.float64

    def check_parameters(self) -> None:
        super().check_parameters()
        check_number("tol", self.tol)
        check_integer("max_iter", self.max_iter, -1)

    def leave_each_out(self, gram: GramRows, tasks: Sequence[Task]) -> list[np.ndarray] | None:
        changes_with_n = self.make_dual(tasks[0]).total  # as in every formulation with nu
        largest = max(len(task.places) for task in tasks)
        if changes_with_n or not fits_in_memory(largest, np.float64, copies=2):
            return None
        tol = float(self.tol)
        return [leave_one_out(gram.subset(one.places), self.make_dual(one), tol) for one in tasks]

    def _solve_all(
        self, gram: GramRows, tasks: Sequence[Task], starts: np.ndarray | None
    ) -> Solution:
        largest = max(len(task.places) for task in tasks)
        small_pairs = len(tasks) > 1 and largest < gram.size and is_one_block(largest)
        at_hand = isinstance(gram, StoredRows) and not gram.mapped
        if not (small_pairs and at_hand and self.max_iter < 0):
            return super()._solve_all(gram, tasks, starts)
        task = Task.join(tasks)
        start = None if starts is None else starts[task.repeat(np.arange(len(tasks))), task.places]
        return self._solve(gram, task, start)

    def _solve(self, gram: GramRows, task: Task, start: np.ndarray | None) -> Solution:
        """Return one machine, or those of a joined `task`, for which `gram` covers all samples."""
        dual, tol = self.make_dual(task), float(self.tol)
        if start is not None and getattr(self, "C", np.inf) < np.inf and not len(dual.ridge):
            start = _seeded(start, self.C * task.weights)
        if task.offsets is None:
            found = solve(gram, dual, tol, int(self.max_iter), start)
            gap, steps = found.gap, found.steps
        else:
            assert isinstance(gram, StoredRows)
            programmes = SideBySide(dual, gram.rows[task.places], task.offsets, start)
            found = programmes.solve(gram.matrix, tol)
            gap, steps = found.gap.max(), int(found.steps[found.gap.argmax()])
        if gap >= tol:
            warnings.warn(
                f"{type(self).__name__} did not converge: after {steps:,} steps the optimality gap "
                f"is {gap:.3g}, above tol={tol:g}. Scale the features, lower C, or raise max_iter "
                "or tol.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return found


def _seeded(start: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Move the coefficients that sat at the bound of a smaller C to the new one."""
    shares = np.abs(start) / costs
    top = shares.max()
    bounded = shares >= top * (1 - 1e-12)
    return np.where(bounded, start / top, start) if top > 0 and bounded.sum() > 2 else start
