"""What all kernel machines share: their kernels, and fitting on rows of a Gram matrix."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import Tags

from seqsvm.core.errors import SeqsvmError, unknown_name
from seqsvm.core.parallel import in_turn, run
from seqsvm.kernels.base import Kernel
from seqsvm.kernels.foreign import CallableKernel
from seqsvm.kernels.precomputed import check_gram, samples_of
from seqsvm.kernels.vectors.base import VectorKernel
from seqsvm.kernels.vectors.standard import RBF, Linear, Polynomial, Sigmoid
from seqsvm.machines.expansion import KernelExpansion
from seqsvm.machines.inputs import check_numbers, check_weights, note_features
from seqsvm.machines.tasks import Task, joint_offsets
from seqsvm.solver.computed import fit_rows_of
from seqsvm.solver.dual import Solution
from seqsvm.solver.rows import GramRows, StoredRows

if TYPE_CHECKING:
    from seqsvm.validation.runner import FoldRunner

KernelLike = Kernel | Callable[[Any, Any], Any] | str

_THREADED_FROM = 500  # samples; below that a machine is mostly Python, which threads slow down
_NAMED: dict[str, Callable[["KernelMachine"], Kernel | None]] = {
    "linear": lambda machine: Linear(),
    "poly": lambda machine: Polynomial(machine.degree, machine.gamma, machine.coef0),
    "rbf": lambda machine: RBF(machine.gamma),
    "sigmoid": lambda machine: Sigmoid(machine.gamma, machine.coef0),
    "precomputed": lambda machine: None,
}


@dataclass(eq=False, repr=False)
class KernelMachine(KernelExpansion, ABC):
    """One or more functions f(x) = sum_i dual_coef_i K(x_i, x) + intercept.

    A subclass says which machines there are (`make_tasks`) and how to `_solve` one.
    `KernelExpansion` describes the attributes that predict. Machines are dataclasses only for their
    constructors: a subclass lists the parameters that it adds.

    Parameters
    ----------
    kernel : kernel object, callable or str, default="rbf"
        A function takes two collections of samples and returns their matrix. The names are
        "linear", "poly", "rbf", "sigmoid" and "precomputed".
    degree, gamma, coef0
        The parameters of a kernel that is given by name.

    Attributes
    ----------
    objective_, gap_, margin_, n_iter_ : arrays of shape (n_machines,)
        The optimal value, the largest violation of optimality, 1 / |w|, and the solver's steps.
    """

    kernel: KernelLike = "rbf"
    _: KW_ONLY
    degree: int = 3
    gamma: float | str = "scale"
    coef0: float = 0.0

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from the samples `X`, or from their Gram matrix if the kernel is precomputed."""
        self.check_parameters()
        kernel = self.make_kernel()
        samples = samples_of(kernel, X)
        n = samples.shape[0]
        y, weights = self.check_targets(y, n), check_weights(sample_weight, n)
        tasks = self.make_tasks(y, weights)  # refuses the labels now, and not after a dear matrix
        if kernel is None:
            check_gram(samples)
            gram: GramRows = StoredRows(samples)
        else:
            gram = fit_rows_of(kernel, samples, self.gram_dtype(n))
        self._fit(gram, y, np.arange(n), tasks, None)
        note_features(self, samples if kernel is None else X)
        return self.bind(kernel, samples)

    def fit_rows(
        self,
        gram: np.ndarray | GramRows,
        y: np.ndarray,
        rows: np.ndarray,
        *,
        sample_weight: np.ndarray | None = None,
        start: "KernelMachine | None" = None,
    ) -> Self:
        """Learn from the samples `rows` of a shared Gram matrix, without checking the data.

        `y` and `sample_weight` cover all samples, and `support_` indexes the matrix. `start` is a
        machine fitted on the same samples, with other rows or parameters, to warm-start from.
        """
        self.check_parameters()
        rows = np.asarray(rows, np.intp)
        weights = np.ones(len(rows)) if sample_weight is None else sample_weight[rows].astype(float)
        if not isinstance(gram, GramRows):
            gram = StoredRows(gram, rows)
        elif not np.array_equal(rows, np.arange(gram.size)):
            gram = gram.subset(rows)
        tasks = self.make_tasks(y[rows], weights)
        starts = None
        if start is not None and len(start.dual_coef_) == len(tasks):
            starts = start.coefficients_of(rows)
        return self._fit(gram, y[rows], rows, tasks, starts)

    def make_kernel(self) -> Kernel | None:
        """Return a new, unfitted kernel as the parameters describe it, or None if precomputed."""
        if isinstance(self.kernel, str) and self.kernel in _NAMED:
            return _NAMED[self.kernel](self)
        if isinstance(self.kernel, Kernel):
            return clone(self.kernel)
        if isinstance(self.kernel, type):
            raise SeqsvmError(f"kernel is a class. Give an instance: {self.kernel.__name__}().")
        if callable(self.kernel):
            return CallableKernel(self.kernel)
        raise unknown_name("kernel", self.kernel, _NAMED)

    def gram_dtype(self, n: int) -> type:
        """Return the precision that a Gram matrix of `n` samples needs."""
        return np.float64

    def check_targets(self, y: Any, n: int) -> np.ndarray:
        """Return users' `y` as a vector, and refuse one that does not suit `n` samples."""
        if y is None:
            name = type(self).__name__
            raise SeqsvmError(f"{name} requires y to be passed, but the target y is None.")
        y = self._check_targets(y)
        if len(y) != n or not n:
            raise SeqsvmError(f"There are {n:,} samples but {len(y):,} values in y. Give one each.")
        return y

    def fold_runner(self, X: Any, y: np.ndarray, groups: np.ndarray | None) -> "FoldRunner":
        """Return what validates this machine on one Gram matrix that all folds share."""
        from seqsvm.machines.folds import MachineRunner

        return MachineRunner(self, X, groups)

    def check_parameters(self) -> None:
        """Refuse parameters that make no sense. The kernel checks its own."""

    def make_tasks(self, y: np.ndarray, weights: np.ndarray) -> list[Task]:
        """Return each machine's task, which leaves out the samples without weight."""
        places = weights.nonzero()[0]
        return [Task(places, y[places].astype(float), weights[places])]

    def leave_each_out(self, gram: GramRows, tasks: Sequence[Task]) -> list[np.ndarray] | None:
        """Return each machine's f(x_i) without sample i, if there is a way without refitting."""
        return None

    def is_close_call(self, scores: np.ndarray, doubt: float) -> bool:
        """Return whether moving each score by `doubt` could change a predicted label."""
        return False

    def _check_targets(self, y: Any) -> np.ndarray:
        """Return users' `y` as a vector."""
        return check_numbers(y)

    @abstractmethod
    def _solve(self, gram: GramRows, task: Task, start: np.ndarray | None) -> Solution:
        """Return one machine. `gram` and the coefficients `start` cover the task's samples."""

    def _solve_all(
        self, gram: GramRows, tasks: Sequence[Task], starts: np.ndarray | None
    ) -> Solution:
        """Return all machines. `gram` and each machine's row of `starts` cover all samples."""

        def train(machine: int) -> Solution:
            task = tasks[machine]
            own = gram if sizes[machine] == gram.size else gram.subset(task.places)
            return self._solve(own, task, None if starts is None else starts[machine, task.places])

        sizes, machines = [len(task.places) for task in tasks], range(len(tasks))
        if max(sizes) < _THREADED_FROM:
            return Solution.join(list(map(train, machines)))
        at_once = len(tasks) > 1 and gram.trains_at_once(sizes)
        return Solution.join((run if at_once else in_turn)(train, machines, label="Training"))

    def _fit(
        self,
        gram: GramRows,
        y: np.ndarray,
        rows: np.ndarray,
        tasks: Sequence[Task],
        starts: np.ndarray | None,
    ) -> Self:
        if len(tasks) > 1:
            gram = gram.for_machines([len(task.places) for task in tasks])
        self._keep(tasks, self._solve_all(gram, tasks, starts), y, rows)
        return self

    def _keep(
        self, tasks: Sequence[Task], found: Solution, y: np.ndarray, rows: np.ndarray
    ) -> None:
        """Set the fitted attributes, and forget the support vectors of an earlier fit."""
        for name in ("kernel_", "support_vectors_", "n_features_in_", "_derived"):
            self.__dict__.pop(name, None)
        used = (found.coefficients != 0).nonzero()[0]
        machines = joint_offsets(tasks)[1:].searchsorted(used, "right")
        places = np.concatenate([task.places for task in tasks])[used]
        support = self._arrange_support(np.bincount(places).nonzero()[0], y)
        columns = np.empty(len(rows), np.intp)
        columns[support] = np.arange(len(support))
        self.support_, self.dual_coef_ = rows[support], np.zeros((len(tasks), len(support)))
        self.dual_coef_[machines, columns[places]] = found.coefficients[used]
        self.intercept_, self.objective_, self.gap_ = found.intercept, found.objective, found.gap
        self.n_iter_ = found.steps.astype(int)
        norms = found.squared_norm.tolist()
        self.margin_ = np.array([n**-0.5 if n > 0 else np.nan if n else np.inf for n in norms])

    def _arrange_support(self, support: np.ndarray, y: np.ndarray) -> np.ndarray:
        self.n_support_ = np.array([len(support)])
        return support

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = isinstance(self.kernel, str) and self.kernel == "precomputed"
        takes_vectors = isinstance(self.kernel, VectorKernel) or not isinstance(self.kernel, Kernel)
        tags.input_tags.sparse = takes_vectors and not tags.input_tags.pairwise
        return tags
