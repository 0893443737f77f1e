"""Classifiers made of two-class machines: against the rest, in pairs, or along a decision DAG."""

from collections.abc import Callable, Mapping
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from seqsvm.core.checks import check_number
from seqsvm.core.errors import SeqsvmError, preview, unknown_name
from seqsvm.machines.base import KernelMachine, Task
from seqsvm.machines.inputs import check_labels

SCHEMES = ("ovr", "ovo", "dag")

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
        samples = self._new_samples(X)
        if self._scheme != "dag":
            return self._decide(self._scores(samples))
        return self._descend(
            samples.shape[0], lambda rows, machine: self._scores(samples[rows], machine)[:, 0]
        )

    def predict(self, X: Any) -> np.ndarray:
        """Return the class of each sample."""
        if hasattr(self, "classes_") and self._scheme == "dag":
            return self.classes_[self.decision_function(X).argmax(axis=1)]
        return super().predict(X)

    @property
    def _scheme(self) -> str:
        return "binary" if len(self.classes_) == 2 else self.multiclass

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.multiclass not in SCHEMES:
            raise unknown_name("multiclass scheme", self.multiclass, SCHEMES)

    def _check_targets(self, y: Any) -> np.ndarray:
        return check_labels(y)

    def _tasks(self, y: np.ndarray, weights: np.ndarray) -> list[Task]:
        classes = np.unique(y)
        codes = classes.searchsorted(y)
        class_weights = self._class_weights(classes, codes)
        weights = weights * class_weights[codes]
        present = np.bincount(codes, weights) > 0
        self.classes_, self.class_weight_ = classes[present], class_weights[present]
        if len(self.classes_) < 2:
            raise SeqsvmError(
                "A classifier needs two classes, but the samples with positive weight have "
                + (f"one class only, {preview(self.classes_)}." if present.any() else "none.")
            )
        places, kept = weights.nonzero()[0], present.nonzero()[0]

        def task(places: np.ndarray, positive: int) -> Task:
            return Task(places, np.where(codes[places] == positive, 1.0, -1.0), weights[places])

        if self._scheme in ("binary", "ovr"):
            return [task(places, code) for code in (kept[1:] if len(kept) == 2 else kept)]
        members = {code: places[codes[places] == code] for code in kept}
        return [task(np.append(members[a], members[b]), b) for a, b in combinations(kept, 2)]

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

    def _decide(self, scores: np.ndarray) -> np.ndarray:
        if self._scheme == "ovo":
            later, earlier = self._sides()
            return self._votes(scores) + _squash(scores @ (later - earlier))
        if self._scheme == "dag":
            return self._descend(len(scores), lambda rows, machine: scores[rows, machine])
        return scores[:, 0] if self._scheme == "binary" else scores

    def _predict(self, scores: np.ndarray) -> np.ndarray:
        if self._scheme == "binary":
            return self.classes_[(scores[:, 0] > 0).astype(np.intp)]
        # A tied vote goes to the first class, as in LIBSVM.
        merits = self._votes(scores) if self._scheme == "ovo" else self._decide(scores)
        return self.classes_[merits.argmax(axis=1)]

    def _is_close_call(self, scores: np.ndarray, doubt: float) -> bool:
        if self._scheme != "ovr":
            return bool(np.abs(scores).min() < doubt)
        ranked = np.sort(scores)
        return bool((ranked[:, -1] - ranked[:, -2]).min() < 2 * doubt)

    def _sides(self) -> tuple[np.ndarray, np.ndarray]:
        """Return which class each pair's machine is for, and against, as rows of indicators."""
        identity = np.eye(len(self.classes_))
        earlier, later = np.triu_indices(len(identity), 1)
        return identity[later], identity[earlier]

    def _votes(self, scores: np.ndarray) -> np.ndarray:
        later, earlier = self._sides()
        return (scores > 0) @ (later - earlier) + earlier.sum(axis=0)

    def _descend(self, n: int, ask: Callable[[np.ndarray, int], np.ndarray]) -> np.ndarray:
        """Walk the DAG, where the first class left meets the last. Score by rounds survived."""
        k = len(self.classes_)
        first, merits = np.zeros(n, np.intp), np.empty((n, k))
        for depth in range(k - 1):
            nodes = first.copy()
            for a in np.unique(nodes).tolist():
                b, rows = a + k - 1 - depth, (nodes == a).nonzero()[0]
                scores = ask(rows, a * (2 * k - a - 1) // 2 + b - a - 1)
                margin, later_wins = _squash(np.abs(scores)), scores > 0
                merits[rows, np.where(later_wins, a, b)] = depth - margin
                merits[rows, np.where(later_wins, b, a)] = depth + 1 + margin
                first[rows] += later_wins
        return merits


def _squash(confidences: np.ndarray) -> np.ndarray:
    """Map into (-1/3, 1/3), which orders ties and never outweighs a vote."""
    return confidences / (3 * (np.abs(confidences) + 1))
