"""What the selectors share. scikit-learn checks a table column by column, so they pass it whole."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import check_array, check_X_y, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data


class MaskSelector(SelectorMixin, BaseEstimator):
    """Keeps the features of the mask `support_`."""

    support_: np.ndarray

    def transform(self, X: Any) -> Any:
        """Return the kept features."""
        if _numbers_of(X) is None:
            return super().transform(X)
        return self._kept_features(X, dtype=None)

    def _training_set(self, X: Any, y: Any, **rules: Any) -> tuple[Any, np.ndarray]:
        """Return the checked samples and labels, and note the features' names."""
        values, rules = _numbers_of(X), self._rules() | rules
        if values is None:
            return validate_data(self, X, y, **rules)
        validate_data(self, X, y, skip_check_array=True)
        return check_X_y(values, y, estimator=self, **rules)

    def _kept_features(self, X: Any, **rules: Any) -> Any:
        check_is_fitted(self)
        values, rules = _numbers_of(X), self._rules() | rules
        if values is None:
            return validate_data(self, X, reset=False, **rules)[:, self.support_]
        validate_data(self, X, reset=False, skip_check_array=True)
        return check_array(values, estimator=self, input_name="X", **rules)[:, self.support_]

    def _rules(self) -> dict[str, Any]:
        return {"dtype": float, "ensure_all_finite": not get_tags(self).input_tags.allow_nan}

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_


def _numbers_of(X: Any) -> np.ndarray | None:
    """Return the values of a DataFrame that holds plain numbers."""
    values = X.to_numpy() if hasattr(X, "iloc") and X.ndim == 2 else None
    return values if values is not None and values.dtype.kind in "fiu" else None
