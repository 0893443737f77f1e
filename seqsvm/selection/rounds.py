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
from seqsvm.kernels.vector import GammaKernel, Linear
from seqsvm.kernels.vector_tiles import apply_curve
from seqsvm.machines.base import KernelMachine
from seqsvm.selection.objective import curve_changes, objective_changes
from seqsvm.selection.products import Products
from seqsvm.selection.scores import strongest
from seqsvm.validation.runner import Outcome, outcome_of

_MATRICES_HELD = 4  # Gram matrices that a round has alive at once
# The merits of p features lie about 1 / p apart. A solver's slack must be well below that, or it
# swaps two of them, and every later round amplifies the swap.
_SLACK = 1e-3


class Rounds(ABC):
    """An estimator and a data set, on whose `features` it is refitted as they dwindle."""

    def __init__(self, estimator: Any, X: Any) -> None:
        self.estimator, self.X = estimator, X
        self.features = np.arange(X.shape[1])
        self.fitted: Any = None

    def run(
        self, y: np.ndarray, rows: np.ndarray, counts: Sequence[int], **fit_params: Any
    ) -> Iterator[Self]:
        """Yield the state after training on `rows` with each of `counts` features.

        The state is a private copy, so folds can run at once.
        """
        state = copy(self)
        for count in counts:
            if count < len(state.features):
                state._keep(strongest(state._merits(), count))
            state._fit(y, rows, fit_params)
            yield state

    @abstractmethod
    def predictions(self, rows: np.ndarray) -> np.ndarray:
        """Return what this round's estimator predicts for other `rows`."""

    @abstractmethod
    def outcome(self, rows: np.ndarray) -> Outcome:
        """Return those predictions with their scores."""

    @abstractmethod
    def _fit(self, y: np.ndarray, rows: np.ndarray, fit_params: dict[str, Any]) -> None: ...

    @abstractmethod
    def _merits(self) -> np.ndarray:
        """Return how much the fitted estimator needs each remaining feature."""

    def _keep(self, mask: np.ndarray) -> None:
        self.features = self.features.compress(mask)

    def _block(self, rows: np.ndarray) -> Any:
        return self.X[np.ix_(rows, self.features)]


class RefitRounds(Rounds):
    """For any estimator with `coef_` or `feature_importances_`, or a Pipeline that ends in one."""

    def predictions(self, rows: np.ndarray) -> np.ndarray:
        return self.fitted.predict(self._block(rows))

    def outcome(self, rows: np.ndarray) -> Outcome:
        return outcome_of(self.fitted, self._block(rows))

    def _fit(self, y: np.ndarray, rows: np.ndarray, fit_params: dict[str, Any]) -> None:
        self.fitted = clone(self.estimator).fit(self._block(rows), y[rows], **fit_params)

    def _merits(self) -> np.ndarray:
        last = self.fitted[-1] if hasattr(self.fitted, "steps") else self.fitted
        weights = getattr(last, "coef_", getattr(last, "feature_importances_", None))
        if weights is None or weights.shape[-1] != len(self.features):
            raise SeqsvmError(
                f"RFE cannot rank features by {type(last).__name__}, which gives them no coef_ or "
                "feature_importances_. For a non-linear kernel, use seqsvm's own SVC or SVR."
            )
        return row_norms(weights.reshape(-1, len(self.features)).T, squared=True)


class KernelRounds(Rounds):
    """For a kernel machine with any kernel on vectors. Each round starts from the last one."""

    def predictions(self, rows: np.ndarray) -> np.ndarray:
        return self.fitted.predict_rows(self._gram, rows)

    def outcome(self, rows: np.ndarray) -> Outcome:
        classes = getattr(self.fitted, "classes_", None)
        scores = None if classes is None else self.fitted.decision_rows(self._gram, rows)
        return Outcome(self.predictions(rows), classes, scores)

    def _fit(self, y: np.ndarray, rows: np.ndarray, fit_params: dict[str, Any]) -> None:
        self._gram = self._make_gram(rows)
        machine = copy(self.estimator)
        if hasattr(machine, "tol"):
            machine.tol = min(machine.tol, _SLACK / len(self.features))
        self.fitted = machine.fit_rows(self._gram, y, rows, start=self.fitted, **fit_params)

    def _make_gram(self, rows: np.ndarray) -> np.ndarray:
        self._kernel = self.estimator.make_kernel().fit(self._block(rows))
        return self._kernel.gram(self._kernel.prepare(self.X[:, self.features]))

    def _merits(self) -> np.ndarray:
        support = self._block(self.fitted.support_)
        return objective_changes(self._kernel, support, self.fitted.dual_coef_)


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
        weights = self._products.weights(self.fitted.support_, self.fitted.dual_coef_)
        return np.einsum("mf,mf->f", weights, weights)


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
        support = self.fitted.support_
        vectors = self._block(support) - self._origin[self.features]
        products = self._products.matrix[np.ix_(support, support)]
        return curve_changes(self._kernel, vectors, products, self.fitted.dual_coef_)


def rounds_for(estimator: Any, X: Any) -> Rounds:
    """Return the rounds that suit `estimator` on the checked samples `X`."""
    if not isinstance(estimator, KernelMachine):
        return RefitRounds(estimator, X)
    kernel = estimator.make_kernel()
    if kernel is None:
        raise SeqsvmError("RFE needs the features themselves, which a precomputed kernel hides.")
    if isinstance(kernel, Linear):
        too_tall = _MATRICES_HELD * 8 * X.shape[0] ** 2 > memory_budget()
        return (RefitRounds if issparse(X) or too_tall else LinearRounds)(estimator, X)
    dense = X.toarray() if issparse(X) else X
    return (CurveRounds if isinstance(kernel, GammaKernel) else KernelRounds)(estimator, dense)
