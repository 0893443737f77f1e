"""The rounds of recursive elimination, done in the fastest way that each estimator allows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.utils.extmath import row_norms

from seqsvm.core.config import memory_budget
from seqsvm.core.errors import SeqsvmError
from seqsvm.core.parallel import stop_if_cancelled
from seqsvm.kernels.vectors.standard import GammaKernel, Linear
from seqsvm.kernels.vectors.tiles import apply_curve
from seqsvm.machines.base import KernelMachine
from seqsvm.machines.folds import outcome_of_scores
from seqsvm.machines.virtual import VirtualSVC
from seqsvm.selection.objective import curve_changes, objective_changes
from seqsvm.selection.products import Products, squared_norms
from seqsvm.selection.refits import Refits
from seqsvm.selection.scores import strongest
from seqsvm.validation.runner import Outcome, outcome_of

_MATRICES_HELD = 4  # Gram matrices that a round has alive at once
# A solver's slack can swap two features of nearly equal merit, and every later round amplifies the
# swap: at tol=1e-3, the order of the samples changes a microarray's whole signature.
_TOL = 1e-7


class Rounds(ABC):
    """An estimator and a data set, on whose `features` it is refitted as they dwindle."""

    def __init__(self, estimator: Any, X: Any) -> None:
        self.estimator, self.X = estimator, X
        self.features = np.arange(X.shape[1])

    def run(
        self, y: np.ndarray, rows: np.ndarray, counts: Sequence[int], **fit_params: Any
    ) -> Iterator[Self]:
        """Yield the state after training on `rows` with each of `counts` features.

        The state is a private copy, so folds can run at once.
        """
        state = copy(self)
        state._begin(y, rows, fit_params)
        for count in counts:
            stop_if_cancelled()
            if count < len(state.features):
                state._keep(strongest(state._merits(), count))
            state._fit(rows)
            yield state

    @abstractmethod
    def predictions(self, rows: np.ndarray) -> np.ndarray:
        """Return what this round's estimator predicts for other `rows`."""

    @abstractmethod
    def outcome(self, rows: np.ndarray) -> Outcome:
        """Return those predictions with their scores."""

    @abstractmethod
    def _begin(self, y: np.ndarray, rows: np.ndarray, fit_params: dict[str, Any]) -> None: ...

    @abstractmethod
    def _fit(self, rows: np.ndarray) -> None: ...

    @abstractmethod
    def _merits(self) -> np.ndarray:
        """Return how much the fitted estimator needs each remaining feature."""

    def _keep(self, mask: np.ndarray) -> None:
        self.features = self.features.compress(mask)

    def _block(self, rows: np.ndarray) -> Any:
        return self.X[np.ix_(rows, self.features)]


class RefitRounds(Rounds):
    """For any estimator that can rank its features, or a Pipeline or search that ends in one."""

    def predictions(self, rows: np.ndarray) -> np.ndarray:
        return self.fitted.predict(self._block(rows))

    def outcome(self, rows: np.ndarray) -> Outcome:
        return outcome_of(self.fitted, self._block(rows))

    def _begin(self, y: np.ndarray, rows: np.ndarray, fit_params: dict[str, Any]) -> None:
        self._y, self._fit_params = y[rows], fit_params

    def _fit(self, rows: np.ndarray) -> None:
        self.fitted = clone(self.estimator).fit(self._block(rows), self._y, **self._fit_params)

    def _merits(self) -> np.ndarray:
        last = _innermost(self.fitted)
        weights = getattr(last, "coef_", getattr(last, "feature_importances_", None))
        if weights is not None:
            merits = row_norms(weights.reshape(-1, weights.shape[-1]).T, squared=True)
        elif isinstance(last, KernelMachine) and last.kernel_ is not None:
            merits = objective_changes(last.kernel_, _dense(last.support_vectors_), last.dual_coef_)
        else:
            raise SeqsvmError(
                f"RFE cannot rank features by {type(last).__name__}, which gives them no coef_ or "
                "feature_importances_. For a non-linear kernel, use seqsvm's own SVC or SVR."
            )
        if len(merits) != len(self.features):
            raise SeqsvmError(
                f"RFE cannot rank {len(self.features):,} features by a Pipeline that turns them "
                f"into {len(merits):,}. Put such steps before RFE."
            )
        return merits


