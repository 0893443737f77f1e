"""`seqsvm microarray train` and `evaluate`."""

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from typer import Argument, Option

from seqsvm.core.errors import SeqsvmError
from seqsvm.pipelines.cli.blame import blaming
from seqsvm.pipelines.cli.evaluation import Results, Validation, check_apart
from seqsvm.pipelines.cli.options import Labels, ModelOutput, SamplesIn, Seed
from seqsvm.pipelines.cli.saved import train_into
from seqsvm.pipelines.cli.targets import is_quantity
from seqsvm.pipelines.cli.terminal import recorded_notes
from seqsvm.pipelines.files.output import check_outputs

if TYPE_CHECKING:
    from seqsvm.pipelines.files.datasets import Labelled
    from seqsvm.validation.result import Evaluation

Matrix = Annotated[
    str,
    Argument(metavar="MATRIX", help="GEO series matrix or SOFT, GCT, RES, PCL, TSV, CSV or xlsx."),
]


@dataclass(frozen=True)
class Cohort:
    """How to read a matrix and its clinical data."""

    heading: ClassVar = "Cohort"

    time: Annotated[
        str | None, Option(metavar="COLUMN", help="Follow-up time, to label by relapse.")
    ] = None
    event: Annotated[
        str | None,
        Option(metavar="COLUMN[=VALUE]", help="Whether follow-up ended in an event."),
    ] = None
    horizon: Annotated[
        float | None,
        Option(metavar="TIME", help="An event by then is a relapse. In the units of --time."),
    ] = None
    covariates: Annotated[
        list[str] | None, Option(metavar="A,B", help="Clinical columns to add to the model.")
    ] = None
    annotation: Annotated[
        str | None, Option(metavar="TABLE", help="A platform table with gene symbols.")
    ] = None
    samples_in: SamplesIn = None

    def read(self, path: str, labels: Labels, probes: Any = ()) -> "Labelled":
        """Read the labelled samples, with their covariates after their probes."""
        from seqsvm.pipelines.files.datasets import read_labelled_expression

        names = [name.strip() for listed in self.covariates or () for name in listed.split(",")]
        labelling = labels.labelling(
            covariates=[*filter(None, names)],
            time=self.time,
            event=self.event,
            horizon=self.horizon,
        )
        data = read_labelled_expression(
            path,
            labelling,
            annotation=self.annotation,
            samples_in=self.samples_in,
            probe_ids=probes,
        )
        return data if data.covariates is None else replace(data, X=data.X.join(data.covariates))


@dataclass(frozen=True)
class Preprocessing:
    """The parameters of `ExpressionClassifier` that prepare the values."""

    heading: ClassVar = "Preprocessing"

    log: Annotated[Literal["auto", "yes", "no"], Option(help="Whether to take log2.")] = "auto"
    floor: Annotated[
        float | None,
        Option(metavar="X", help="Raise lower values to this. By default, learned from the data."),
    ] = None
    ceiling: Annotated[float | None, Option(metavar="X", help="Cut higher values to this.")] = None
    quantile: Annotated[bool, Option("--quantile", help="Normalise quantiles.")] = False
    max_missing: Annotated[
        float, Option(metavar="SHARE", help="Drop probes that are missing in more of the samples.")
    ] = 0.5
    most_variable: Annotated[
        float, Option(metavar="SHARE|N", help="Keep only the probes that vary most.")
    ] = 1.0
    impute: Annotated[
        Literal["mean", "median", "neighbors"], Option(help="How to fill missing values.")
    ] = "mean"


@dataclass(frozen=True)
class Signature:
    """The parameters of `ExpressionClassifier` that choose and weigh the probes."""

    heading: ClassVar = "Model"

    n_probes: Annotated[
        str,
        Option(
            "--probes",
            metavar="SIZE",
            help="The signature's size: a number, auto (chosen in inner folds), a list such as "
            "10,30,100 to average over, or average (over 8, 16, ... 512).",
        ),
    ] = "average"
    selection: Annotated[
        Literal["rfe", "filter"], Option(help="Eliminate by SVM weights, or rank by --statistic.")
    ] = "rfe"
    statistic: Annotated[
        Literal["welch", "fisher", "golub", "mann-whitney"], Option(help="The filter's score.")
    ] = "welch"
    step: Annotated[
        float, Option(metavar="SHARE", help="The most that a round of elimination drops.")
    ] = 0.5
    C: Annotated[float, Option("-C", "--cost", metavar="X", help="The SVM's penalty.")] = 1.0


