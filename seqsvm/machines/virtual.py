"""The virtual support vector method, which teaches a classifier what does not matter."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np
from scipy import sparse

from seqsvm.core.errors import SeqsvmError
from seqsvm.core.progress import track
from seqsvm.kernels.base import Kernel, Samples
from seqsvm.machines.classification import SVC
from seqsvm.machines.inputs import check_weights
from seqsvm.machines.tasks import Task
from seqsvm.solver.computed import fit_rows_of
from seqsvm.solver.dual import Solution

if TYPE_CHECKING:
    from seqsvm.validation.runner import FoldRunner

Invariance = Callable[[Any], Any]


@dataclass(eq=False, repr=False)
class VirtualSVC(SVC):
    """An `SVC` that is trained again on its support vectors and changed copies of them.

    Schoelkopf, Burges and Vapnik (1996). As in DeCoste and Schoelkopf (2002), each machine learns
    from the copies of its own support vectors only. The kernel is fitted again on the virtual
    samples. `SVC` describes the other parameters.

    Parameters
    ----------
    invariances : callable or list of callables
        Each takes n samples and returns one or more copies of all n, changed in a way that keeps
        their class, one copy after another. `ImageShifts` and `ReverseComplement` are ready ones,
        which a model file can hold.

    Attributes
    ----------
    support_ : array
        The training sample that each of `support_vectors_` is, or is a copy of.
    """

    _: KW_ONLY
    invariances: Invariance | Sequence[Invariance] = ()

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train, apply the invariances to the support vectors, and train again."""
        kernel = self.make_kernel()
        if kernel is None:
            raise SeqsvmError("VirtualSVC changes samples, so its kernel cannot be precomputed.")
        invariances = [self.invariances] if callable(self.invariances) else self.invariances
        if not isinstance(invariances, list | tuple) or not all(map(callable, invariances)):
            raise SeqsvmError(f"invariances must be callables, not {self.invariances!r}.")
        super().fit(X, y, sample_weight)
        if not invariances:
            return self
        originals = self.support_vectors_
        copies = [_copies(kernel, invariance, originals) for invariance in invariances]
        virtual = kernel.prepare(_stack([originals, *copies]))
        del copies
        return self._retrain(kernel, virtual, check_weights(sample_weight, len(np.asarray(y))))

    def fit_rows(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Refuse a Gram matrix, which lacks the virtual samples."""
        raise SeqsvmError("VirtualSVC cannot share a Gram matrix. Tune it with GridSearchCV.")

    def fold_runner(self, X: Any, y: np.ndarray, groups: np.ndarray | None) -> "FoldRunner":
        """Return the runner that refits for each fold."""
        from seqsvm.validation.runner import FoldRunner

        return FoldRunner(self, X, groups)

    def _retrain(self, kernel: Kernel, virtual: Samples, sample_weight: np.ndarray) -> Self:
        n = virtual.shape[0]
        copied = np.arange(n) % len(self.support_)
        origins = self.support_[copied]
        codes = np.repeat(np.arange(len(self.classes_)), self.n_support_)[copied]
        weights = sample_weight[origins] * self.class_weight_[codes]
        gram = fit_rows_of(kernel, virtual, self.gram_dtype(n))
        tasks, solutions = [], []
        with track("Training on virtual samples", len(self.dual_coef_)) as advance:
            for coefficients in self.dual_coef_:
                places = coefficients[copied].nonzero()[0]
                tasks.append(Task(places, np.sign(coefficients[copied[places]]), weights[places]))
                solutions.append(self._solve(gram.subset(places), tasks[-1], None))
                advance(1)
        self._keep(tasks, Solution.join(solutions), self.classes_[codes], np.arange(n))
        self.bind(kernel, virtual)
        self.support_ = origins[self.support_]
        return self


def _copies(kernel: Kernel, invariance: Invariance, originals: Samples) -> Samples:
    given = originals.copy() if hasattr(originals, "copy") else list(originals)
    copies = kernel.prepare(invariance(given))
    if copies.shape[0] % originals.shape[0] or copies.shape[1:] != originals.shape[1:]:
        raise SeqsvmError(
            f"The invariance {invariance!r} turned samples of shape {originals.shape} into "
            f"{copies.shape}. It must return whole copies of them, one after another."
        )
    return copies


def _stack(parts: Sequence[Samples]) -> Any:
    if any(map(sparse.issparse, parts)):
        return sparse.vstack(parts, format="csr")
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    return [sample for part in parts for sample in part]
