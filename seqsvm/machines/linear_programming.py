"""Kernel machines that penalise the sum of |coefficients|, which makes them sparse.

Mangasarian (2000); Smola, Schoelkopf and Raetsch (1999). The kernel only supplies basis functions,
so it need not be semi-definite.
"""

from typing import Any

import numpy as np

from seqsvm.core.checks import check_number
from seqsvm.core.errors import SeqsvmError
from seqsvm.core.parallel import interruptible
from seqsvm.machines.base import KernelLike, KernelMachine
from seqsvm.machines.multiclass import ClassWeight, KernelClassifier
from seqsvm.machines.regression import KernelRegressor
from seqsvm.machines.tasks import Task
from seqsvm.solver.dual import Solution
from seqsvm.solver.rows import GramRows

_FEWEST_ADDED = 32  # constraints per round
_NEAR = 0.1  # to binding: such a constraint may well be violated in the next round


class _LinearProgramming(KernelMachine):
    C: float
    tol: float

    def check_parameters(self) -> None:
        super().check_parameters()
        check_number("C", self.C)
        check_number("tol", self.tol)

    def _solve_dual(
        self, gram: GramRows, task: Task, samples: np.ndarray, signs: np.ndarray, gains: np.ndarray
    ) -> Solution:
        """Maximise gains'v over 0 <= v <= C weight, with sum(u) = 0 and |K u| <= 1.

        Each variable v adds to its sample's u with its sign. The multipliers of the constraints are
        the coefficients and the intercept. Few constraints bind, so they are added as they are
        violated, and HiGHS never sees the whole matrix.
        """
        costs = self.C * task.weights[samples]
        # HiGHS's tolerances are absolute, so v is counted in a unit that brings K u near to 1.
        unit = min(costs.mean(), 1 / _magnitude(gram))
        basis, sides, rows = np.empty(0, np.intp), np.empty(0), np.empty((0, len(samples)))
        steps, ceiling = 0, np.inf
        while True:
            found = _maximise(gains, rows, signs, costs / unit)
            steps, used = steps + found.nit, found.x.nonzero()[0]
            pulls = _finite(gram.product(samples[used], unit * (signs * found.x)[used]))
            excess = np.abs(pulls) - 1
            excess[basis[sides * pulls[basis] > 0]] = -1  # HiGHS has met those to its own tolerance
            if excess.max() < self.tol:
                break
            if -found.fun < ceiling * (1 - 1e-6):  # dropping only after progress cannot cycle
                kept, ceiling = found.ineqlin.residual < _NEAR, -found.fun
                basis, sides, rows = basis[kept], sides[kept], rows[kept]
            worst = np.argsort(-excess)[: max(_FEWEST_ADDED, len(basis))]
            worst = worst[excess[worst] > -_NEAR]
            added = [gram.product(one, unit * np.sign(pulls[one])) for one in worst[:, None]]
            basis, sides = np.append(basis, worst), np.append(sides, np.sign(pulls[worst]))
            rows = np.vstack([rows, _finite(np.array(added))[:, samples] * signs])
        return Solution(
            coefficients=np.bincount(basis, -unit * sides * found.ineqlin.marginals, gram.size),
            intercept=-found.eqlin.marginals[0],
            objective=-unit * found.fun,
            gap=max(0, excess.max()),
            steps=max(1, steps),
        )


def _maximise(gains: np.ndarray, rows: np.ndarray, signs: np.ndarray, ceilings: np.ndarray) -> Any:
    """Maximise gains'v over 0 <= v <= ceilings, with signs'v = 0 and rows v <= 1."""
    from scipy.optimize import linprog

    bounds = np.column_stack([np.zeros(len(ceilings)), ceilings])
    programme = -gains, rows, np.ones(len(rows)), [signs], [0], bounds
    found = interruptible(linprog, *programme, options={"presolve": False})
    if not found.success:
        raise SeqsvmError(
            "The linear programme is too ill-conditioned to solve. Scale the features, or lower C. "
            f"HiGHS says: {found.message}"
        )
    return found


def _magnitude(gram: GramRows) -> float:
    """Return the size of the kernel's values, as a few samples show it."""
    some = np.arange(0, gram.size, 1 + gram.size // _FEWEST_ADDED)
    return float(np.abs(_finite(gram.block(some))).max()) or 1.0


def _finite(values: np.ndarray) -> np.ndarray:
    if not np.isfinite(values).all():
        raise SeqsvmError("The kernel's values overflow. Scale the features, or lower gamma.")
    return values


class LPSVC(_LinearProgramming, KernelClassifier):
    """The linear-programming classifier, which keeps few samples and suits indefinite kernels.

    It minimises sum_i |dual_coef_i| + C sum_i weight_i max(0, 1 - y_i f(x_i)). `KernelMachine` and
    `KernelClassifier` describe the other parameters, and the attributes.

    Parameters
    ----------
    C : float, default=1.0
        The price of a margin error.
    """

    def __init__(
        self,
        kernel: KernelLike = "rbf",
        C: float = 1.0,
        multiclass: str = "ovr",
        *,
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-6,
        class_weight: ClassWeight = None,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.multiclass = multiclass
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.class_weight = class_weight

    def _solve(self, gram: GramRows, task: Task, start: np.ndarray | None) -> Solution:
        return self._solve_dual(gram, task, np.arange(gram.size), task.targets, np.ones(gram.size))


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

    def __init__(
        self,
        kernel: KernelLike = "rbf",
        C: float = 1.0,
        epsilon: float = 0.1,
        *,
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-6,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.epsilon = epsilon
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol

    def check_parameters(self) -> None:
        super().check_parameters()
        check_number("epsilon", self.epsilon, "[0, inf)")

    def _solve(self, gram: GramRows, task: Task, start: np.ndarray | None) -> Solution:
        samples, signs = np.tile(np.arange(gram.size), 2), np.repeat([1.0, -1.0], gram.size)
        gains = signs * task.targets[samples] - self.epsilon
        return self._solve_dual(gram, task, samples, signs, gains)