def train(
    matrix: Matrix,
    output: ModelOutput,
    labels: Labels,
    cohort: Cohort,
    preprocessing: Preprocessing,
    signature: Signature,
    seed: Seed = 0,
) -> None:
    """Train a gene signature, and save it.

    Labels come from a table, a CLS file, or the matrix's own sample characteristics.

    Examples:
      seqsvm microarray train expression.tsv --labels samples.tsv -o relapse.model
      seqsvm microarray train GDS507.soft.gz --target 'disease state' --probes 20 -o rcc.model
    """
    inputs = [matrix, labels.labels, cohort.annotation]
    check_outputs([output], inputs)
    data = cohort.read(matrix, labels)
    model = _classifier(data, preprocessing, signature, seed)
    train_into(output, model, data, labels.positive, inputs)


def evaluate(
    matrix: Matrix,
    labels: Labels,
    cohort: Cohort,
    validation: Validation,
    results: Results,
    preprocessing: Preprocessing,
    signature: Signature,
    seed: Seed = 0,
) -> None:
    """Estimate a gene signature's error on new patients.

    Every step is learned anew in each fold. The default is balanced leave-one-out, and 10x3
    folds above 100 samples.

    Examples:
      seqsvm microarray evaluate expression.tsv --labels samples.tsv --report relapse.html
      seqsvm microarray evaluate GSE1_series_matrix.txt.gz --time months --event dead --horizon 60
      seqsvm microarray evaluate train.gct --labels train.cls --test new.gct --test-labels new.cls
    """
    tested = validation.test_files([matrix], labels)
    if len(tested) > 1:
        raise SeqsvmError("--test takes one matrix.")
    inputs = [matrix, labels.labels, cohort.annotation, *tested, validation.test_labels]
    results.check(inputs)
    with recorded_notes() as notes:
        data, test = cohort.read(matrix, labels), None
        if tested:
            unannotated = replace(cohort, annotation=None)
            test = unannotated.read(tested[0], validation.test_labelling(labels), data.X.columns)
            check_apart(data, test, labels, same_files=tested == [matrix])
    model = _classifier(data, preprocessing, signature, seed)
    with blaming(*tested, ids=test.y.index if test else ()):
        result = validation.run(model, labels, data, test)
    text = f"{result.summary()}\n\n{_curve(result)}"
    result.notes += notes
    results.write(result, text, data.y.name, inputs)


def _classifier(
    data: "Labelled", preprocessing: Preprocessing, signature: Signature, seed: int
) -> Any:
    from seqsvm.pipelines.microarray.classifier import ExpressionClassifier

    if is_quantity(data.y):
        raise SeqsvmError(
            f"{data.source}: the {data.y.name} is a quantity, and a signature needs classes. "
            "Choose another --target, or label by --time, --event and --horizon."
        )
    data.require_two_classes()
    settings = asdict(preprocessing) | asdict(signature)
    settings["n_probes"] = _sizes(signature.n_probes)
    if (kept := preprocessing.most_variable) > 1 and kept.is_integer():
        settings["most_variable"] = int(kept)
    covariates = None if data.covariates is None else data.covariates.columns.tolist()
    return ExpressionClassifier(
        **settings, covariates=covariates, genes=data.symbols, random_state=seed
    )


def _sizes(text: str) -> str | int | list[int]:
    if text in ("average", "auto"):
        return text
    sizes = [int(size) if size.strip().isdecimal() else 0 for size in text.split(",")]
    if not all(sizes):
        raise SeqsvmError(
            f"--probes takes a number above 0, a list of those, auto or average, not {text!r}."
        )
    return sizes if len(sizes) > 1 else sizes[0]


def _curve(result: "Evaluation") -> str:
    errors = result.tables["curve"].pivot(index="n_features", columns="method", values="error")
    table = errors[::-1].rename_axis(index="probes", columns=None).reset_index()
    heading = "Error against probes remaining. The lowest point flatters: quote the error above."
    return f"{heading}\n\n{table.to_string(index=False, float_format='{:.3f}'.format)}"
