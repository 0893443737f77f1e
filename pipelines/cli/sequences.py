"""`seqsvm sequences train` and `evaluate`."""

import logging
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from typer import Argument, Option

from seqsvm.core.errors import SeqsvmError, preview
from seqsvm.pipelines.cli.blame import blaming
from seqsvm.pipelines.cli.evaluation import Results, Validation, check_apart
from seqsvm.pipelines.cli.options import KERNEL_HELP, Cds, Labels, ModelOutput, Seed, takes_text
from seqsvm.pipelines.cli.saved import train_into
from seqsvm.pipelines.cli.targets import as_training_classes, class_and_path, is_quantity, paths_of
from seqsvm.pipelines.cli.terminal import recorded_notes
from seqsvm.pipelines.files.output import check_outputs

if TYPE_CHECKING:
    from seqsvm.pipelines.files.datasets import Labelled

logger = logging.getLogger("seqsvm")


Files = Annotated[
    list[str],
    Argument(
        metavar="FASTA...",
        help="FASTA, GenBank or UniProt text, or - for standard input. Without other labels each "
        "file is a class, named after it or as in CLASS=FILE.",
    ),
]


@dataclass(frozen=True)
class Machine:
    """The parameters of `SequenceClassifier` and `SequenceRegressor`."""

    heading: ClassVar = "Model"

    kernel: Annotated[
        str, Option(metavar="SPEC", help=f"{KERNEL_HELP} With auto, a few are compared.")
    ] = "auto"
    C: Annotated[str, Option("-C", "--cost", metavar="X", help="The SVM's penalty.")] = "auto"
    homology: Annotated[
        str,
        Option(metavar="X|none", help="Sequences this similar, from 0 to 1, stay in one fold."),
    ] = "0.4"
    alphabet: Annotated[
        Literal["auto", "protein", "dna", "text"], Option(help="What the sequences are.")
    ] = "auto"
    max_seconds: Annotated[
        int, Option(metavar="S", help="The most one-core time for a kernel that auto tries.")
    ] = 900
    balanced: Annotated[
        bool, Option("--balanced", help="Weigh classes equally, whatever their sizes.")
    ] = False
    regression: Annotated[
        bool | None,
        Option(
            "--regression/--classification",
            help="Whether the target is a quantity. By default, told from its values.",
            show_default=False,
        ),
    ] = None

    def estimator(self, regression: bool, seed: int) -> Any:
        """Return the untrained model."""
        from seqsvm.kernels.spec import parse_kernel
        from seqsvm.pipelines.sequences.estimators import SequenceClassifier, SequenceRegressor

        if regression and self.balanced:
            raise SeqsvmError("--balanced weighs classes, and regression has none.")
        settings: dict[str, Any] = {
            "kernel": self.kernel if self.kernel == "auto" else parse_kernel(self.kernel),
            "C": _number_or_word("-C", self.C, "auto", "auto"),
            "homology": _number_or_word("--homology", self.homology, "none", None),
            "alphabet": self.alphabet,
            "max_seconds": self.max_seconds,
            "random_state": seed,
        }
        if regression:
            return SequenceRegressor(**settings)
        return SequenceClassifier(**settings, class_weight="balanced" if self.balanced else None)

    def read(self, files: list[str], labels: Labels, cds: bool) -> "Labelled":
        """Read labelled sequences. Their labels are floats if they are a quantity."""
        from seqsvm.pipelines.files.annotations import SampleTable
        from seqsvm.pipelines.files.datasets import read_labelled_sequences

        names = [class_and_path(file)[0] for file in files]
        text = takes_text(self.estimator(False, 0))
        if any(names) and (labels.labels or labels.label_pattern):
            raise SeqsvmError("Label either by CLASS=FILE, or by --labels or --label-pattern.")
        labelling = labels.labelling(numeric=bool(self.regression))
        data = read_labelled_sequences(paths_of(files), labelling, names=names, cds=cds, text=text)
        quantity = self.regression is None and is_quantity(data.y)
        if quantity is None:
            raise SeqsvmError(
                f"The {data.y.name} ({preview(data.y.unique())}) may be a quantity or "
                f"{data.y.nunique()} classes. Give --regression or --classification."
            )
        if quantity:
            logger.info(f"The {data.y.name} is taken as a quantity, so this is regression.")
            table = SampleTable(data.y.to_frame(), data.source)
            return replace(data, y=table.numbers(str(data.y.name)))
        return data

    def estimator_for(self, data: "Labelled", seed: int) -> Any:
        """Return the untrained model that suits the labels."""
        if not _is_numeric(data):
            data.require_two_classes()
        return self.estimator(_is_numeric(data), seed)


def train(
    files: Files,
    output: ModelOutput,
    labels: Labels,
    machine: Machine,
    cds: Cds = False,
    seed: Seed = 0,
) -> None:
    r"""Train a classifier of sequences, or a regression, and save it.

    Examples:
      seqsvm sequences train proteins.fasta --labels labels.tsv -o families.model
      seqsvm sequences train bound.fasta unbound.fasta --positive bound -o sites.model
      seqsvm sequences train proteins.fasta --label-pattern 'family=(\S+)' -o families.model
      seqsvm sequences train enzymes.fasta --labels assays.csv --target tm --regression -o tm.model
    """
    inputs = [*paths_of(files), labels.labels]
    check_outputs([output], inputs)
    data = machine.read(files, labels, cds)
    with blaming(*paths_of(files), ids=data.y.index):
        train_into(output, machine.estimator_for(data, seed), data, labels.positive, inputs)


def evaluate(
    files: Files,
    labels: Labels,
    validation: Validation,
    results: Results,
    machine: Machine,
    cds: Cds = False,
    seed: Seed = 0,
) -> None:
    """Estimate a model's error on new sequences.

    Homologues stay in one fold, and the kernel and C are chosen anew in each. The default is 5
    folds. --test may name a file per class.

    Examples:
      seqsvm sequences evaluate proteins.fasta --labels labels.tsv --report families.html
      seqsvm sequences evaluate proteins.fasta --labels labels.tsv --kernel spectrum:k=3 --json
      seqsvm sequences evaluate yes=a.fasta no=b.fasta --test yes=c.fasta no=d.fasta
    """
    tested = validation.test_files(files, labels)
    inputs = [*paths_of(files), labels.labels, *paths_of(tested), validation.test_labels]
    results.check(inputs)
    with recorded_notes() as notes:
        data, test = machine.read(files, labels, cds), None
        model = machine.estimator_for(data, seed)
        if tested:
            alike = replace(machine, regression=_is_numeric(data))
            test = alike.read(tested, validation.test_labelling(labels), cds)
            if not (labels.labels or labels.label_pattern or validation.test_labels):
                test = replace(test, y=as_training_classes(test.y, data.y))
            check_apart(data, test, labels, same_files=tested == files)
    with (
        blaming(*paths_of(files), ids=data.y.index),
        blaming(*paths_of(tested), ids=test.y.index if test else ()),
    ):
        result = validation.run(model, labels, data, test)
    text = result.summary()
    result.notes += notes
    results.write(result, text, data.y.name, inputs)


def _number_or_word(option: str, text: str, word: str, meaning: Any) -> Any:
    try:
        return meaning if text.lower() == word else float(text)
    except ValueError:
        raise SeqsvmError(f"{option} takes a number or {word}, not {text!r}.") from None


def _is_numeric(data: "Labelled") -> bool:
    return data.y.dtype.kind == "f"
