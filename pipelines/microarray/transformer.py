"""What the preprocessing steps share: scikit-learn's interface, over unchecked array methods."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data


class ProbeStep(BaseEstimator, ABC):
    """A step that learns from a samples x probes table, in which NaN marks a missing value."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from the training samples `X`."""
        return self.learn(self._checked(X, force_writeable=True))

    @abstractmethod
    def learn(self, values: np.ndarray) -> Self:
        """Do as `fit`, on a C-contiguous float64 array that needs no checking."""

    def _checked(self, X: Any, reset: bool = True, **options: bool) -> np.ndarray:
        # scikit-learn would look at each of a table's many columns, for longer than a step takes.
        values = X.to_numpy(float, na_value=np.nan) if isinstance(X, pd.DataFrame) else X
        values = check_array(
            values, dtype=float, order="C", ensure_all_finite="allow-nan", estimator=self, **options
        )
        validate_data(self, X, reset=reset, skip_check_array=True)
        return values

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class ProbeTransformer(OneToOneFeatureMixin, TransformerMixin, ProbeStep):
    """A step that changes values. A sample's result never depends on the rest of its batch."""

    def transform(self, X: Any) -> np.ndarray:
        """Return the transformed copy of `X`."""
        check_is_fitted(self)
        return self.apply(self._checked(X, reset=False, copy=True))

    @abstractmethod
    def apply(self, values: np.ndarray) -> np.ndarray:
        """Do as `transform`, but in place and with no checking."""


class ProbeFilter(SelectorMixin, ProbeStep):
    """A step that keeps the probes in its mask `support_`."""

    support_: np.ndarray

    def transform(self, X: Any) -> np.ndarray:
        """Return the kept probes of `X`."""
        kept = self.get_support()
        return self._checked(X, reset=False).compress(kept, axis=1)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_
