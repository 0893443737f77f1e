"""Training a model into a file, and opening it again, with a record of what it was trained on."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seqsvm.core.errors import SeqsvmError
from seqsvm.pipelines.files.text import name_of

if TYPE_CHECKING:
    from seqsvm.pipelines.files.datasets import Labelled

logger = logging.getLogger("seqsvm")

_APPLICABLE = ("ExpressionClassifier", "SequenceClassifier", "SequenceRegressor")


def train_into(
    output: str, model: Any, data: "Labelled", positive: str | None, inputs: Iterable[str | None]
) -> None:
    """Fit `model` to `data` and save it."""
    import numpy as np
    from sklearn.base import is_classifier

    from seqsvm.pipelines.files.model_file import save
    from seqsvm.validation.inputs import positive_class

    classes = np.unique(data.y) if is_classifier(model) else None
    record = {
        "files": [Path(name_of(path)).name for path in inputs if path],
        "n_samples": len(data.y),
        "target": str(data.y.name),
        "class_counts": None if classes is None else data.y.value_counts().to_dict(),
        "positive": positive_class(positive or data.positive, classes),
    }
    save(model.fit(data.X, data.y, groups=data.groups), output, record)
    _name_positive(record["positive"])
    logger.info(f"Wrote {output}, trained on {len(data.y):,} samples.")


@dataclass(frozen=True)
class Saved:
    """A model that the command line can apply, and which of two classes is the positive one."""

    model: Any
    positive: Any

    @classmethod
    def open(cls, path: str) -> "Saved":
        """Load a model file, and name its positive class."""
        from seqsvm.pipelines.files.model_file import load_with_metadata

        model, about = load_with_metadata(path)
        if (name := type(model).__name__) not in _APPLICABLE:
            raise SeqsvmError(
                f"{path} holds the class {name}, but this command takes only "
                f"{', '.join(_APPLICABLE)}. Use it from Python, with seqsvm.load."
            )
        if not is_trained(model):
            raise SeqsvmError(f"{path} holds a model that was never trained.")
        saved = cls(model, positive_of(model, about))
        _name_positive(saved.positive)
        return saved

    @property
    def of_expression(self) -> bool:
        """Whether the model takes a matrix, and not sequences."""
        return type(self.model).__name__ == "ExpressionClassifier"

    @property
    def sign(self) -> int:
        """The factor that makes the model's scores and weights favour the positive class."""
        return -1 if self.positive is not None and self.positive == self.model.classes_[0] else 1


def is_trained(model: Any) -> bool:
    """Whether `model` has fitted attributes."""
    return any(name.endswith("_") for name in vars(model))


def positive_of(model: Any, about: dict[str, Any]) -> Any:
    """Return the positive class of a loaded model, or `None` if it has not two classes."""
    from seqsvm.validation.inputs import positive_class

    return positive_class(about["metadata"].get("positive"), getattr(model, "classes_", None))


def _name_positive(positive: Any) -> None:
    if positive is not None:
        logger.info(f"The positive class is {str(positive)!r}.")
