"""Options that several commands take."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from typer import Argument, Option

if TYPE_CHECKING:
    from seqsvm.pipelines.files.labels import Labelling

KERNEL_HELP = (
    "Such as spectrum:k=3 or 'local-alignment:beta=0.5+0.3*composition'. The kernels are spectrum, "
    "mismatch, gapped-kmer, smith-waterman, local-alignment, waterman-eggert, edit-distance, "
    "subsequence, weighted-degree, composition and embedding."
)

ModelInput = Annotated[str, Argument(metavar="MODEL", help="A file that train wrote.")]
Input = Annotated[
    str, Argument(metavar="INPUT", help="Sequences or a matrix, or - for standard input.")
]
ModelOutput = Annotated[
    str, Option("--output", "-o", metavar="MODEL", help="The model file to write.")
]
TableOutput = Annotated[
    str | None,
    Option("--output", "-o", metavar="TABLE", help="Write here, not to standard output."),
]
Seed = Annotated[int, Option(metavar="N", min=0, help="Seeds the folds and permutations.")]
Cds = Annotated[
    bool, Option("--cds", help="Take the translations of a GenBank or EMBL file's CDS features.")
]
SamplesIn = Annotated[
    Literal["rows", "columns"] | None,
    Option(help="Which way round a plain matrix is. By default, told from its ids and shape."),
]
LabelTable = Annotated[
    str | None, Option(metavar="TABLE", help="A table with ids in its first column.")
]
Target = Annotated[
    str | None,
    Option(metavar="COLUMN", help="What to predict. By default, the table's second column."),
]
LabelPattern = Annotated[
    str | None,
    Option(metavar="REGEX", help="Label by the first group of this, in each header or id."),
]


@dataclass(frozen=True)
class Labels:
    """Where the labels are, and which samples to use."""

    heading: ClassVar = "Labels"

    labels: LabelTable = None
    target: Target = None
    label_pattern: LabelPattern = None
    positive: Annotated[
        str | None,
        Option(
            metavar="CLASS",
            help="Of two, the class of interest. By default, the last by name that is no control.",
        ),
    ] = None
    where: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=VALUE", help="Use only such samples. Takes != too; repeatable."),
    ] = None
    groups: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Keep samples together in folds, as by patient or batch."),
    ] = None

    def labelling(self, **more: Any) -> "Labelling":
        """Return these options in the form that the readers take."""
        from seqsvm.pipelines.files.labels import Labelling

        where = self.where or ()
        return Labelling(self.labels, self.target, self.label_pattern, where, self.groups, **more)


def takes_text(estimator: Any) -> bool:
    """Whether a kernel, or a model through its kernel, is set to take any character."""
    settings = estimator.get_params().items()
    return any(name.endswith("alphabet") and value == "text" for name, value in settings)
