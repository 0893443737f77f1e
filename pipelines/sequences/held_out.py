"""What a model trained on some rows makes of sequences that it has not seen."""

from dataclasses import replace

import numpy as np

from seqsvm.kernels.sequences import Sequences
from seqsvm.pipelines.sequences.training import Trained, Trainer
from seqsvm.validation.runner import Outcome


def held_out(
    trainer: Trainer, y: np.ndarray, train: np.ndarray, test: np.ndarray | Sequences
) -> Outcome:
    """Train on the rows `train`, and predict the rows or the new sequences `test`.

    The positional kernel refuses other lengths. Were it ruled out for that, one held-out sequence
    would change the model of all, so only those that it refuses go to the best other kernel.
    """
    trained = trainer.train(y, train)
    X = test if isinstance(test, Sequences) else trainer.X[test]
    accepted = trained.accepts(X)
    details = {
        "comparison": trained.comparison,
        "reason": trained.reason,
        "kernel": trained.machine.kernel,
        "usable rows": np.flatnonzero(trained.accepts(trainer.X)),
        "refused": not accepted.all(),
    }
    if accepted.all():
        if isinstance(test, np.ndarray) and trained.matrix.samples is trainer.X:
            scores = trained.machine.decision_rows(trained.matrix.gram, test)
        else:
            scores = trained.scores(X)
        return replace(_outcome(trained, scores), details=details)
    general = trainer.train(y, train, positional=False)
    outcome = _outcome(general, general.scores(X))
    if accepted.any():
        own = _outcome(trained, trained.scores(X[accepted]))
        for name in "predictions", "scores", "probabilities":
            if getattr(own, name) is not None:
                getattr(outcome, name)[accepted] = getattr(own, name)
    return replace(outcome, details=details)


def _outcome(trained: Trained, scores: np.ndarray) -> Outcome:
    if trained.calibration is None:
        return Outcome(scores)
    probabilities, classes = trained.calibration.probabilities(scores), trained.machine.classes_
    return Outcome(classes[probabilities.argmax(axis=1)], classes, scores, probabilities)
