"""Kernel machines that penalise the sum of |coefficients|, which makes them sparse.

Mangasarian (2000); Smola, Schoelkopf and Raetsch (1999). The kernel only supplies basis functions,
so it need not be semi-definite.
"""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from seqsvm.core.checks import check_number
from seqsvm.machines.base import KernelMachine
from seqsvm.machines.multiclass import ClassWeight, KernelClassifier
from seqsvm.machines.regression import KernelRegressor
from seqsvm.machines.tasks import Task
from seqsvm.solver.dual import Solution
from seqsvm.solver.linear import solve_linear
from seqsvm.solver.rows import GramRows


class _LinearProgramming(KernelMachine):
    C: float
    tol: float

    def check_parameters(self) -> None:
        super().check_parameters()
        check_number("C", self.C)
        check_number("tol", self.tol)


@dataclass(eq=False, repr=False)
class LPSVC(_LinearProgramming, KernelClassifier):
    """The linear-programming classifier, which keeps few samples and suits indefinite kernels.

    It minimises sum_i |dual_coef_i| + C sum_i weight_i max(0, 1 - y_i f(x_i)). `KernelMachine` and
    `KernelClassifier` describe the other parameters, and the attributes.

    Parameters
    ----------
    C : float, default=1.0
        The price of a margin error.
    """

    C: float = 1.0
    multiclass: str = "ovr"
    _: KW_ONLY
    tol: float = 1e-6
    class_weight: ClassWeight = None

    def _solve(self, gram: GramRows, task: Task, start: np.ndarray | None) -> Solution:
        samples, gains = np.arange(gram.size), np.ones(gram.size)
        return solve_linear(gram, samples, task.targets, gains, self.C * task.weights, self.tol)


@dataclass(eq=False, repr=False)
class LPSVR(_LinearProgramming, KernelRegressor):
    """Linear-programming regression, which keeps few samples and suits indefinite kernels.

    It minimises sum_i |dual_coef_i| + C sum_i weight_i max(0, |y_i - f(x_i)| - epsilon).
    `KernelMachine` describes the other parameters, and the attributes.

    Parameters
    ----------
    C : float, default=1.0
        The price of an error.
    epsilon : float, default=0.1
        The half-width of the tube in which errors are free.
    """

    C: float = 1.0
    epsilon: float = 0.1
    _: KW_ONLY
    tol: float = 1e-6

    def check_parameters(self) -> None:
        super().check_parameters()
        check_number("epsilon", self.epsilon, "[0, inf)")

    def _solve(self, gram: GramRows, task: Task, start: np.ndarray | None) -> Solution:
        samples, signs = np.tile(np.arange(gram.size), 2), np.repeat([1.0, -1.0], gram.size)
        gains = signs * task.targets[samples] - self.epsilon
        return solve_linear(gram, samples, signs, gains, self.C * task.weights[samples], self.tol)
