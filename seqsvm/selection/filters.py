"""Selection of features one at a time, by a score."""

from typing import Any, Self

from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets

from seqsvm.core.checks import check_integer
from seqsvm.core.errors import SeqsvmError
from seqsvm.selection.scores import score_features, strongest
from seqsvm.selection.selector import MaskSelector


class SelectByScore(MaskSelector):
    """Keep the `k` features that best separate the classes, each judged alone.

    Parameters
    ----------
    statistic : {"welch", "fisher", "golub", "mann-whitney"}, default="welch"
        The score; `seqsvm.selection.scores` has the formulas. Missing values are skipped.
    k : int, default=50
        How many features to keep. If there are fewer, all are kept.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        Larger is better.
    support_ : ndarray of shape (n_features,)
        The mask of the kept features.
    """

    def __init__(self, statistic: str = "welch", k: int = 50) -> None:
        self.statistic = statistic
        self.k = k

    def fit(self, X: Any, y: Any) -> Self:
        """Score the columns of `X` against the classes `y`."""
        check_integer("k", self.k)
        rules = {"order": "C", "force_writeable": True, "ensure_all_finite": "allow-nan"}
        X, y = self._training_set(X, y, **rules)
        check_classification_targets(y)
        if (y == y[0]).all():
            raise SeqsvmError("Scoring features needs two classes or more, but y has one class.")
        self.scores_ = score_features(self.statistic, X, y)
        self.support_ = strongest(self.scores_, self.k)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags
