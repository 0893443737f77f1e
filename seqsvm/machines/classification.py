"""Support vector classifiers. `docs/formulations.md` derives each dual."""

import warnings
from dataclasses import KW_ONLY, dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from seqsvm.core.checks import check_number
from seqsvm.core.errors import SeqsvmError, unknown_name
from seqsvm.machines.multiclass import ClassWeight, KernelClassifier
from seqsvm.machines.quadratic import QuadraticMachine
from seqsvm.machines.tasks import Task
from seqsvm.solver.decomposition import UnboundedError
from seqsvm.solver.dual import Dual, Figure, Solution
from seqsvm.solver.rows import GramRows

LOSSES = ("hinge", "squared_hinge")


@dataclass(eq=False, repr=False)
class SVC(KernelClassifier, QuadraticMachine):
    """The support vector classifier (Cortes and Vapnik 1995).

    It minimises 1/2 |w|^2 + C sum_i weight_i loss(y_i f(x_i)). `KernelMachine`,
    `QuadraticMachine` and `KernelClassifier` describe the other parameters, and the attributes.

    Parameters
    ----------
    C : float, default=1.0
        The price of a margin error. `inf` is the hard margin, which allows none.
    loss : {"hinge", "squared_hinge"}, default="hinge"
        max(0, 1 - y f), or its square.

    Examples
    --------
    >>> SVC("linear", C=float("inf")).fit([[0.0], [4.0]], ["low", "high"]).margin_
    array([2.])
    """

    C: float = 1.0
    loss: str = "hinge"
    multiclass: str = "ovr"
    _: KW_ONLY
    class_weight: ClassWeight = None
    random_state: object = None

    def check_parameters(self) -> None:
        super().check_parameters()
        check_number("C", self.C, "(0, inf]")
        if self.loss not in LOSSES:
            raise unknown_name("loss", self.loss, LOSSES)

    def make_dual(self, task: Task) -> Dual:
        targets, costs = task.targets, self.C * task.weights
        if self.loss == "hinge" or np.inf == self.C:
            return Dual(targets, *_box(targets, costs))
        return Dual(targets, *_box(targets, np.inf), ridge=0.5 / costs)

    def _solve(self, gram: GramRows, task: Task, start: np.ndarray | None) -> Solution:
        # With the first class as the positive one, the steps are LIBSVM's. Small fits then agree
        # with scikit-learn far within tol, and on the same local optimum of an indefinite kernel.
        mirrored = Task(task.places, -task.targets, *task[2:])
        try:
            found = super()._solve(gram, mirrored, None if start is None else -start)
        except UnboundedError:
            if np.inf > self.C:
                raise
            raise SeqsvmError(
                "The classes are not separable with this kernel, so there is no hard margin "
                "(C=inf). Give a finite C."
            ) from None
        return Solution(-found.coefficients, -found.intercept, *found[2:])


@dataclass(eq=False, repr=False)
class NuSVC(KernelClassifier, QuadraticMachine):
    """The classifier with nu in place of C (Schoelkopf et al. 2000).

    `KernelMachine`, `QuadraticMachine` and `KernelClassifier` describe the other parameters, and
    the attributes.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of a machine's samples are margin errors, and at least this share are
        support vectors. It cannot exceed twice the share of the machine's smaller side.
    multiclass : {"ovo", "ovr", "dag"}, default="ovo"
        Against the rest, that limit would be 2 / n_classes at best.
    class_weight : dict or "balanced", default=None
        Multiplies the weights by which the shares are counted. Where that alone would make `nu`
        infeasible, the largest feasible one is used.
    """

    nu: float = 0.5
    multiclass: str = "ovo"
    _: KW_ONLY
    class_weight: ClassWeight = None
    random_state: object = None

    def check_parameters(self) -> None:
        super().check_parameters()
        check_number("nu", self.nu, "(0, 1]")

    def make_tasks(self, y: np.ndarray, weights: np.ndarray) -> list[Task]:
        tasks = super().make_tasks(y, weights)
        task = Task.join(tasks)
        unweighted = task._replace(weights=weights[task.places])
        largest = np.maximum(_largest_nu(task), _largest_nu(unweighted)).min()
        if self.nu > largest + 1e-12:
            advice = ' multiclass="ovo" allows more.' if self._scheme == "ovr" else ""
            raise SeqsvmError(
                f"nu={self.nu:g} is infeasible for classes of these sizes. "
                f"The feasible range is (0, {np.floor(largest * 1e6 + 1e-6) / 1e6:g}].{advice}"
            )
        return tasks

    def make_dual(self, task: Task) -> Dual:
        half = np.minimum(self.nu, _largest_nu(task)) * task.sum(task.weights) / 2
        box = _box(task.targets, task.weights)
        return Dual(np.zeros(len(task.targets)), *box, total=half, groups=task.targets < 0)

    def _solve(self, gram: GramRows, task: Task, start: np.ndarray | None) -> Solution:
        if start is not None and (sizes := task.sum(np.abs(start))).all():
            start = start * task.repeat(self.nu * task.sum(task.weights) / sizes)
        found = super()._solve(gram, task, start)
        rho = np.abs(found.half_spread)  # the margin in units of f, which is to be 1
        if not rho.all():
            raise SeqsvmError(f"With nu={self.nu:g} the classes have no margin. Give a larger nu.")
        if (rho < found.gap).any():
            warnings.warn(
                f"With nu={self.nu:g} the margin is below the optimality gap of "
                f"{np.max(found.gap):.3g}, so the machine is mostly noise. Give a larger nu, or a "
                "smaller tol.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return found._replace(
            coefficients=found.coefficients / task.repeat(rho),
            intercept=found.intercept / rho,
            squared_norm=found.squared_norm / rho**2,
        )


def _largest_nu(task: Task) -> Figure:
    later, earlier = (
        task.sum(task.weights * side) for side in (task.targets > 0, task.targets < 0)
    )
    return 2 * np.minimum(later, earlier) / (later + earlier)


def _box(signs: np.ndarray, costs: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    """Return the bounds of y alpha, for 0 <= alpha <= costs."""
    far = signs * costs
    return np.minimum(far, 0.0), np.maximum(far, 0.0)
