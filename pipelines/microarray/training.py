"""Linear machines on ever fewer probes of one training set, and the model that they make."""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from seqsvm.core import parallel
from seqsvm.core.checks import check_integer, check_number
from seqsvm.core.errors import SeqsvmError, unknown_name
from seqsvm.machines.classification import SVC
from seqsvm.pipelines.microarray.cohort import Cohort
from seqsvm.pipelines.microarray.covariates import encode, learn_coding
from seqsvm.pipelines.microarray.linear import Design, LinearModel, average, flattened, losses
from seqsvm.pipelines.microarray.steps import learn_steps
from seqsvm.selection.products import Products, squared_norms
from seqsvm.selection.refits import Refits
from seqsvm.selection.schedule import elimination_counts
from seqsvm.selection.scores import check_score, score_features, strongest
from seqsvm.validation.calibration import Calibration
from seqsvm.validation.runner import Fold
from seqsvm.validation.splitters import codes_of, make_folds

if TYPE_CHECKING:
    from seqsvm.pipelines.microarray.classifier import ExpressionClassifier

SELECTIONS = ("rfe", "filter")
CENTROID_PROBES = 50

_NAMED_COUNTS = {"average": [2**i for i in range(3, 10)], "auto": [2**i for i in range(1, 11)]}
_INNER_FOLDS = 5
_TOL = 1e-8  # elimination amplifies any slack, until the samples' order changes the signature


def candidate_counts(n_probes: Any, available: int) -> list[int]:
    """Return the signature sizes that the parameter `n_probes` stands for, largest first."""
    if isinstance(n_probes, str) and n_probes not in _NAMED_COUNTS:
        raise unknown_name("setting of n_probes", n_probes, [*_NAMED_COUNTS, "a number"])
    counts = _NAMED_COUNTS[n_probes] if isinstance(n_probes, str) else np.ravel(n_probes).tolist()
    for count in counts or [n_probes]:
        check_integer("n_probes", count)
    return sorted({min(count, available) for count in counts}, reverse=True)


def curve_counts(n_probes: object, available: int) -> list[int]:
    """Return the sizes on the error curves: all probes, the candidates and the powers of two."""
    powers = (2**i for i in range(available.bit_length()))
    return sorted({available, *candidate_counts(n_probes, available), *powers}, reverse=True)


def chooses_count(model: "ExpressionClassifier") -> bool:
    """Return whether inner folds choose one of the candidate sizes, which are else averaged."""
    return isinstance(model.n_probes, str) and model.n_probes == "auto"


def check_parameters(model: "ExpressionClassifier") -> None:
    """Refuse bad settings before any work, even those that only the error curves would meet."""
    if model.selection not in SELECTIONS:
        raise unknown_name("selection method", model.selection, SELECTIONS)
    check_score(model.statistic)
    check_number("C", model.C)
    check_number("step", model.step, "(0, 1)")
    candidate_counts(model.n_probes, 1)
    if model.random_state is not None:
        check_integer("random_state", model.random_state, low=0)


class Trained(NamedTuple):
    """The final model, the signature sizes that it averages, and its map to probabilities."""

    model: LinearModel
    counts: list[int]
    calibration: Calibration


