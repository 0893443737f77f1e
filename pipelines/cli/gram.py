"""`seqsvm kernel`."""

import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from typer import Argument, Option

from seqsvm.core.errors import SeqsvmError
from seqsvm.pipelines.cli import options
from seqsvm.pipelines.cli.blame import blaming
from seqsvm.pipelines.cli.options import KERNEL_HELP, Cds, Labels, takes_text
from seqsvm.pipelines.files.output import check_outputs
from seqsvm.pipelines.files.text import unpacked_name

if TYPE_CHECKING:
    from seqsvm.kernels.sequences import Sequences

logger = logging.getLogger("seqsvm")

Format = Literal["npy", "tsv", "libsvm"]

_FORMAT_OF_SUFFIX: dict[str, Format] = {"": "npy", ".npy": "npy", ".tsv": "tsv", ".txt": "tsv"}
_FORMAT_OF_SUFFIX |= {".libsvm": "libsvm", ".svm": "libsvm"}


@dataclass(frozen=True)
class LineLabels:
    """The labels that start the lines of LIBSVM's format."""

    heading: ClassVar = "Labels, for --format libsvm"

    labels: options.LabelTable = None
    target: options.Target = None
    label_pattern: options.LabelPattern = None

    def read(self, path: str, cds: bool, text: bool) -> tuple["Sequences", list[str] | None]:
        """Return the sequences; or, if there are labels, those that have one, and their labels."""
        from seqsvm.pipelines.files.sequence_files import read_sequences

        if self == LineLabels():
            return read_sequences(path, cds=cds, text=text).sequences, None
        from seqsvm.pipelines.files.datasets import read_labelled_sequences

        labelling = Labels(self.labels, self.target, self.label_pattern).labelling()
        data = read_labelled_sequences([path], labelling, cds=cds, text=text)
        return data.X, data.y.tolist()


def kernel(
    fasta: Annotated[str, Argument(metavar="FASTA", help="Sequences, or - for standard input.")],
    output: Annotated[
        str, Option("--output", "-o", metavar="GRAM", help="The file, or - for standard output.")
    ],
    targets: LineLabels,
    spec: Annotated[str, Option("--kernel", metavar="SPEC", help=KERNEL_HELP)] = "local-alignment",
    against: Annotated[
        str | None,
        Option(metavar="FASTA", help="Take the columns from this training set, which sets gamma."),
    ] = None,
    form: Annotated[
        Format | None, Option("--format", help="By default, as the output's name ends.")
    ] = None,
    cds: Cds = False,
) -> None:
    """Write a Gram matrix, for use in other programs.

    Rows and columns are in input order. A .npy file may be larger than memory, and the same
    command resumes one that was interrupted.

    Examples:
      seqsvm kernel proteins.fasta --kernel spectrum:k=3 -o gram.npy
      seqsvm kernel proteins.fasta --kernel 'local-alignment+0.3*composition' -o gram.tsv.gz
      seqsvm kernel new.fasta --against proteins.fasta --labels labels.tsv -o new.libsvm
    """
    from seqsvm.kernels.spec import parse_kernel
    from seqsvm.pipelines.cli import gram_formats

    check_outputs([output], [fasta, against, targets.labels])
    form, chosen = form or _format_of(output), parse_kernel(spec)
    if form != "libsvm" and targets != LineLabels():
        raise SeqsvmError(f"The {form} format holds no labels. Only --format libsvm takes them.")
    X, labels = targets.read(fasta, cds, takes_text(chosen))
    Y, known = targets.read(against, cds, takes_text(chosen)) if against else (X, labels)
    with blaming(against or fasta, ids=Y.ids), blaming(fasta, ids=X.ids):
        if form == "npy":
            gram_formats.write_npy(output, chosen, X, Y)
        elif form == "tsv":
            gram_formats.write_labelled(output, chosen, X, Y)
        else:
            numbers = gram_formats.numbered(labels, known) if labels and known else ["0"] * len(X)
            gram_formats.write_libsvm(output, chosen, X, Y, numbers)
    if output != "-":
        logger.info(f"Wrote {output}, {len(X):,} x {len(Y):,}.")


def _format_of(output: str) -> Format:
    if output == "-":
        return "tsv"
    suffix = unpacked_name(output.lower()).suffix
    if suffix not in _FORMAT_OF_SUFFIX:
        raise SeqsvmError(
            f"The name {output} implies no format. Use .npy, .tsv or .libsvm, or give --format."
        )
    return _FORMAT_OF_SUFFIX[suffix]
