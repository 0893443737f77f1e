"""Support vector regression. `docs/formulations.md` derives each dual."""

from dataclasses import dataclass

import numpy as np
from sklearn.base import RegressorMixin

from seqsvm.core.checks import check_number
from seqsvm.core.errors import unknown_name
from seqsvm.machines.base import KernelMachine
from seqsvm.machines.quadratic import QuadraticMachine
from seqsvm.machines.tasks import Task
from seqsvm.solver.dual import Dual

LOSSES = ("epsilon_insensitive", "squared_epsilon_insensitive")


class KernelRegressor(RegressorMixin, KernelMachine):
    """A kernel machine for numbers, with one task whose targets are `y`."""


@dataclass(eq=False, repr=False)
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

    C: float = 1.0
    epsilon: float = 0.1
    loss: str = "epsilon_insensitive"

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


@dataclass(eq=False, repr=False)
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

    nu: float = 0.5
    C: float = 1.0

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
