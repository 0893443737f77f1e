"""Training on some rows of a data set, as `fit` and each fold of `evaluate` do it."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier

from seqsvm.core.checks import check_integer, check_number
from seqsvm.core.config import memory_budget
from seqsvm.core.errors import SeqsvmError, preview
from seqsvm.core.progress import track
from seqsvm.kernels.sequences import Sequences, guess_alphabet
from seqsvm.machines.base import KernelMachine
from seqsvm.pipelines.sequences import choice, wording
from seqsvm.pipelines.sequences.candidates import (
    POSITIONAL,
    Candidate,
    candidates,
    given_kernel,
    named_alphabet,
    parts_of,
)
from seqsvm.pipelines.sequences.grams import Grams, Matrix, check_memory
from seqsvm.pipelines.sequences.grouping import find_groups, inner_groups
from seqsvm.pipelines.sequences.inner_folds import InnerFolds
from seqsvm.pipelines.sequences.residues import find_stranger, letter_counts, residues_of
from seqsvm.validation.calibration import Calibration
from seqsvm.validation.splitters import codes_of

if TYPE_CHECKING:
    from seqsvm.pipelines.sequences.model import SequenceModel

_COMPARED_WHOLE, _COMPARED_SAMPLE = 6000, 4000  # sequences: a larger set is tuned on a sample
_FEWEST_OF_A_CLASS = 10  # in that sample, where there are as many


class Trained(NamedTuple):
    """A machine on some rows of `matrix`, and how it was chosen."""

    machine: KernelMachine
    matrix: Matrix
    calibration: Calibration | None
    comparison: pd.DataFrame
    reason: str

    def accepts(self, X: Sequences) -> np.ndarray:
        """Mark the sequences that can be scored: all, unless "auto" chose the positional kernel."""
        if len(self.comparison) == 1 or choice.chosen_name(self.comparison) != POSITIONAL:
            return np.ones(len(X), bool)
        alphabet = self.matrix.kernel.get_params()["alphabet"]
        trained_on = self.matrix.samples[self.matrix.places[:1]]
        return X.encode(alphabet).lengths == trained_on.encode(alphabet).lengths

    def bound(self) -> KernelMachine:
        """Return the machine with its kernel and support sequences, ready for new samples."""
        return self.machine.bind(self.matrix.kernel, self.matrix.samples)

    def scores(self, X: Sequences) -> np.ndarray:
        """Return the decision values of sequences that the matrix does not cover."""
        machine = self.bound()
        return getattr(machine, "decision_function", machine.predict)(X)


class Trainer:
    """Holds what all trainings on one data set share: its groups and Gram matrices.

    `alphabet` is that of the whole set. Each training guesses its own.
    """

    def __init__(
        self,
        model: "SequenceModel",
        X: Sequences,
        y: np.ndarray,
        groups: np.ndarray | None,
        *,
        many: bool = False,
    ) -> None:
        self.model, self.X, self.classifies = model, X, is_classifier(model)
        self._machine = model.make_machine()
        self._C: Any = None if isinstance(model.C, str) and model.C == "auto" else model.C
        if self._C is not None or model.C is None:
            check_number("C, unless it is 'auto',", model.C, "(0, inf]")
            self._machine.set_params(C=model.C)
        if model.random_state is not None:
            check_integer("random_state", model.random_state, low=0)
        check_number("max_seconds", model.max_seconds, "(0, inf]")
        self._kernel = given_kernel(model.kernel)
        self._named = named_alphabet(model.alphabet, self._kernel)
        self.alphabet = self._named or guess_alphabet(X)
        self._lengths = X.encode(self.alphabet).lengths
        self.is_of_one_kind = self._check_data(y)
        self.groups, self.grouping = find_groups(X, self.alphabet, model.homology, groups)
        keep = many or len(X) <= _COMPARED_WHOLE
        self.grams = Grams(X, self._machine.gram_dtype(len(X)), keep=keep)

    def train(self, y: np.ndarray, rows: np.ndarray, *, positional: bool = True) -> Trained:
        """Choose, calibrate and fit on the `rows` alone, maybe without the `positional` kernel."""
        y, labels = y[rows], codes_of(y[rows]) if self.classifies else None
        centre, unit = (0.0, None) if self.classifies else (y.mean(), float(y.std()) or 1.0)
        targets = y if unit is None else (y - centre) / unit
        X, lengths = self.X[rows], self._lengths[rows]
        alphabet = self._named or guess_alphabet(X)
        groups = inner_groups(X, alphabet, codes_of(self.groups[rows]), labels)
        one_length = positional and not np.ptp(lengths)
        listed = candidates(self._kernel, alphabet, lengths, self.model.max_seconds, one_length)
        sample, seed = self._sample(len(rows), labels, listed), self.model.random_state
        whole = len(sample) == len(rows)
        inner = InnerFolds(self._machine, targets[sample], groups[sample], seed)
        trials, matrix = self._compare(listed, rows[sample], inner, whole=whole)
        chosen = choice.choose(trials)
        matrix = matrix or self._grams_for(chosen.candidate).matrix(chosen.candidate.kernel, rows)
        final = chosen
        if self.classifies and not whole:  # a sample's scores are on another scale
            first = InnerFolds(self._machine, targets, groups, seed, count=1)
            final = first.tune(chosen.candidate, matrix, chosen.C)
        machine = clone(self._machine).set_params(kernel=chosen.candidate.kernel, C=chosen.C)
        machine.fit_rows(matrix.gram, matrix.by_row(targets), matrix.places)
        machine.intercept_ += final.offset
        if unit is not None:
            machine.dual_coef_ *= unit
            machine.intercept_ = machine.intercept_ * unit + centre
        table = choice.comparison(listed, trials, chosen, unit)
        reason = wording.reason(table, len(sample), regression=not self.classifies)
        return Trained(machine, matrix, final.calibration, table, reason)

    def _grams_for(self, candidate: Candidate) -> Grams:
        """The positional kernel has no matrix of the whole set if its lengths differ."""
        if candidate.name == POSITIONAL and np.ptp(self._lengths):
            return Grams(self.X, self.grams.dtype, keep=False)
        return self.grams

    def _check_data(self, y: np.ndarray) -> bool:
        """Refuse what cannot be learned, and return whether no sequence seems of another kind."""
        classes = np.unique(y) if self.classifies else y[:0]
        if len(classes) == 1:
            raise SeqsvmError(f"y has only one class, {preview(classes)}. At least two are needed.")
        if not self._lengths.any():
            raise SeqsvmError("Every training sequence is empty.")
        check_memory(len(y), len(classes) if len(classes) > 2 else 1)
        counts = letter_counts(residues_of(self.X, self.alphabet))
        stranger = find_stranger(self.X, self.alphabet, counts)
        if stranger and not self._named:
            raise SeqsvmError(
                f"{stranger}, as most of its training set is. Leave it out, or name the alphabet."
            )
        return not stranger

    def _sample(self, n: int, labels: np.ndarray | None, listed: Sequence[Candidate]) -> np.ndarray:
        """Return the places to tune on: all, or a sample whose matrix fits, with every class."""
        parts = max(len(parts_of(one.kernel)) for one in listed if one.affordable)
        held = int((memory_budget() / np.dtype(self.grams.dtype).itemsize / parts) ** 0.5)
        if n <= min(_COMPARED_WHOLE, held):
            return np.arange(n)
        labels = np.zeros(n, np.intp) if labels is None else labels
        rng, sizes = np.random.default_rng(self.model.random_state), np.bincount(labels)
        order = np.lexsort((rng.random(n), labels))
        ranks = np.arange(n) - np.repeat(sizes.cumsum() - sizes, sizes)
        turns = np.where(ranks < _FEWEST_OF_A_CLASS, ranks - n, ranks / np.repeat(sizes, sizes))
        return np.sort(order[turns.argsort(kind="stable")[: min(_COMPARED_SAMPLE, held)]])

    def _compare(
        self, listed: Sequence[Candidate], rows: np.ndarray, inner: InnerFolds, *, whole: bool
    ) -> tuple[list[choice.Trial], Matrix | None]:
        """Return each kernel's best trial on the `rows`, and a lone kernel's `whole` matrix."""
        sampled = None if whole else Grams(self.X[rows], self.grams.dtype)
        places = rows if whole else np.arange(len(rows))
        affordable = [candidate for candidate in listed if candidate.affordable]
        trials: list[choice.Trial] = []
        with track("Comparing kernels" if affordable[1:] else None, len(affordable)) as advance:
            for candidate in affordable:
                with nullcontext() if whole else self.grams.spare_memory():
                    matrix = (sampled or self._grams_for(candidate)).matrix(
                        candidate.kernel, places
                    )
                trials.append(inner.tune(candidate, matrix, self._C, rivals=trials))
                if whole and len(affordable) == 1:
                    return trials, matrix
                del matrix
                advance(1)
        return trials, None
