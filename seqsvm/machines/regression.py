"""Support vector regression. `docs/formulations.md` derives each dual."""

import numpy as np
from sklearn.base import RegressorMixin

from seqsvm.core.checks import check_number
from seqsvm.core.errors import unknown_name
from seqsvm.machines.base import KernelLike, KernelMachine
from seqsvm.machines.quadratic import QuadraticMachine
from seqsvm.machines.tasks import Task
from seqsvm.solver.dual import Dual

LOSSES = ("epsilon_insensitive", "squared_epsilon_insensitive")


class KernelRegressor(RegressorMixin, KernelMachine):
    """A kernel machine for numbers, with one task whose targets are `y`."""


class SVR(KernelRegressor, QuadraticMachine):
    """Regression that ignores errors within epsilon (Vapnik 1995).

    It minimises 1/2 |w|^2 + C sum_i weight_i loss(y_i - f(x_i)). `KernelMachine` and
    `QuadraticMachine` describe the other parameters, and the attributes.

    Parameters
    ----------
    C : float, default=1.0
        The price of an error.
    epsilon : float, default=0.1
        The half-width of the tube in which errors are free.
    loss : {"epsilon_insensitive", "squared_epsilon_insensitive"}, default="epsilon_insensitive"
        max(0, |y - f| - epsilon), or its square.
    """

    def __init__(
        self,
        kernel: KernelLike = "rbf",
        C: float = 1.0,
        epsilon: float = 0.1,
        loss: str = "epsilon_insensitive",
        *,
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        max_iter: int = -1,
        cache_size: float = 200,
        shrinking: bool = True,
        verbose: bool = False,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.epsilon = epsilon
        self.loss = loss
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.max_iter = max_iter
        self.cache_size = cache_size
        self.shrinking = shrinking
        self.verbose = verbose

    def check_parameters(self) -> None:
        super().check_parameters()
        check_number("C", self.C, "(0, inf]")
        check_number("epsilon", self.epsilon, "[0, inf)")
        if self.loss not in LOSSES:
            raise unknown_name("loss", self.loss, LOSSES)

    def make_dual(self, task: Task) -> Dual:
        targets, costs = task.targets, self.C * task.weights
        if self.loss == "epsilon_insensitive" or np.inf == self.C:
            return Dual(targets, -costs, costs, float(self.epsilon))
        endless = np.full(len(targets), np.inf)
        return Dual(targets, -endless, endless, float(self.epsilon), ridge=0.5 / costs)


class NuSVR(KernelRegressor, QuadraticMachine):
    """Regression that finds its own epsilon (Schoelkopf et al. 2000).

    `KernelMachine` and `QuadraticMachine` describe the other parameters, and the attributes.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the samples lie outside the tube, and at least this share are
        support vectors.
    C : float, default=1.0
        The price of an error.
    """

    def __init__(
        self,
        kernel: KernelLike = "rbf",
        nu: float = 0.5,
        C: float = 1.0,
        *,
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        max_iter: int = -1,
        cache_size: float = 200,
        shrinking: bool = True,
        verbose: bool = False,
    ) -> None:
        self.kernel = kernel
        self.nu = nu
        self.C = C
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.max_iter = max_iter
        self.cache_size = cache_size
        self.shrinking = shrinking
        self.verbose = verbose

    def check_parameters(self) -> None:
        super().check_parameters()
        check_number("nu", self.nu, "(0, 1]")
        check_number("C", self.C)

    def make_dual(self, task: Task) -> Dual:
        n, costs = len(task.targets), self.C * task.weights
        return Dual(
            np.tile(task.targets, 2),
            lower=np.append(np.zeros(n), -costs),
            upper=np.append(costs, np.zeros(n)),
            total=self.nu * costs.sum() / 2,
            groups=np.arange(2 * n) >= n,
            samples=np.arange(2 * n) % n,
        )