class Training:
    """One training set, preprocessed, with everything that is learned from it.

    It sees only the `rows` of the cohort, labels and groups. Inner folds repeat every step that
    uses labels, and share the preprocessing and the first Gram matrix, which use none.

    Attributes
    ----------
    classes, y
        The sorted labels, and each sample's index among them.
    candidates
        The signature sizes that the model averages over or chooses from.
    stops
        The sizes at which a path has a model, from all the usable probes down to one.
    """

    def __init__(
        self,
        model: "ExpressionClassifier",
        cohort: Cohort,
        rows: np.ndarray,
        labels: np.ndarray,
        groups: np.ndarray | None,
        gaps: np.ndarray,
    ) -> None:
        check_parameters(model)
        cohort = cohort.take(rows)
        self.model, self.groups = model, None if groups is None else groups[rows]
        self.classes, self.y = np.unique(labels[rows], return_inverse=True)
        if len(self.classes) < 2:
            raise SeqsvmError(f"The training samples are of one class, {str(self.classes[0])!r}.")
        class_weight = _by_index(model.class_weight, self.classes, labels)
        self._machine = SVC("precomputed", model.C, class_weight=class_weight)
        self.rows = np.arange(len(rows))
        self.steps, self.usable = learn_steps(model, cohort.values, gaps)
        self.candidates = candidate_counts(model.n_probes, int(self.usable.sum()))
        self.stops = curve_counts(model.n_probes, int(self.usable.sum()))
        self.coding = learn_coding(cohort.covariates)
        self.design = Design(cohort.values, encode(self.coding, cohort.covariates, len(rows)))
        self._products = Products.of(cohort.values, np.flatnonzero(self.usable))
        self._term_share = 1 / max(1, len(self.coding))
        self._term_gram = self._term_share * self.design.terms @ self.design.terms.T

    def prepare(self, cohort: Cohort) -> Design:
        """Preprocess other samples, in place."""
        probes = self.steps.standardize(self.steps.normalize(cohort.values))
        return Design(probes, encode(self.coding, cohort.covariates, len(probes)))

    def path(self, selection: str) -> dict[int, LinearModel]:
        """Return the model on each number of probes in `stops`."""
        return dict(self._walk(selection, self.rows, self.stops))

    def finish(self, path: dict[int, LinearModel] | None = None) -> Trained:
        """Make and calibrate the final model, from the chosen selection's `path` if it is known."""
        path = path or self._candidate_models(self.rows)
        y, scores = self._score_inner_folds()
        counts = self.candidates
        if chooses_count(self.model) and len(y):
            counts = [min(counts, key=lambda count: (*losses(scores[count], y), count))]
        mean = np.mean([scores[count] for count in counts], axis=0)
        model = average([path[count] for count in counts])
        return Trained(model, counts, Calibration().fit(flattened(mean), y))

    def uncalibrated(self) -> LinearModel:
        """Return the final model, with no inner folds unless they choose its size."""
        if chooses_count(self.model):
            return self.finish().model
        return average([*self._candidate_models(self.rows).values()])

    def covariates_only(self) -> LinearModel:
        """Return the model that sees no probes."""
        refits = Refits(self._machine, self.y, self.rows)
        refits.fit(self._term_gram, _TOL)
        return self._linear(refits, self.rows[:0], np.empty((len(refits.intercepts), 0)))

    def nearest_centroid(self) -> LinearModel:
        """Return the model that answers the nearest class mean, on the filter's best probes."""
        probes = self._products.features[strongest(self._filter_scores(self.rows), CENTROID_PROBES)]
        values = self.design.probes[:, probes]
        centroids = np.array([values[self.y == c].mean(axis=0) for c in range(len(self.classes))])
        # Less what all classes share, minus the mean squared distance is linear in the sample.
        linear = np.column_stack([2 * centroids / len(probes), -(centroids**2).mean(axis=1)])
        linear = np.diff(linear, axis=0) if len(linear) == 2 else linear - linear.mean(axis=0)
        no_terms = np.zeros((len(linear), self.design.terms.shape[1]))
        return LinearModel(probes, linear[:, :-1], no_terms, linear[:, -1])

    def _filter_scores(self, rows: np.ndarray) -> np.ndarray:
        return score_features(self.model.statistic, self.design.probes, self.y, rows)[self.usable]

    def _candidate_models(self, rows: np.ndarray) -> dict[int, LinearModel]:
        stops = [stop for stop in self.stops if stop >= self.candidates[-1]]
        path = dict(self._walk(self.model.selection, rows, stops))
        return {count: path[count] for count in self.candidates}

    def _score_inner_folds(self) -> tuple[np.ndarray, dict[int, np.ndarray]]:
        """Return the classes of the inner folds' held-out samples, and their scores by size."""
        folds = self._inner_folds()

        def score(fold: Fold) -> dict[int, np.ndarray]:
            held_out = Design(*(part[fold[1]] for part in self.design))
            models = self._candidate_models(fold[0])
            return {count: model.scores(held_out) for count, model in models.items()}

        by_fold = parallel.run(score, folds, label="Calibrating")
        scores = {count: np.vstack([part[count] for part in by_fold]) for count in self.candidates}
        return np.concatenate([self.y[test] for _, test in folds]), scores

    def _inner_folds(self) -> list[Fold]:
        """Split the samples, but never hold out a sample or group that is all of its class."""
        units = self.rows if self.groups is None else codes_of(self.groups)
        if not units.any():  # one batch, as when the only other is held out
            units = self.rows
        folds = []
        for train, test in make_folds(_INNER_FOLDS, self.y, units, self.model.random_state):
            needed = np.isin(units[test], units[~np.isin(self.y, self.y[train])])
            folds.append((np.union1d(train, test[needed]), test[~needed]))
        return folds

    def _walk(
        self, selection: str, rows: np.ndarray, stops: Collection[int]
    ) -> Iterator[tuple[int, LinearModel]]:
        """Fit a machine on `rows`, drop the weakest probes, and start the next from it."""
        products, refits = self._products, Refits(self._machine, self.y, rows)
        if selection == "rfe":
            counts = elimination_counts(len(products.features), stops, self.model.step)
            merit = np.zeros(len(products.features))
        else:
            counts, merit = list(stops), self._filter_scores(rows)
        for count in counts:
            parallel.stop_if_cancelled()
            kept = strongest(merit, count)
            products = products.keep(kept)
            # As a mean over probes, the kernel keeps one scale, so one C suits every size.
            share = 1 / len(products.features)
            refits.fit(share * products.matrix + self._term_gram, _TOL)
            weights = products.weights(share * refits.coefficients)
            merit = squared_norms(weights) if selection == "rfe" else merit[kept]
            if count in stops:
                yield count, self._linear(refits, products.features, weights)

    def _linear(self, refits: Refits, probes: np.ndarray, weights: np.ndarray) -> LinearModel:
        terms = self._term_share * refits.coefficients @ self.design.terms
        return LinearModel(probes, weights, terms, refits.intercepts)


def _by_index(class_weight: Any, classes: np.ndarray, labels: np.ndarray) -> Any:
    """Key a dict of weights by position among `classes`, which may lack some of the `labels`."""
    if not isinstance(class_weight, dict):
        return class_weight
    for label in set(class_weight) - set(labels):
        raise unknown_name("class", label, np.unique(labels))
    return {index: class_weight.get(label, 1.0) for index, label in enumerate(classes)}
