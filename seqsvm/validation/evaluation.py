"""`evaluate`: how a model does on samples that it has not seen."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_regressor
from sklearn.utils import check_random_state

from seqsvm.core.checks import check_integer
from seqsvm.core.config import config
from seqsvm.core.errors import SeqsvmError, preview
from seqsvm.validation.inputs import collect, per_sample, positive_class
from seqsvm.validation.result import Evaluation
from seqsvm.validation.runner import is_pairwise, is_thread_safe, runner_for
from seqsvm.validation.study import Study


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    cv: Any = None,
    groups: Any = None,
    random_state: int | np.random.RandomState | None = 0,
    *,
    test: tuple[Any, Any] | None = None,
    positive: Any = None,
    permutations: int = 0,
) -> Evaluation:
    """Validate a model, learning every step of it anew in each fold.

    Parameters
    ----------
    model
        Any scikit-learn classifier, regressor or Pipeline. It is left as it is.
    X
        An array, sparse matrix or DataFrame; sequences in any iterable or mapping; or a Gram matrix
        for a precomputed kernel.
    y, groups
        Each sample's label, and the group that it stays with in every split. A Series or a mapping
        is joined by id when the samples have ids.
    cv
        A number of stratified folds, "5x10" for 5 folds repeated 10 times, "loo", "balanced-loo"
        or a scikit-learn splitter. By default, what suits the model, which is mostly 5 folds.
    random_state
        Seeds the folds and the permutations.
    test
        An independent `(X, y)`, scored by the model trained on all samples. The folds are then run
        only if `cv` is given.
    positive
        Of two classes, the one of interest. By default the last in sorted order, unless that one
        alone names an absence, as "normal", "control" and "non-AMP" do.
    permutations
        How often to repeat the validation on shuffled labels, for a p-value.
    """
    _check_model(model)
    check_integer("permutations", permutations, low=0)
    seed = _seed(random_state)
    X, ids = collect(X)
    y = per_sample("y", y, X, ids)
    groups = None if groups is None else per_sample("groups", groups, X, ids)
    classes = _classes(model, y)
    positive = positive_class(positive, classes)
    test_set = None if test is None else _test_set(test, classes)
    if is_pairwise(model):
        X = _square(X)
    runner = runner_for(model, X, y, groups)
    if ids is None and runner.ids is not None:
        ids = pd.Index(runner.ids)
    study = Study(model, runner, y, classes, positive, seed, permutations)
    with config(n_jobs=None if is_thread_safe(model) else 1):
        if test_set is None:
            return study.cross_validate(runner.default_cv if cv is None else cv, ids)
        result = study.score_test_set(*test_set)
        result.cross_validation = None if cv is None else study.cross_validate(cv, ids)
        return result


def _check_model(model: Any) -> None:
    if isinstance(model, type):
        raise SeqsvmError(f"The model is a class. Give an instance: {model.__name__}().")
    if not all(hasattr(model, name) for name in ("fit", "predict", "__sklearn_tags__")):
        raise SeqsvmError(
            f"The model must be a scikit-learn classifier or regressor, not {model!r:.60}."
        )


def _seed(random_state: Any) -> int:
    """Return a number from which the run can be repeated."""
    if not isinstance(random_state, Integral):
        return check_random_state(random_state).randint(2**31)
    check_integer("random_state", random_state, low=0)
    return int(random_state)


def _classes(model: Any, y: np.ndarray) -> np.ndarray | None:
    if is_regressor(model):
        _check_numbers("y", y)
        return None
    if y.dtype.kind == "f" and not (np.isfinite(y) & (y == y.round())).all():
        raise SeqsvmError(
            f"y holds continuous values, such as {preview(pd.unique(y), 3)}, but the model is a "
            "classifier. Give it classes, or use a regressor."
        )
    try:
        classes = np.unique(y)
    except TypeError:
        raise SeqsvmError(f"y mixes kinds of labels: {preview(pd.unique(y))}.") from None
    if len(classes) < 2:
        raise SeqsvmError(f"y has only one class, {preview(classes)}. At least two are needed.")
    return classes


def _check_numbers(name: str, y: np.ndarray) -> None:
    if y.dtype.kind not in "biuf" or not np.isfinite(y).all():
        found = y[~np.isfinite(y)] if y.dtype.kind == "f" else pd.unique(y)
        raise SeqsvmError(
            f"Regression needs finite numbers in {name}, but it holds {preview(found)}."
        )


def _test_set(test: Any, classes: np.ndarray | None) -> tuple[Any, np.ndarray, pd.Index | None]:
    if not isinstance(test, tuple | list) or len(test) != 2:
        raise SeqsvmError("Give the test set with its labels: test=(X_test, y_test).")
    X, ids = collect(test[0])
    y = per_sample("y_test", test[1], X, ids)
    if classes is None:
        _check_numbers("y_test", y)
    elif not set(classes.tolist()) & set(y.tolist()):
        raise SeqsvmError(
            f"The test labels ({pd.unique(y)[:5].tolist()}) match none of the training labels "
            f"({classes[:5].tolist()})."
        )
    return X, y, ids


def _square(gram: Any) -> Any:
    gram = gram if hasattr(gram, "shape") else np.asarray(gram)
    if len(gram.shape) != 2 or gram.shape[0] != gram.shape[1]:
        raise SeqsvmError(f"A precomputed kernel must be square, but its shape is {gram.shape}.")
    return gram
