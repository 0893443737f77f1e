"""Classifiers made of two-class machines: against the rest, in pairs, or along a decision DAG."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from seqsvm.core.checks import check_number
from seqsvm.core.errors import SeqsvmError, preview, unknown_name
from seqsvm.kernels.base import Samples
from seqsvm.kernels.precomputed import check_finite
from seqsvm.kernels.vectors.base import VectorKernel
from seqsvm.kernels.weighted_sums import Terms
from seqsvm.machines.base import KernelMachine
from seqsvm.machines.expansion import in_batches
from seqsvm.machines.inputs import check_labels
from seqsvm.machines.pairs import DecisionDag, votes
from seqsvm.machines.tasks import Task, pair_tasks

SCHEMES = ("ovr", "ovo", "dag")
_SIGNS = np.array([-1.0, 1.0])
_VALUES_AT_ONCE = 2**22  # kernel values that a DAG holds

ClassWeight = Mapping[Any, float] | str | None


class KernelClassifier(ClassifierMixin, KernelMachine):
    """A kernel machine for classes, whose tasks have the targets -1 and +1.

    Parameters
    ----------
    multiclass : {"ovr", "ovo", "dag"}, default="ovr"
        "ovr" has a machine for each class against the rest. The others have one for each pair
        (0, 1), (0, 2), ..., positive for the later class, as is the one machine of two classes.
        "ovo" counts all their votes, and "dag" asks only those on one path (Platt et al. 2000).
    class_weight : dict or "balanced", default=None
        Multiplies the weight of each class's samples.

    Attributes
    ----------
    classes_ : array
    class_weight_, n_support_ : arrays of shape (n_classes,)
        The weight of each class, and its support vectors, which `support_` lists class by class.
    """

    multiclass: str
    class_weight: ClassWeight

    def decision_function(self, X: Any) -> np.ndarray:
        """Return a score for each class, or for two classes one that favours the second."""
        if not hasattr(self, "classes_") or self._scheme != "dag":
            return self._apply(self.decide_scores, X)
        step = max(1, _VALUES_AT_ONCE // max(1, len(self.support_)))
        return in_batches(self._walk, self._new_samples(X), step)

    def predict(self, X: Any) -> np.ndarray:
        """Return the class of each sample."""
        if hasattr(self, "classes_") and self._scheme == "dag":
            return self.classes_[self.decision_function(X).argmax(axis=1)]
        return super().predict(X)

    @property
    def _scheme(self) -> str:
        return "binary" if len(self.classes_) == 2 else self.multiclass

    def check_parameters(self) -> None:
        super().check_parameters()
        if self.multiclass not in SCHEMES:
            raise unknown_name("multiclass scheme", self.multiclass, SCHEMES)

    def _check_targets(self, y: Any) -> np.ndarray:
        return check_labels(y)

    def make_tasks(self, y: np.ndarray, weights: np.ndarray) -> list[Task]:
        classes = np.unique(y)
        codes = classes.searchsorted(y)
        class_weights = self._class_weights(classes, codes)
        weights = weights * class_weights[codes]
        present = np.bincount(codes, weights) > 0
        self.classes_, self.class_weight_ = classes[present], class_weights[present]
        if len(self.classes_) < 2:
            which = "they" if weights.all() else "those with a sample_weight and class_weight"
            raise SeqsvmError(
                f"A classifier needs samples of two classes, but {which} have "
                + (f"one class only, {preview(self.classes_)}." if present.any() else "none.")
            )
        places, kept = weights.nonzero()[0], present.nonzero()[0]
        if self._scheme in ("ovo", "dag"):
            return pair_tasks([places[codes[places] == code] for code in kept.tolist()], weights)
        codes, weights = codes[places], weights[places]
        positives = kept[1:] if len(kept) == 2 else kept
        return [Task(places, _SIGNS.take(codes == code), weights) for code in positives]

    def _class_weights(self, classes: np.ndarray, codes: np.ndarray) -> np.ndarray:
        given = self.class_weight
        if given is None:
            return np.ones(len(classes))
        if given == "balanced":
            return len(codes) / len(classes) / np.bincount(codes)
        if not isinstance(given, Mapping):
            raise SeqsvmError(f"class_weight must be a dict, 'balanced' or None, not {given!r}.")
        labels = classes.tolist()
        strangers = [label for label in given if label not in labels]
        if strangers and any(label not in given for label in labels):  # a fold may lack a class
            raise unknown_name("class, for class_weight,", strangers[0], labels)
        for label, weight in given.items():
            check_number(f"The weight of class {label!r}", weight, "[0, inf)")
        return np.array([given.get(label, 1) for label in labels], float)

    def _arrange_support(self, support: np.ndarray, y: np.ndarray) -> np.ndarray:
        codes = self.classes_.searchsorted(y[support])
        self.n_support_ = np.bincount(codes, minlength=len(self.classes_))
        return support[codes.argsort(kind="stable")]

    def decide_scores(self, scores: np.ndarray) -> np.ndarray:
        k = len(self.classes_)
        if self._scheme == "ovo":
            return votes(scores, k, with_confidence=True)
        if self._scheme == "dag":
            return DecisionDag.of_scores(k).merits(scores)
        return scores[:, 0] if self._scheme == "binary" else scores

    def predict_scores(self, scores: np.ndarray) -> np.ndarray:
        if self._scheme == "binary":
            return self.classes_[(scores[:, 0] > 0).astype(np.intp)]
        if self._scheme == "ovo":  # a tied vote goes to the first class, as in LIBSVM
            merits = votes(scores, len(self.classes_), with_confidence=False)
        else:
            merits = self.decide_scores(scores)
        return self.classes_[merits.argmax(axis=1)]

    def is_close_call(self, scores: np.ndarray, doubt: float) -> bool:
        if self._scheme != "ovr":
            return bool(np.abs(scores).min() < doubt)
        ranked = np.sort(scores)
        return bool((ranked[:, -1] - ranked[:, -2]).min() < 2 * doubt)

    def _dag(self) -> DecisionDag:
        return DecisionDag(Terms.of(self.dual_coef_), self.intercept_, len(self.classes_))

    def _walk(self, samples: Samples) -> np.ndarray:
        dag, kernel, support = self._once(self._dag), self.kernel_, self.support_vectors_
        if kernel is None:
            check_finite(samples)
            return dag.merits(samples.take(self.support_, axis=1))
        if isinstance(kernel, VectorKernel) or kernel.explicit:  # quicker than choosing among them
            return dag.merits(kernel.gram(samples, support))
        return dag.merits_on_demand(
            samples.shape[0],
            lambda rows, columns: kernel.gram(samples[rows], support[columns]),
            self.n_support_,
        )
