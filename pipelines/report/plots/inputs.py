"""Taking what a plot needs from an evaluation, or saying why it cannot be drawn."""

import numpy as np
import pandas as pd

from seqsvm.core.errors import SeqsvmError
from seqsvm.validation.held_out import HeldOut
from seqsvm.validation.result import Evaluation


class NotApplicable(SeqsvmError):
    """A plot that this evaluation holds nothing for. A report leaves it out."""


def checked(result: Evaluation) -> Evaluation:
    """Return `result` if it is an evaluation, and not, say, the model."""
    if not isinstance(result, Evaluation):
        raise SeqsvmError(f"Expected what seqsvm.evaluate returns, not a {type(result).__name__}.")
    return result


def classes_of(result: Evaluation) -> np.ndarray:
    """Return the classes of an evaluation that has some."""
    if (classes := checked(result).classes) is None:
        raise NotApplicable("This plot needs classes. For regression, try `predicted`.")
    return classes


def methods_of(result: Evaluation) -> dict[str, HeldOut]:
    """Return the predictions of the model, and of each baseline that looks at the samples."""
    _, *rivals = result.baseline_held_out.items()
    return {"model": result.held_out, **dict(rivals)}


def table_of(result: Evaluation, name: str, model: str) -> pd.DataFrame:
    """Return one of the tables that the evaluation of a `model` holds."""
    if name not in checked(result).tables:
        raise NotApplicable(f"This plot needs the table {name!r}, from evaluating {model}.")
    return result.tables[name]