class KernelRounds(Rounds):
    """For a kernel machine with any kernel on vectors. Each round starts from the last one."""

    def predictions(self, rows: np.ndarray) -> np.ndarray:
        return self._refits.machine.predict_scores(self._refits.scores(self._gram, rows))

    def outcome(self, rows: np.ndarray) -> Outcome:
        return outcome_of_scores(self._refits.machine, self._refits.scores(self._gram, rows))

    def _begin(self, y: np.ndarray, rows: np.ndarray, fit_params: dict[str, Any]) -> None:
        self._refits = Refits(self.estimator, y, rows, **fit_params)

    def _fit(self, rows: np.ndarray) -> None:
        self._gram = self._make_gram(rows)
        self._refits.fit(self._gram, _TOL)

    def _make_gram(self, rows: np.ndarray) -> np.ndarray:
        self._kernel = self.estimator.make_kernel().fit(self._block(rows))
        return self._kernel.gram(self._kernel.prepare(self.X[:, self.features]))

    def _merits(self) -> np.ndarray:
        support, dual_coef = self._support()
        return objective_changes(self._kernel, self._block(support), dual_coef)

    def _support(self) -> tuple[np.ndarray, np.ndarray]:
        support = np.flatnonzero(self._refits.coefficients.any(axis=0))
        return support, self._refits.coefficients[:, support]


class LinearRounds(KernelRounds):
    """For the linear kernel, whose matrix loses the dropped features' products."""

    def __init__(self, estimator: KernelMachine, X: np.ndarray) -> None:
        super().__init__(estimator, X)
        self._products = Products.of(X)

    def _keep(self, mask: np.ndarray) -> None:
        self._products = self._products.keep(mask)
        self.features = self._products.features

    def _make_gram(self, rows: np.ndarray) -> np.ndarray:
        return self._products.matrix

    def _merits(self) -> np.ndarray:
        return squared_norms(self._products.weights(self._refits.coefficients))


class CurveRounds(LinearRounds):
    """For the RBF, polynomial and sigmoid kernels, which are functions of those products."""

    def __init__(self, estimator: KernelMachine, X: np.ndarray) -> None:
        # Distances ignore the origin, and far from it they would drown in rounding.
        self._origin = X.mean(axis=0) * getattr(estimator.make_kernel(), "radial", False)
        super().__init__(estimator, X - self._origin)
        self.X = X

    def _make_gram(self, rows: np.ndarray) -> np.ndarray:
        self._kernel = self.estimator.make_kernel().fit(self._block(rows))
        pairs = self._products.matrix
        if self._kernel.radial:
            pairs = np.maximum(np.add.outer(pairs.diagonal(), pairs.diagonal()) - 2 * pairs, 0)
        return apply_curve(self._kernel.curve(), pairs)

    def _merits(self) -> np.ndarray:
        support, dual_coef = self._support()
        vectors = self._block(support) - self._origin[self.features]
        products = self._products.matrix[np.ix_(support, support)]
        return curve_changes(self._kernel, vectors, products, dual_coef)


def rounds_for(estimator: Any, X: Any) -> Rounds:
    """Return the rounds that suit `estimator` on the checked samples `X`."""
    if not isinstance(estimator, KernelMachine):
        return RefitRounds(estimator, X)
    kernel = estimator.make_kernel()
    if kernel is None:
        raise SeqsvmError("RFE needs the features themselves, which a precomputed kernel hides.")
    too_tall = _MATRICES_HELD * 8 * X.shape[0] ** 2 > memory_budget()
    if too_tall or isinstance(estimator, VirtualSVC):
        return RefitRounds(estimator, X)
    if isinstance(kernel, Linear):
        return (RefitRounds if issparse(X) else LinearRounds)(estimator, X)
    return (CurveRounds if isinstance(kernel, GammaKernel) else KernelRounds)(estimator, _dense(X))


def _innermost(fitted: Any) -> Any:
    if hasattr(fitted, "steps"):
        return _innermost(fitted[-1])
    return _innermost(fitted.best_estimator_) if hasattr(fitted, "best_estimator_") else fitted


def _dense(X: Any) -> np.ndarray:
    return X.toarray() if issparse(X) else X
