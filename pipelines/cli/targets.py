"""What users mean by the names of sequence files, and by labels that are numbers."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from seqsvm.core.errors import SeqsvmError, preview

if TYPE_CHECKING:
    import pandas as pd

_FEW_CLASSES = 10
_PART = re.compile(r"[\W_]*(train|test)(ing)?[\W_]*", re.IGNORECASE)


def class_and_path(argument: str) -> tuple[str | None, str]:
    """Split CLASS=FILE. The class of any other argument is `None`."""
    name, _, path = argument.partition("=")
    is_named = name and path and "/" not in name and not Path(argument).exists()
    return (name, path) if is_named else (None, argument)


def paths_of(files: list[str]) -> list[str]:
    """Return the arguments without their classes."""
    return [class_and_path(file)[1] for file in files]


def as_training_classes(tested: "pd.Series", trained: "pd.Series") -> "pd.Series":
    """Match the classes that files stand for, as in test.pos.fasta and train.pos.fasta."""
    known = {_PART.sub("", name): name for name in trained.unique()}
    matched = tested.map(lambda name: known.get(_PART.sub("", name)))
    matched = tested.where(tested.isin(trained), matched)
    if matched.isna().any():
        raise SeqsvmError(
            f"The test class {preview(tested[matched.isna()].unique())} is none of "
            f"{preview(trained.unique())}. Name each file's class, as in --test CLASS=FILE."
        )
    return matched


def is_quantity(labels: "pd.Series") -> bool | None:
    """Whether labels are measurements, and not classes named by numbers. `None` is a doubt."""
    counts = labels.value_counts()
    numbers = counts.index[counts.index.str.fullmatch(r"[-+\d.,eE]*\d")]
    if len(counts) <= 2 or 2 * len(numbers) <= len(counts):
        return False
    if len(counts) <= _FEW_CLASSES and not numbers.str.contains(r"[.,]\d*[1-9]|[eE]-").any():
        return False
    if counts.median() <= 2:
        return True
    return None if len(numbers) == len(counts) else False
