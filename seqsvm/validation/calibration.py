"""Probabilities from decision values."""

from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_softmax, softmax
from sklearn.base import BaseEstimator

_LEAST_SLOPE = 1e-3  # per unit of spread: scores that tell nothing still keep their order
_LEAST_SPREAD = 0.05  # of the scores' size, so that rounding in a constant is not magnified
_LIKELIEST_SLOPE = 4.0  # before any sample is seen
_LEAD = 1e-9  # in the logit, so that rounding never ties the favoured class with another


class Calibration(BaseEstimator):
    """Turns scores into probabilities that rank the classes as the scores do.

    For two classes, the log-odds are Platt's (1999) a f + b with a > 0, held on the side of zero
    that the score f is on. For more, a class whose score is d below the best has the logit
    -(a d + c sqrt(d)): a softmax with one temperature, which c lets bend. The targets are smoothed
    as Platt's are, so that a few perfectly separated samples do not yield certainty. A Gamma
    prior on a, worth about one sample, keeps an unlucky few from flattening all probabilities.

    Attributes
    ----------
    spread_ : float
        The unit of f and d: the standard deviation of the training scores, unless that is tiny.
    weights_ : ndarray
        (a, b) for two classes, and (a, c) for more.
    """

    def fit(self, scores: ArrayLike, class_indices: ArrayLike) -> Self:
        """Fit to out-of-fold `scores`: a column per class, or a vector that favours class 1.

        A class that a fold was not trained on has the score -inf there. Its samples are ignored.
        """
        scores, truth = _as_scores(scores), np.asarray(class_indices, np.intp)
        own = scores if scores.ndim == 1 else scores[np.arange(len(truth)), truth]
        scores, truth = scores[np.isfinite(own)], truth[np.isfinite(own)]
        self.spread_, self.weights_ = 1.0, np.array([1.0, 0.0])
        if len(truth):
            known = scores[np.isfinite(scores)]
            self.spread_ = float(max(known.std(), _LEAST_SPREAD * abs(known.mean()))) or 1.0
            fit = _fit_two if scores.ndim == 1 else _fit_many
            self.weights_ = fit(scores / self.spread_, truth)
        return self

    def probabilities(self, scores: ArrayLike) -> np.ndarray:
        """Return one column of probabilities per class."""
        scores = _as_scores(scores)
        f, (slope, second) = scores / self.spread_, self.weights_
        if scores.ndim == 1:
            platt, least = slope * f + second, _LEAST_SLOPE * f
            odds = np.where(scores > 0, np.maximum(platt, least + _LEAD), np.minimum(platt, least))
            return np.column_stack([expit(-odds), expit(odds)])
        logits = np.where(np.isfinite(f), _gap_features(f) @ self.weights_, -np.inf)
        logits[np.arange(len(f)), scores.argmax(axis=1)] += _LEAD
        return softmax(logits, axis=1)

    def columns(
        self, scores: np.ndarray, classes: np.ndarray, all_classes: bool = False
    ) -> dict[str, np.ndarray]:
        """Return the `prediction`, its `probability`, the `score`, and maybe every probability."""
        probabilities = self.probabilities(scores)
        columns = {
            "prediction": classes[probabilities.argmax(axis=1)],
            "probability": probabilities.max(axis=1),
            "score": scores if scores.ndim == 1 else scores.max(axis=1),
        }
        names = [f"probability_{label}" for label in classes] if all_classes else []
        return columns | dict(zip(names, probabilities.T, strict=False))


def _as_scores(scores: ArrayLike) -> np.ndarray:
    array = np.asarray(scores, float)
    return array[:, 1] - array[:, 0] if array.shape[1:] == (2,) else array


def _gap_features(f: np.ndarray) -> np.ndarray:
    known = np.isfinite(f)
    gaps = np.where(known, f.max(axis=1, where=known, initial=-np.inf, keepdims=True) - f, 0)
    return -np.stack([gaps, np.sqrt(gaps)], axis=-1)


def _fit_two(f: np.ndarray, truth: np.ndarray) -> np.ndarray:
    doubt = 1 / (np.bincount(truth, minlength=2) + 2)
    targets = np.where(truth == 1, 1 - doubt[1], doubt[0])
    features = np.column_stack([f - f.mean(), np.ones(len(f))])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = features @ weights
        value = np.mean(np.logaddexp(0, odds) - targets * odds)
        return value, (expit(odds) - targets) @ features / len(f)

    slope, at_mean = _minimize(loss, len(f), lowest_second=-np.inf)
    return np.array([slope, at_mean - slope * f.mean()])


def _fit_many(f: np.ndarray, truth: np.ndarray) -> np.ndarray:
    known, features = np.isfinite(f), _gap_features(f)
    doubt = 1 / (len(truth) + 2)
    targets = doubt * known / known.sum(axis=1, keepdims=True)
    targets[np.arange(len(truth)), truth] += 1 - doubt

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(np.where(known, features @ weights, -np.inf), axis=1)
        gradient = np.tensordot(np.exp(logs) - targets, features)
        return -(targets[known] @ logs[known]) / len(f), gradient / len(f)

    return _minimize(loss, len(f), lowest_second=0)


def _minimize(
    loss: Callable[[np.ndarray], tuple[float, np.ndarray]], n: int, lowest_second: float
) -> np.ndarray:
    """Return the likeliest weights, given their mean `loss` on `n` samples and the prior."""
    from scipy.optimize import minimize

    def total(weights: np.ndarray) -> tuple[float, np.ndarray]:
        (value, gradient), slope = loss(weights), weights[0]
        gradient[0] += (1 / _LIKELIEST_SLOPE - 1 / slope) / n
        return value + (slope / _LIKELIEST_SLOPE - np.log(slope)) / n, gradient

    bounds = [(_LEAST_SLOPE, np.inf), (lowest_second, np.inf)]
    return minimize(total, [1.0, 0.0], jac=True, bounds=bounds, method="L-BFGS-B", tol=1e-12).x
