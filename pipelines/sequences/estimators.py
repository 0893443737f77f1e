"""Sequences in, classes or numbers out."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from seqsvm.core.checks import check_number
from seqsvm.kernels.base import Kernel
from seqsvm.kernels.sequences import Sequences
from seqsvm.machines.classification import SVC
from seqsvm.machines.multiclass import ClassWeight
from seqsvm.machines.regression import SVR
from seqsvm.pipelines.sequences.model import SequenceModel

if TYPE_CHECKING:
    from seqsvm.pipelines.sequences.training import Trained


class SequenceClassifier(ClassifierMixin, SequenceModel):
    """Classifies proteins, DNA or text, with one machine for each class against the rest.

    `SequenceModel` describes the other parameters and attributes.

    Parameters
    ----------
    class_weight : dict or "balanced", default=None
        As in `SVC`. Without it, the boundary between two classes moves to where the inner folds
        give even odds, if that makes clearly fewer errors there.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels. With two, a positive score favours the second.
    calibration_ : Calibration
        Fitted to the scores of the inner folds.

    Examples
    --------
    >>> peptides = ["KKLLKKLW", "KRLLKRIW", "DEEGSDEP", "EDDGSEEP"]
    >>> model = SequenceClassifier().fit(peptides, ["+", "+", "-", "-"])
    >>> model.predict(["RKLLKKIW"]).tolist()
    ['+']
    """

    def __init__(
        self,
        kernel: Kernel | str = "auto",
        C: float | str = "auto",
        *,
        class_weight: ClassWeight = None,
        homology: float | None = 0.4,
        alphabet: str = "auto",
        max_seconds: float = 900,
        random_state: int | None = 0,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.class_weight = class_weight
        self.homology = homology
        self.alphabet = alphabet
        self.max_seconds = max_seconds
        self.random_state = random_state

    def decision_function(self, X: Any) -> np.ndarray:
        """Return a score for each class, or for two classes one that favours the second."""
        return self._scores(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probability of each of `classes_`. The largest is the predicted class's."""
        scores = self._scores(X)
        return self.calibration_.probabilities(scores)

    def make_machine(self) -> SVC:
        if isinstance(self.class_weight, Mapping):
            for label, weight in self.class_weight.items():
                check_number(f"The weight of class {label!r}", weight)
        return SVC("precomputed", class_weight=self.class_weight)

    def tabulate(self, scores: np.ndarray, all_classes: bool = False) -> dict[str, np.ndarray]:
        return self.calibration_.columns(scores, self.classes_, all_classes)

    def _decide(self, X: Sequences) -> np.ndarray:
        return self.machine_.decision_function(X)

    def _keep(self, trained: "Trained") -> None:
        super()._keep(trained)
        assert trained.calibration is not None
        self.classes_, self.calibration_ = self.machine_.classes_, trained.calibration


class SequenceRegressor(RegressorMixin, SequenceModel):
    """Predicts a number from a sequence. C and `epsilon` apply to the standardised targets.

    `SequenceModel` describes the other parameters, and the attributes.

    Parameters
    ----------
    epsilon : float, default=0.1
        Errors within so many standard deviations of the targets are free.
    """

    def __init__(
        self,
        kernel: Kernel | str = "auto",
        C: float | str = "auto",
        *,
        epsilon: float = 0.1,
        homology: float | None = 0.4,
        alphabet: str = "auto",
        max_seconds: float = 900,
        random_state: int | None = 0,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.epsilon = epsilon
        self.homology = homology
        self.alphabet = alphabet
        self.max_seconds = max_seconds
        self.random_state = random_state

    def make_machine(self) -> SVR:
        check_number("epsilon", self.epsilon, "[0, inf)")
        return SVR("precomputed", epsilon=self.epsilon)

    def tabulate(self, scores: np.ndarray, all_classes: bool = False) -> dict[str, np.ndarray]:
        return {"prediction": scores}

    def _decide(self, X: Sequences) -> np.ndarray:
        return self.machine_.predict(X)
