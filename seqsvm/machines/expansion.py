"""A fitted machine's functions, f(x) = sum_i dual_coef_i K(x_i, x) + intercept, on new samples."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from seqsvm.kernels.base import Kernel, Samples, Scorer
from seqsvm.kernels.mapped import bands
from seqsvm.kernels.precomputed import check_finite, samples_of
from seqsvm.kernels.vectors.samples import weigh_features
from seqsvm.kernels.vectors.standard import Linear
from seqsvm.kernels.weighted_sums import Terms
from seqsvm.machines.inputs import check_features
from seqsvm.solver.rows import GramRows, StoredRows

_CHECKED_AT_ONCE = 2**18  # precomputed values, which are scored while they are still in cache
_SCORES_AT_ONCE = 2**22


class KernelExpansion(BaseEstimator):
    """The half of a kernel machine that predicts. A subclass says what its scores mean.

    Attributes
    ----------
    kernel_ : Kernel or None
        The fitted kernel, unless it was precomputed.
    support_, support_vectors_
        The positions of the support vectors among the training samples, and those samples.
    dual_coef_ : array of shape (n_machines, n_support_vectors)
    intercept_ : array of shape (n_machines,)
    """

    support_: np.ndarray
    dual_coef_: np.ndarray
    intercept_: np.ndarray

    def predict(self, X: Any) -> np.ndarray:
        """Return the prediction for each sample."""
        return self._apply(self.predict_scores, X)

    def decision_rows(self, gram: np.ndarray | GramRows, rows: np.ndarray) -> np.ndarray:
        """Return the decision function on other samples of the matrix given to `fit_rows`."""
        return self.decide_scores(self.score_rows(gram, rows))

    def score_rows(self, gram: np.ndarray | GramRows, rows: np.ndarray) -> np.ndarray:
        """Return each machine's f for other samples of the matrix given to `fit_rows`."""
        gram = gram if isinstance(gram, GramRows) else StoredRows(gram)
        sums = gram.scores(np.asarray(rows, np.intp), self.support_, self.dual_coef_)
        return sums + self.intercept_

    def coefficients_of(self, rows: np.ndarray) -> np.ndarray:
        """Return each machine's coefficients of those `rows`, with zeros off the support."""
        spread = np.zeros((len(self.dual_coef_), max(rows.max(), self.support_.max(initial=0)) + 1))
        spread[:, self.support_] = self.dual_coef_
        return spread.take(rows, axis=1)

    def bind(self, kernel: Kernel | None, samples: Samples) -> Self:
        """Keep the fitted `kernel` and the support vectors among the matrix's `samples`."""
        self.kernel_ = kernel
        self.support_vectors_ = np.empty((0, 0)) if kernel is None else samples[self.support_]
        if len(samples.shape) == 2:
            self.n_features_in_ = samples.shape[1]
        self._derived: dict[str, Any] = {}
        return self

    @property
    def coef_(self) -> np.ndarray:
        """Each machine's weights of the features, under the linear kernel."""
        if not isinstance(getattr(self, "kernel_", None), Linear):
            raise AttributeError("coef_ exists only after a fit with the linear kernel.")
        return weigh_features(self.dual_coef_, self.support_vectors_)

    def decide_scores(self, scores: np.ndarray) -> np.ndarray:
        """Return the decision function, from one column of scores for each machine."""
        return scores[:, 0]

    def predict_scores(self, scores: np.ndarray) -> np.ndarray:
        """Return the predictions, from one column of scores for each machine."""
        return scores[:, 0]

    def _apply(self, conclude: Callable[[np.ndarray], np.ndarray], X: Any) -> np.ndarray:
        """Return what `conclude` makes of the machines' scores of users' samples."""
        samples, score = self._new_samples(X), self._once(self._scorer)
        step = max(1, _SCORES_AT_ONCE // len(self.intercept_))
        return in_batches(lambda batch: conclude(score(batch) + self.intercept_), samples, step)

    def _new_samples(self, X: Any) -> Samples:
        if not hasattr(self, "kernel_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        samples = samples_of(self.kernel_, X)
        if self.kernel_ is None and samples.shape[1] != self.n_features_in_:
            check_finite(samples)  # of two faults, scikit-learn expects to hear of this one
        check_features(self, samples if self.kernel_ is None else X, samples)
        return samples

    def _once(self, make: Callable[[], Any]) -> Any:
        """Return what the method `make` derives from the fitted model, which is not saved."""
        derived = self.__dict__.setdefault("_derived", {})
        if make.__name__ not in derived:
            derived[make.__name__] = make()
        return derived[make.__name__]

    def _scorer(self) -> Scorer:
        if self.kernel_ is not None:
            return self.kernel_.scorer(self.support_vectors_, self.dual_coef_)
        terms, support = Terms.of(self.dual_coef_), self.support_

        def score(K: np.ndarray) -> np.ndarray:
            scores = np.empty((len(K), terms.n_machines))
            for batch in bands(K, _CHECKED_AT_ONCE):
                check_finite(K[batch], batch.start)
                scores[batch] = terms.score(K[batch], None, support)
            return scores

        return score

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "dual_coef_")

    def __copy__(self) -> Self:
        # Folds and rounds copy a machine thousands of times, which pickling's route makes slow.
        twin = object.__new__(type(self))
        twin.__dict__.update(vars(self))
        twin.__dict__.pop("_derived", None)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_derived"}


def in_batches(function: Scorer, samples: Samples, step: int) -> np.ndarray:
    """Return `function(samples)`, computed for `step` samples at a time."""
    n = samples.shape[0]
    if n <= step:
        return function(samples)
    return np.concatenate([function(samples[start : start + step]) for start in range(0, n, step)])
