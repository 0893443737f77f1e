"""The tree of commands."""

from typing import Annotated

import typer

from seqsvm.pipelines.cli import explanation, gram, inspection, microarray, prediction, sequences
from seqsvm.pipelines.cli.frame import add_commands, flattened, new_group
from seqsvm.pipelines.cli.session import Session


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("seqsvm", version("seqsvm"))
        raise typer.Exit


def _root(
    context: typer.Context,
    session: Session,
    version: Annotated[
        bool,
        typer.Option(
            "--version", help="Print the version.", callback=_print_version, is_eager=True
        ),
    ] = False,
) -> None:
    context.obj = session


app = new_group(
    """Support vector machines for protein, DNA and gene-expression data.

    Examples:
      seqsvm sequences train proteins.fasta --labels labels.tsv -o families.model
      seqsvm predict families.model new.fasta
      seqsvm microarray evaluate GSE1_series_matrix.txt.gz --target relapse
      seqsvm sequences evaluate --help
    """
)
app.callback()(flattened(_root))
add_commands(app, prediction.predict, explanation.explain, inspection.inspect, gram.kernel)

for _name, _module, _summary in [
    ("sequences", sequences, "Train or evaluate a model of protein or DNA sequences."),
    ("microarray", microarray, "Train or evaluate a model of gene expression."),
]:
    _group = new_group(_summary)
    add_commands(_group, _module.train, _module.evaluate)
    app.add_typer(_group, name=_name)
