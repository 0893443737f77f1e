"""`evaluate`: how a model does on samples that it has not seen."""

import platform
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.metadata import distributions
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_regressor

from seqsvm.core.checks import check_integer
from seqsvm.core.errors import SeqsvmError, preview, unknown_name
from seqsvm.core.parallel import run
from seqsvm.validation.held_out import HeldOut
from seqsvm.validation.inputs import collect, per_sample
from seqsvm.validation.permutation import permute
from seqsvm.validation.result import Evaluation
from seqsvm.validation.runner import Fold, FoldRunner, Outcome, is_pairwise, runner_for
from seqsvm.validation.splitters import describe_cv, make_folds

_LIBRARIES = ("seqsvm", "numpy", "scipy", "numba", "scikit-learn", "pandas", "biopython")


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    cv: Any = None,
    groups: Any = None,
    random_state: int | None = 0,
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
        Of two classes, the one of interest. By default, the last in sorted order.
    permutations
        How often to repeat the validation on shuffled labels, for a p-value.
    """
    check_integer("permutations", permutations, low=0)
    seed = int(np.random.default_rng().integers(2**31)) if random_state is None else random_state
    check_integer("random_state", seed, low=0)
    X, ids = collect(X)
    y = per_sample("y", y, X, ids)
    groups = None if groups is None else per_sample("groups", groups, X, ids)
    classes = _classes(model, y)
    positive = _positive_class(positive, classes)
    test_set = None if test is None else _test_set(*test, classes)
    if is_pairwise(model):
        X = _square(X)
    runner = runner_for(model, X, y, groups)
    if ids is None and runner.ids is not None:
        ids = pd.Index(runner.ids)
    study = _Study(model, runner, y, classes, positive, seed, permutations)
    if test_set is None:
        return study.cross_validate(runner.default_cv if cv is None else cv, ids)
    result = study.score_test_set(*test_set)
    result.cross_validation = None if cv is None else study.cross_validate(cv, ids)
    return result


@dataclass
class _Study:
    model: Any
    runner: FoldRunner
    y: np.ndarray
    classes: np.ndarray | None
    positive: Any
    seed: int
    permutations: int

    def cross_validate(self, cv: Any, ids: pd.Index | None) -> Evaluation:
        cv = list(cv) if isinstance(cv, Iterator) else cv
        groups = None if self.runner.groups is None else np.asarray(self.runner.groups)
        folds = self._folds(cv, self.y)
        if not any(self._trainable(self.y[train]) for train, _ in folds):
            raise SeqsvmError(
                "No fold has two classes to train on, since each class is a single sample or "
                "group. Validation needs at least two independent groups in a class."
            )
        result = self._result(self.y, folds, self._run(self.y, folds), ids, groups)
        result.settings |= {
            "cv": cv if isinstance(cv, int | str) or hasattr(cv, "split") else "a list of folds",
            "validation": describe_cv(cv, len(folds), groups is not None),
        }
        if self.permutations:
            task = partial(self._permuted_error, cv)
            errors = run(task, range(self.permutations), label="Permuting labels")
            result.permuted_errors = np.array(errors)
        return result

    def score_test_set(self, X: Any, y: np.ndarray, ids: pd.Index | None) -> Evaluation:
        outcome = self.runner.run_test(self.y, X)
        classes = None if self.classes is None else np.union1d(self.classes, y)
        positive = self.positive if classes is not None and len(classes) == 2 else None
        folds = [(np.arange(len(self.y)), np.arange(len(y)))]
        study = replace(self, classes=classes, positive=positive)
        result = study._result(y, folds, [outcome], ids, groups=None)
        scheme = f"an independent test set, after training on {len(self.y):,} samples"
        result.settings |= {"cv": None, "validation": scheme}
        held, rng = result.held_out, np.random.default_rng(self.seed)
        shuffles = (
            replace(held, truth=rng.permutation(held.truth)) for _ in range(self.permutations)
        )
        result.permuted_errors = np.array([shuffled.balanced_error for shuffled in shuffles])
        return result

    def _folds(self, cv: Any, y: np.ndarray) -> list[Fold]:
        return make_folds(cv, y, self.runner.groups, self.seed, regression=self.classes is None)

    def _trainable(self, labels: np.ndarray) -> bool:
        return self.classes is None or bool((labels != labels[0]).any())

    def _run(self, y: np.ndarray, folds: Sequence[Fold], permuted: bool = False) -> list[Outcome]:
        """Run the folds. One with a single class to train on can only answer that class."""
        codes = pd.factorize(y)[0]
        trainable = [self._trainable(codes[train]) for train, _ in folds]
        chosen = [fold for fold, wanted in zip(folds, trainable, strict=True) if wanted]
        run_folds = self.runner.run_permuted if permuted else self.runner.run_folds
        ran = iter(run_folds(y, chosen) if chosen else ())
        return [
            next(ran) if wanted else Outcome(y[train[:1]].repeat(len(test)), y[train[:1]])
            for (train, test), wanted in zip(folds, trainable, strict=True)
        ]

    def _permuted_error(self, cv: Any, number: int) -> float:
        y = permute(self.y, self.runner.groups, np.random.default_rng([self.seed, number, 1]))
        folds = self._folds(cv, y)
        tested, outcomes = [test for _, test in folds], self._run(y, folds, permuted=True)
        return HeldOut.pool(y, self.classes, tested, outcomes).balanced_error

    def _result(
        self,
        truth: np.ndarray,
        folds: Sequence[Fold],
        outcomes: Sequence[Outcome],
        ids: pd.Index | None,
        groups: np.ndarray | None,
    ) -> Evaluation:
        tested = [test for _, test in folds]
        pool = partial(HeldOut.pool, truth, self.classes, tested)
        held = pool(outcomes)
        baselines = self._trivial_baseline(held, folds)
        for name in dict.fromkeys(name for outcome in outcomes for name in outcome.baselines):
            baselines[name] = pool([outcome.baselines.get(name, outcome) for outcome in outcomes])
        ran = [i for i, one in enumerate(outcomes) if one.classes is None or len(one.classes) > 1]
        return Evaluation(
            classes=self.classes,
            positive=self.positive,
            held_out=held,
            baseline_held_out=baselines,
            ids=(pd.RangeIndex(len(truth)) if ids is None else ids.to_flat_index()).rename("id"),
            groups=groups,
            columns=_columns(outcomes),
            tables=self.runner.tables([truth[tested[i]] for i in ran], [outcomes[i] for i in ran]),
            settings={
                "model": " ".join(repr(self.model).split()),
                "n_training_samples": len(self.y),
                "n_folds": len(folds),
                "n_groups": None if groups is None else len(pd.unique(groups)),
                "random_state": self.seed,
                "permutations": self.permutations,
            },
            versions=dict(_versions()),
            notes=[*self.runner.notes, *self._unlearnable(held, folds)],
        )

    def _trivial_baseline(self, held: HeldOut, folds: Sequence[Fold]) -> dict[str, HeldOut]:
        if self.classes is None:
            means = np.array([self.y[train].mean() for train, _ in folds])
            return {"training mean": replace(held, predictions=means[held.folds])}
        largest = np.bincount(self.classes.searchsorted(self.y)).argmax()
        answers = np.full(len(held.truth), largest)
        scores = np.zeros((len(answers), len(self.classes)))
        majority = replace(held, predictions=answers, scores=scores, probabilities=None)
        return {"majority class": majority}

    def _unlearnable(self, held: HeldOut, folds: Sequence[Fold]) -> list[str]:
        """Note the classes that were tested by a model which had seen none of them."""
        if self.classes is None:
            return []
        codes, n_classes = self.classes.searchsorted(self.y), len(self.classes)
        seen = np.array([np.bincount(codes[train], minlength=n_classes) for train, _ in folds])
        unseen = seen[held.folds, held.truth] == 0
        if not unseen.any():
            return []
        return [
            f"{len(np.unique(held.samples[unseen])):,} samples of "
            f"{preview(self.classes[np.unique(held.truth[unseen])])} count as errors, because "
            "their class had no independent sample in the training set."
        ]


def _columns(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    def pooled(name: str) -> np.ndarray:
        parts = [
            pd.Series(one.columns.get(name, np.nan), range(len(one.predictions)))
            for one in outcomes
        ]
        return pd.concat(parts).to_numpy()

    names = dict.fromkeys(name for outcome in outcomes for name in outcome.columns)
    return pd.DataFrame({name: pooled(name) for name in names})


def _classes(model: Any, y: np.ndarray) -> np.ndarray | None:
    if is_regressor(model):
        if y.dtype.kind not in "biuf" or not np.isfinite(y).all():
            raise SeqsvmError(f"Regression needs finite numbers in y, but it holds {preview(y)}.")
        return None
    try:
        classes = np.unique(y)
    except TypeError:
        raise SeqsvmError(f"y mixes kinds of labels: {preview(pd.unique(y))}.") from None
    if len(classes) < 2:
        raise SeqsvmError(f"y has only one class, {preview(classes)}. At least two are needed.")
    return classes


def _positive_class(positive: Any, classes: np.ndarray | None) -> Any:
    if classes is None or len(classes) != 2:
        if positive is not None:
            found = "this is regression" if classes is None else f"there are {len(classes)}"
            raise SeqsvmError(f"A positive class needs exactly two classes, but {found}.")
        return None
    for label in classes.tolist()[::-1]:
        if positive is None or positive == label or str(positive) == str(label):
            return label
    raise unknown_name("class", positive, classes)


def _test_set(
    X: Any, y: Any, classes: np.ndarray | None
) -> tuple[Any, np.ndarray, pd.Index | None]:
    X, ids = collect(X)
    y = per_sample("y_test", y, X, ids)
    if classes is not None and not set(classes.tolist()) & set(y.tolist()):
        raise SeqsvmError(
            f"The test labels ({np.unique(y)[:5].tolist()}) match none of the training labels "
            f"({classes[:5].tolist()})."
        )
    return X, y, ids


def _square(gram: Any) -> Any:
    gram = gram if hasattr(gram, "shape") else np.asarray(gram)
    if len(gram.shape) != 2 or gram.shape[0] != gram.shape[1]:
        raise SeqsvmError(f"A precomputed kernel must be square, but its shape is {gram.shape}.")
    return gram


@cache
def _versions() -> dict[str, str]:
    """Return the versions of Python and of those libraries that are installed as packages."""
    found = {name: one.version for name in _LIBRARIES for one in [*distributions(name=name)][:1]}
    return found | {"python": platform.python_version()}
