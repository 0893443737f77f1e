"""What the two `evaluate` commands share: their options, the run, and its outputs."""

import logging
import shlex
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from typer import Option

from seqsvm.core.errors import SeqsvmError, preview
from seqsvm.pipelines.cli.options import Labels
from seqsvm.pipelines.files.output import atomic_write, check_outputs, write_tsv
from seqsvm.pipelines.files.text import name_of

if TYPE_CHECKING:
    from seqsvm.pipelines.files.datasets import Labelled
    from seqsvm.validation.result import Evaluation

logger = logging.getLogger("seqsvm")


@dataclass(frozen=True)
class Validation:
    """How to estimate the error."""

    heading: ClassVar = "Validation"

    cv: Annotated[
        str | None,
        Option(metavar="SCHEME", help="Folds (5), folds x repeats (5x10), loo or balanced-loo."),
    ] = None
    test: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="Score this independent set, in place of folds unless --cv."),
    ] = None
    test_labels: Annotated[
        str | None, Option(metavar="TABLE", help="The test set's labels. By default, --labels.")
    ] = None
    test_where: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=VALUE", help="Choose the test samples. By default, as --where."),
    ] = None
    permutations: Annotated[
        int, Option(metavar="N", help="Repeat on shuffled labels this often, for a p-value.")
    ] = 0

    def test_files(self, training_files: list[str], labels: Labels) -> list[str]:
        """Return the files of the test set, which `--test-where` alone finds among the others."""
        if self.test_labels and not self.test and not self.test_where:
            raise SeqsvmError("--test-labels needs a test set. Give its file with --test.")
        if self.test and not self.test_labels and ".cls" in Path(labels.labels or "").suffixes:
            raise SeqsvmError(f"{labels.labels} labels by position, so --test needs --test-labels.")
        return self.test or (training_files if self.test_where else [])

    def test_labelling(self, labels: Labels) -> Labels:
        """Return how to label the test set: as the training set, but for what is given here."""
        table, where = self.test_labels or labels.labels, self.test_where or labels.where
        return replace(labels, labels=table, where=where, groups=None)

    def run(
        self, model: Any, labels: Labels, data: "Labelled", test: "Labelled | None"
    ) -> "Evaluation":
        """Validate `model`."""
        from seqsvm.validation.evaluation import evaluate

        return evaluate(
            model,
            data.X,
            data.y,
            cv=int(self.cv) if self.cv and self.cv.isdecimal() else self.cv,
            groups=data.groups,
            random_state=model.random_state,
            test=(test.X, test.y) if test else None,
            positive=labels.positive or data.positive,
            permutations=self.permutations,
        )


@dataclass(frozen=True)
class Results:
    """Where the result goes."""

    heading: ClassVar = "Results"

    json: Annotated[bool, Option("--json", help="Print the whole result as one object.")] = False
    report: Annotated[
        str | None, Option(metavar="PAGE.html", help="Write a page with plots and methods.")
    ] = None
    predictions: Annotated[
        str | None, Option(metavar="TABLE", help="Write each sample's held-out prediction.")
    ] = None

    def check(self, inputs: Sequence[str | None]) -> None:
        """Refuse, before the work, the outputs that would fail after it."""
        if "-" in (self.report, self.predictions):
            raise SeqsvmError("Standard output takes the result. Give the other outputs a file.")
        check_outputs([self.report, self.predictions], inputs)

    def write(
        self, result: "Evaluation", text: str, target: object, inputs: Sequence[str | None]
    ) -> None:
        """Write the files, and then print `text` or the JSON."""
        with atomic_write(None) as printed, ExitStack() as files:
            printed.write((result.to_json() if self.json else text) + "\n")
            if self.predictions:
                table = result.predictions.reset_index()
                if result.positive is not None:
                    table = table.rename(columns={"score": f"score_{result.positive}"})
                write_tsv(files.enter_context(atomic_write(self.predictions)), table)
            if self.report:
                from seqsvm.pipelines.report.page import write_report

                write_report(
                    result,
                    self.report,
                    title=f"Predicting {target} from {Path(name_of(inputs[0] or '')).name}",
                    inputs=list(dict.fromkeys(inputs)),
                    command=shlex.join(["seqsvm", *sys.argv[1:]]),
                )
                logger.info(f"Wrote {self.report}.")


def check_apart(data: "Labelled", test: "Labelled", labels: Labels, same_files: bool) -> None:
    """Refuse a test set that holds training samples, and warn of one that shares their groups."""
    if same_files and (both := data.y.index.intersection(test.y.index).tolist()):
        raise SeqsvmError(
            f"{preview(both, 3)} would be both trained and tested on. Give another file to --test, "
            "or part the samples with --where and --test-where."
        )
    for name, groups in test.annotations.items():
        if data.groups is None or str(name).lower() != str(labels.groups).lower():
            continue
        if shared := sorted(set(data.groups) & set(groups)):
            logger.warning(
                f"The test set is not independent: it shares the {name} {preview(shared)} with "
                "the training set."
            )
