"""`seqsvm predict`."""

from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from seqsvm.core.errors import SeqsvmError
from seqsvm.pipelines.cli.blame import blaming
from seqsvm.pipelines.cli.new_samples import NewSamples
from seqsvm.pipelines.cli.options import Input, ModelInput, TableOutput
from seqsvm.pipelines.cli.saved import Saved
from seqsvm.pipelines.files.output import atomic_write, check_outputs, write_tsv

if TYPE_CHECKING:
    import pandas as pd


def predict(
    model_file: ModelInput,
    path: Input,
    samples: NewSamples,
    output: TableOutput = None,
    all_classes: Annotated[
        bool, Option("--all-classes", help="Add a column of probabilities for each class.")
    ] = False,
    split: Annotated[
        str | None, Option(metavar="FOLDER", help="Also write a FASTA file per predicted class.")
    ] = None,
) -> None:
    """Apply a model to new sequences or patients.

    Writes TSV in input order: id, prediction and that class's probability. With two classes,
    score_CLASS is above 0 for the positive one. novel marks a sequence that resembles nothing in
    the training set.

    Examples:
      seqsvm predict families.model new.fasta -o predictions.tsv
      seqsvm predict families.model genome.gbk --cds --all-classes --split families
      seqsvm predict relapse.model patient.tsv
    """
    inputs = [model_file, path, samples.clinical]
    check_outputs([output], inputs)
    saved = Saved.open(model_file)
    if split and (saved.of_expression or not hasattr(saved.model, "classes_")):
        raise SeqsvmError(f"--split needs a classifier of sequences, which {model_file} is not.")
    with atomic_write(output) as file, ExitStack() as stack:
        if saved.of_expression:
            write_tsv(file, _table(saved, samples.matrix(path, saved.model), path, all_classes))
            return
        if split:
            from seqsvm.pipelines.cli.class_files import class_files

            sort = stack.enter_context(class_files(split, saved.model.classes_, inputs, output))
        for number, batch in enumerate(stack.enter_context(samples.batches(path, saved.model))):
            table = _table(saved, batch.sequences, path, all_classes)
            write_tsv(file, table, header=not number)
            if split:
                sort(batch, table["prediction"])


def _table(saved: Saved, X: Any, path: str, all_classes: bool) -> "pd.DataFrame":
    """Predict, with a score between two classes turned to the positive one and named after it."""
    with blaming(path):
        table = saved.model.predict_table(X, all_classes=all_classes)
    if saved.positive is None:
        return table
    table["score"] *= saved.sign
    return table.rename(columns={"score": f"score_{saved.positive}"})
