"""What all kernel machines share: kernels, fitting on rows of a Gram matrix, and scoring."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags
from sklearn.utils.extmath import safe_sparse_dot
from sklearn.utils.validation import check_is_fitted, validate_data

from seqsvm.core.errors import SeqsvmError, unknown_name
from seqsvm.core.parallel import run
from seqsvm.kernels.base import Kernel, Samples, Scorer
from seqsvm.kernels.foreign import CallableKernel, as_matrix, check_finite, check_gram
from seqsvm.kernels.vector import RBF, Linear, Polynomial, Sigmoid, VectorKernel
from seqsvm.machines.inputs import check_numbers, check_weights
from seqsvm.solver.computed import fit_rows_of
from seqsvm.solver.dual import Solution
from seqsvm.solver.rows import GramRows, StoredRows

if TYPE_CHECKING:
    from seqsvm.validation.runner import FoldRunner

KernelLike = Kernel | Callable[[Any, Any], Any] | str

_SCORED_AT_ONCE = 2**20  # precomputed values
_THREADED_FROM = 500  # samples; below that a machine is mostly Python, which threads slow down


class Task(NamedTuple):
    """What one machine learns from: places among the training rows, their targets and weights."""

    places: np.ndarray
    targets: np.ndarray
    weights: np.ndarray


class KernelMachine(BaseEstimator, ABC):
    """One or more functions f(x) = sum_i dual_coef_i K(x_i, x) + intercept.

    A subclass says which machines there are (`_tasks`), how to `_solve` one, and what their scores
    mean (`_decide` and `_predict`).

    Parameters
    ----------
    kernel : kernel object, callable or str, default="rbf"
        A function takes two collections of samples and returns their matrix. The names are
        "linear", "poly", "rbf", "sigmoid" and "precomputed".
    degree, gamma, coef0
        The parameters of a kernel that is given by name.

    Attributes
    ----------
    kernel_ : Kernel or None
        The fitted kernel, unless it was precomputed.
    support_, support_vectors_
        The positions of the support vectors among the training samples, and those samples.
    dual_coef_ : array of shape (n_machines, n_support_vectors)
    intercept_, objective_, gap_, margin_, n_iter_ : arrays of shape (n_machines,)
        The offset, the optimal value, the largest violation of optimality, 1 / |w|, and the steps.
    """

    kernel: KernelLike
    degree: int
    gamma: float | str
    coef0: float

    @abstractmethod
    def _solve(self, gram: GramRows, task: Task, start: np.ndarray | None) -> Solution:
        """Return one machine. `gram` and the coefficients `start` cover the task's samples."""

    def _tasks(self, y: np.ndarray, weights: np.ndarray) -> list[Task]:
        """Return each machine's task, which leaves out the samples without weight."""
        places = weights.nonzero()[0]
        return [Task(places, y[places].astype(float), weights[places])]

    def _check_parameters(self) -> None:
        """Refuse parameters that make no sense. The kernel checks its own."""

    def _check_targets(self, y: Any) -> np.ndarray:
        """Return users' `y` as a vector."""
        return check_numbers(y)

    def _leave_one_out(self, gram: GramRows, task: Task) -> np.ndarray | None:
        """Return each f(x_i) without sample i, if there is a faster way than refitting."""
        return None

    def _is_close_call(self, scores: np.ndarray, doubt: float) -> bool:
        """Return whether moving each score by `doubt` could change a predicted label."""
        return False

    def _decide(self, scores: np.ndarray) -> np.ndarray:
        """Return the decision function, from one column of scores for each machine."""
        return scores[:, 0]

    def _predict(self, scores: np.ndarray) -> np.ndarray:
        return scores[:, 0]

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from the samples `X`, or from their Gram matrix if the kernel is precomputed."""
        self._check_parameters()
        kernel = self.make_kernel()
        samples = self._prepare(kernel, X, reset=True)
        n = samples.shape[0]
        y, weights = self.check_targets(y, n), check_weights(sample_weight, n)
        if kernel is None:
            check_gram(samples)
            gram: GramRows = StoredRows(samples)
        else:
            gram = fit_rows_of(kernel, samples, self.gram_dtype(n))
        return self._fit(gram, y, np.arange(n), weights, None).bind(kernel, samples)

    def fit_rows(
        self,
        gram: np.ndarray,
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
        self._check_parameters()
        rows = np.asarray(rows, np.intp)
        weights = np.ones(len(rows)) if sample_weight is None else sample_weight[rows].astype(float)
        return self._fit(StoredRows(gram, rows), y[rows], rows, weights, start)

    def decision_rows(self, gram: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the decision function on other samples of the matrix given to `fit_rows`."""
        return self._decide(self._row_scores(gram, rows))

    def predict_rows(self, gram: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the predictions for other samples of the matrix given to `fit_rows`."""
        return self._predict(self._row_scores(gram, rows))

    def bind(self, kernel: Kernel | None, samples: Samples) -> Self:
        """Keep the fitted `kernel` and the support vectors among the matrix's `samples`."""
        self.kernel_ = kernel
        self.support_vectors_ = np.empty((0, 0)) if kernel is None else samples[self.support_]
        if len(samples.shape) == 2:
            self.n_features_in_ = samples.shape[1]
        self._scorers: dict[int | None, Scorer] = {}
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the prediction for each sample."""
        return self._predict(self._scores(self._new_samples(X)))

    def make_kernel(self) -> Kernel | None:
        """Return a new, unfitted kernel as the parameters describe it, or None if precomputed."""
        if isinstance(self.kernel, Kernel):
            return clone(self.kernel)
        if isinstance(self.kernel, type):
            raise SeqsvmError(f"kernel is a class. Give an instance: {self.kernel.__name__}().")
        if callable(self.kernel):
            return CallableKernel(self.kernel)
        named = {
            "linear": Linear(),
            "poly": Polynomial(self.degree, self.gamma, self.coef0),
            "rbf": RBF(self.gamma),
            "sigmoid": Sigmoid(self.gamma, self.coef0),
            "precomputed": None,
        }
        if not isinstance(self.kernel, str) or self.kernel not in named:
            raise unknown_name("kernel", self.kernel, named)
        return named[self.kernel]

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

    @property
    def coef_(self) -> np.ndarray:
        """Each machine's weights of the features, under the linear kernel."""
        if not isinstance(getattr(self, "kernel_", None), Linear):
            raise AttributeError("coef_ exists only after a fit with the linear kernel.")
        return safe_sparse_dot(self.dual_coef_, self.support_vectors_)

    def _fit(
        self,
        gram: GramRows,
        y: np.ndarray,
        rows: np.ndarray,
        weights: np.ndarray,
        start: "KernelMachine | None",
    ) -> Self:
        earlier = None if start is None else start._coefficients_of(rows)
        tasks = self._tasks(y, weights)
        if earlier is not None and len(earlier) != len(tasks):
            earlier = None

        def train(machine: int) -> Solution:
            task = tasks[machine]
            own = gram if len(task.places) == gram.size else gram.subset(task.places)
            return self._solve(
                own, task, None if earlier is None else earlier[machine, task.places]
            )

        machines = range(len(tasks))
        if len(tasks) > 1 and gram.concurrent and len(tasks[0].places) >= _THREADED_FROM:
            solutions = run(train, machines, label="Training")
        else:
            solutions = list(map(train, machines))
        self._keep(tasks, solutions, y, rows)
        return self

    def _keep(
        self, tasks: Sequence[Task], solutions: Sequence[Solution], y: np.ndarray, rows: np.ndarray
    ) -> None:
        coefficients = np.zeros((len(tasks), len(rows)))
        for row, task, solution in zip(coefficients, tasks, solutions, strict=True):
            row[task.places] = solution.coefficients
        support = self._arrange_support(coefficients.any(axis=0).nonzero()[0], y)
        self.support_, self.dual_coef_ = rows[support], coefficients.take(support, axis=1)
        self.intercept_ = np.array([solution.intercept for solution in solutions])
        self.objective_ = np.array([solution.objective for solution in solutions])
        self.gap_ = np.array([solution.gap for solution in solutions])
        self.n_iter_ = np.array([solution.steps for solution in solutions])
        norms = [solution.squared_norm for solution in solutions]
        self.margin_ = np.array([n**-0.5 if n > 0 else np.nan if n else np.inf for n in norms])

    def _arrange_support(self, support: np.ndarray, y: np.ndarray) -> np.ndarray:
        self.n_support_ = np.array([len(support)])
        return support

    def _coefficients_of(self, rows: np.ndarray) -> np.ndarray:
        spread = np.zeros((len(self.dual_coef_), max(rows.max(), self.support_.max(initial=0)) + 1))
        spread[:, self.support_] = self.dual_coef_
        return spread[:, rows]

    def _prepare(self, kernel: Kernel | None, X: Any, *, reset: bool) -> Samples:
        samples = as_matrix(X) if kernel is None else kernel.prepare(X)
        if reset:
            vars(self).pop("n_features_in_", None)
            vars(self).pop("feature_names_in_", None)
        # Plain arrays of the right width skip scikit-learn's checks, which outlast a small fit.
        plain = X is samples and not hasattr(self, "feature_names_in_")
        if len(samples.shape) == 2 and not (plain and (reset or self._has_width(samples))):
            named = X if kernel is not None and hasattr(X, "columns") else samples
            validate_data(self, named, reset=reset, skip_check_array=True)
        return samples

    def _has_width(self, samples: Samples) -> bool:
        return samples.shape[1] == getattr(self, "n_features_in_", None)

    def _new_samples(self, X: Any) -> Samples:
        if not hasattr(self, "kernel_"):
            check_is_fitted(self, "kernel_")
        return self._prepare(self.kernel_, X, reset=False)

    def _scores(self, samples: Samples, machine: int | None = None) -> np.ndarray:
        """Return a column of f(x) for each machine, or for one, from its own support vectors."""
        chosen = slice(None) if machine is None else slice(machine, machine + 1)
        scorers = vars(self).setdefault("_scorers", {})
        if machine not in scorers:
            scorers[machine] = self._make_scorer(self.dual_coef_[chosen])
        return scorers[machine](samples) + self.intercept_[chosen]

    def _make_scorer(self, coefficients: np.ndarray) -> Scorer:
        used = coefficients.any(axis=0).nonzero()[0]
        if self.kernel_ is not None:
            support = self.support_vectors_
            own = support if len(used) == support.shape[0] else support[used]
            return self.kernel_.scorer(own, coefficients[:, used])
        weights = np.zeros((self.n_features_in_, len(coefficients)))
        weights[self.support_] = coefficients.T
        step = max(1, _SCORED_AT_ONCE // len(weights))

        def score(K: np.ndarray) -> np.ndarray:
            starts = range(0, len(K), step)
            with np.errstate(invalid="ignore"):
                scores = np.vstack([K[start : start + step] @ weights for start in starts])
            for row in (~np.isfinite(scores)).any(axis=1).nonzero()[0]:
                check_finite(K[row : row + 1], row)
            return scores

        return score

    def _row_scores(self, gram: np.ndarray, rows: np.ndarray) -> np.ndarray:
        step = max(1, _SCORED_AT_ONCE // len(gram))
        parts = [rows[start : start + step] for start in range(0, max(1, len(rows)), step)]
        scores = [gram[part].take(self.support_, axis=1) @ self.dual_coef_.T for part in parts]
        return np.concatenate(scores) + self.intercept_

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_scorers"}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = isinstance(self.kernel, str) and self.kernel == "precomputed"
        takes_vectors = isinstance(self.kernel, VectorKernel) or not isinstance(self.kernel, Kernel)
        tags.input_tags.sparse = takes_vectors and not tags.input_tags.pairwise
        return tags
