"""The classifier's preprocessing, from measurements to standardised log values."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from sklearn.base import clone

from seqsvm.core.errors import SeqsvmError
from seqsvm.pipelines.microarray.imputation import ProbeImputer
from seqsvm.pipelines.microarray.preprocessing import (
    LogTransformer,
    MissingProbeFilter,
    ProbeScaler,
    QuantileNormalizer,
    VariationFilter,
)

if TYPE_CHECKING:
    from seqsvm.pipelines.microarray.classifier import ExpressionClassifier

_DAMPING = 0.5


class Steps(NamedTuple):
    """The fitted transformers, in their order. All work in place."""

    log: LogTransformer
    quantile: QuantileNormalizer | None
    imputer: ProbeImputer
    scaler: ProbeScaler

    def normalize(self, values: np.ndarray) -> np.ndarray:
        """Put measurements on the training samples' log scale."""
        self.log.apply(values)
        return self.quantile.apply(values) if self.quantile else values

    def standardize(self, normalized: np.ndarray) -> np.ndarray:
        """Fill the missing values, and centre and scale each probe."""
        return self.scaler.apply(self.imputer.apply(normalized))

    def describe(self, usable: np.ndarray) -> list[str]:
        """Say what was decided, given the mask of the probes that passed the filters."""
        dropped = np.count_nonzero(~usable)
        filtered = f"Left out {dropped:,} of {len(usable):,} probes as mostly missing or too flat."
        return [self.log.describe(), filtered] if dropped else [self.log.describe()]

    def restricted(self, probes: np.ndarray) -> "Steps":
        """Return the steps for a table of only these `probes`."""
        scaler = clone(self.scaler)
        scaler.mean_, scaler.scale_ = self.scaler.mean_[probes], self.scaler.scale_[probes]
        return self._replace(imputer=self.imputer.restricted(probes), scaler=scaler)


def learn_steps(
    model: "ExpressionClassifier", values: np.ndarray, gaps: np.ndarray
) -> tuple[Steps, np.ndarray]:
    """Fit each step to the training `values`, which it standardises in place.

    Returns the steps, and the mask of the probes that pass the filters. Neighbours are sought only
    for those of them in the mask `gaps`, which says where values will need filling.
    """
    log = LogTransformer(model.log, model.floor, model.ceiling).learn(values)
    log.apply(values)
    quantile = QuantileNormalizer().learn(values) if model.quantile else None
    if quantile:
        quantile.apply(values)
    usable = MissingProbeFilter(model.max_missing).learn(values).support_
    usable &= VariationFilter(model.most_variable).learn(values).support_
    if not usable.any():
        raise SeqsvmError("No probe is left: each is constant, or missing in too many samples.")
    imputer = ProbeImputer(strategy=model.impute).learn(values, np.flatnonzero(gaps & usable))
    if gaps.any():
        imputer.apply(values)
    scaler = ProbeScaler(_DAMPING).learn(values)
    scaler.apply(values)
    return Steps(log, quantile, imputer, scaler), usable
