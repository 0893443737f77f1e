"""A grid search that computes one Gram matrix for each setting of the kernel."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.metrics import check_scoring
from sklearn.utils import Tags, check_consistent_length, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from seqsvm.machines.base import KernelMachine
from seqsvm.machines.inputs import check_weights, note_features
from seqsvm.selection.grid import Grid, mean_scores
from seqsvm.selection.trials import FAILED
from seqsvm.validation.runner import Fold, FoldRunner, Outcome, outcome_of

ParameterValues = Mapping[str, Sequence[Any]]


class KernelSearch(MetaEstimatorMixin, BaseEstimator):
    """Chooses C, the kernel and any other parameter of a kernel machine by cross-validation.

    It answers as `GridSearchCV` does on the same folds. All folds and candidates of one kernel
    setting share its Gram matrix, and each C starts from the solution for the one below. Inside
    `evaluate` the search is repeated for each training set, on those same matrices.

    Parameters
    ----------
    estimator : kernel machine
    param_grid : dict or list of dicts
        The values to try, as in `{"C": [1, 10], "kernel__k": [3, 4]}`.
    cv : default=5
        Anything that `evaluate` takes. A number of folds is stratified and shuffled.
    scoring : str or callable, optional
        A scikit-learn scorer; by default accuracy, or R squared for regression, in which a single
        held-out sample is measured against the variance of the training samples.
    random_state : int, default=0
        Seeds the folds.

    Attributes
    ----------
    best_estimator_ : kernel machine
        The best candidate, fitted on all samples. Of equals, the first in the grid is best.
    best_params_, best_score_, best_index_, n_splits_, cv_results_
        As in `GridSearchCV`, without the timings. A fold with one class to train on, or on which
        the score is not defined, is NaN and left out of the means. A candidate that has no fit on
        some fold, such as a hard margin on inseparable classes, has the mean NaN and ranks last.
    """

    def __init__(
        self,
        estimator: KernelMachine,
        param_grid: ParameterValues | Sequence[ParameterValues],
        *,
        cv: Any = 5,
        scoring: Any = None,
        random_state: int | None = 0,
    ) -> None:
        self.estimator = estimator
        self.param_grid = param_grid
        self.cv = cv
        self.scoring = scoring
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, groups: Any = None, sample_weight: Any = None) -> Self:
        """Search, keeping each of `groups` in one fold, and refit the best candidate."""
        grid = _grid_of(self, X, None if groups is None else np.asarray(groups))
        y = self.estimator.check_targets(y, grid.n_samples)
        check_consistent_length(y, groups)
        weights = None if sample_weight is None else check_weights(sample_weight, len(y))
        (choice,) = grid.choose(y, [(np.arange(len(y)), np.arange(0))], weights)
        machine, kernel, _ = choice.refit
        self.best_index_, self.best_params_ = choice.candidate, grid.candidates[choice.candidate]
        self.best_estimator_ = machine.bind(kernel, choice.samples)
        if kernel is not None:
            note_features(self.best_estimator_, X)
        self.cv_results_ = _results(grid.candidates, choice.scores)
        self.best_score_ = float(self.cv_results_["mean_test_score"][choice.candidate])
        self.n_splits_ = choice.scores.shape[1]
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the best candidate's predictions."""
        check_is_fitted(self)
        return self.best_estimator_.predict(X)

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Any) -> np.ndarray:
        """Return the best candidate's decision values."""
        check_is_fitted(self)
        return self.best_estimator_.decision_function(X)

    def score(self, X: Any, y: Any) -> float:
        """Return the best candidate's score under `scoring`."""
        check_is_fitted(self)
        return check_scoring(self.best_estimator_, self.scoring)(self.best_estimator_, X, y)

    def fold_runner(self, X: Any, y: np.ndarray, groups: np.ndarray | None) -> FoldRunner:
        """Return what nests this search in outer folds."""
        return _NestedSearch(self, X, groups)

    @property
    def classes_(self) -> np.ndarray:
        """The classes of the best candidate."""
        return self.best_estimator_.classes_

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of the features, if they had any."""
        return self.best_estimator_.feature_names_in_

    @property
    def n_features_in_(self) -> int:
        """The number of features that the best candidate takes."""
        return self.best_estimator_.n_features_in_

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.estimator)


class _NestedSearch(FoldRunner):
    def __init__(self, model: KernelSearch, X: Any, groups: np.ndarray | None) -> None:
        super().__init__(model, X, groups)
        self._grid = _grid_of(model, X, groups)

    def run_folds(self, y: np.ndarray, folds: Sequence[Fold]) -> list[Outcome]:
        y = self.model.estimator.check_targets(y, len(y))
        return [
            replace(choice.refit.outcome, details=self._grid.candidates[choice.candidate])
            for choice in self._grid.choose(y, folds)
        ]

    def run_test(self, y: np.ndarray, X_test: Any) -> Outcome:
        search = self._fit(self.X, y, self.groups)
        outcome = outcome_of(search, X_test)
        outcome.details = search.best_params_
        return outcome

    def tables(self, truths: Sequence[np.ndarray], outcomes: Sequence[Outcome]) -> dict[str, Any]:
        import pandas as pd

        return {"chosen": pd.DataFrame([one.details for one in outcomes]).rename_axis("fold")}


def _grid_of(search: KernelSearch, X: Any, groups: np.ndarray | None) -> Grid:
    splitting = search.cv, groups, search.random_state
    return Grid(search.estimator, search.param_grid, X, search.scoring, *splitting)


def _results(candidates: list[dict[str, Any]], scores: np.ndarray) -> dict[str, Any]:
    names = dict.fromkeys(name for candidate in candidates for name in candidate)
    means = mean_scores(scores)
    fitted, spreads = means > FAILED, np.full(len(means), np.nan)
    spreads[fitted] = np.nanstd(scores[fitted], axis=1)
    scores = np.where(scores > FAILED, scores, np.nan)
    return {
        "params": candidates,
        **{f"param_{name}": [one.get(name) for one in candidates] for name in names},
        **{f"split{fold}_test_score": column for fold, column in enumerate(scores.T)},
        "mean_test_score": np.where(fitted, means, np.nan),
        "std_test_score": spreads,
        "rank_test_score": np.sort(-means).searchsorted(-means) + 1,
    }
