"""One model on one data set: its folds, its test set, its permutations and their result."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from seqsvm.core.config import memory_budget, thread_count
from seqsvm.core.errors import SeqsvmError, preview
from seqsvm.core.parallel import in_turn, run, spread
from seqsvm.validation import records
from seqsvm.validation.held_out import HeldOut
from seqsvm.validation.permutation import permute
from seqsvm.validation.result import Evaluation
from seqsvm.validation.runner import Fold, FoldRunner, Outcome
from seqsvm.validation.splitters import describe_cv, make_folds

_MATRICES_PER_RUN = 4  # the size of the samples or of their Gram matrix, whichever is larger
_LEAVE_ONE_OUT_BIAS = (
    "Leave-one-out makes the held-out sample's class rarer in training, which can push a weak "
    "model below chance. Balanced leave-one-out (balanced-loo) has no such bias."
)


@dataclass
class Study:
    """A validation whose inputs have been checked. `classes` is `None` for regression."""

    model: Any
    runner: FoldRunner
    y: np.ndarray
    classes: np.ndarray | None
    positive: Any
    seed: int
    permutations: int

    def cross_validate(self, cv: Any, ids: pd.Index | None) -> Evaluation:
        """Return the result of the folds `cv`."""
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
            "cv": cv
            if isinstance(cv, Integral | str) or hasattr(cv, "split")
            else "a list of folds",
            "validation": describe_cv(cv, len(folds), groups is not None),
        }
        if self._is_textbook(folds) and result.auc < 0.5:
            result.notes.append(_LEAVE_ONE_OUT_BIAS)
        if self.permutations:
            result.permuted_errors = np.array(self._permuted_errors(cv))
        return result

    def score_test_set(self, X: Any, y: np.ndarray, ids: pd.Index | None) -> Evaluation:
        """Return the result on other samples, of the model trained on all of these."""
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
        runner, regression = self.runner, self.classes is None
        return make_folds(cv, y, runner.groups, self.seed, regression=regression, X=runner.X)

    def _is_textbook(self, folds: Sequence[Fold]) -> bool:
        return all(len(train) == len(self.y) - 1 for train, _ in folds)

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

    def _permuted_errors(self, cv: Any) -> list[float]:
        """Run permutations side by side, unless each may want the whole memory budget."""
        task, numbers = partial(self._permuted_error, cv), range(self.permutations)
        width = max(getattr(self.runner.X, "shape", self.y.shape))
        needed = _MATRICES_PER_RUN * 8 * len(self.y) * width * thread_count()
        locally = run if needed <= memory_budget() else in_turn
        return spread(task, numbers, label="Permuting labels", locally=locally)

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
                "model": records.one_line(repr(self.model)),
                "parameters": records.parameters_of(self.model),
                "method": self.runner.method,
                "n_training_samples": len(self.y),
                "n_folds": len(folds),
                "n_groups": None if groups is None else len(pd.unique(groups)),
                "random_state": self.seed,
                "permutations": self.permutations,
            },
            versions=dict(records.versions()),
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
