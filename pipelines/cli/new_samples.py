"""Reading the samples that a saved model is applied to."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from typer import Option

from seqsvm.core.errors import SeqsvmError
from seqsvm.core.progress import track
from seqsvm.pipelines.cli.options import Cds, SamplesIn

if TYPE_CHECKING:
    import pandas as pd

    from seqsvm.pipelines.files.sequence_files import Batch


@dataclass(frozen=True)
class NewSamples:
    """The options that `predict` and `explain` share."""

    heading: ClassVar = "Input"

    cds: Cds = False
    samples_in: SamplesIn = None
    clinical: Annotated[
        str | None,
        Option(metavar="TABLE", help="The samples' covariates, if the model has any."),
    ] = None

    def matrix(self, path: str, model: Any) -> "pd.DataFrame":
        """Read the probes and covariates for an `ExpressionClassifier`."""
        from seqsvm.pipelines.files.datasets import read_unlabelled_expression

        if self.cds:
            raise SeqsvmError("--cds is for sequences, but the model is of gene expression.")
        values, covariates = read_unlabelled_expression(
            path,
            table=self.clinical,
            covariates=list(model.covariates_),
            samples_in=self.samples_in,
            probe_ids=model.probes_.index,
        )
        return values if covariates is None else values.join(covariates)

    @contextmanager
    def batches(self, path: str, model: Any) -> Iterator[Iterator["Batch"]]:
        """Yield the batches of sequences for `model`, under a progress bar."""
        from seqsvm.pipelines.files.sequence_files import stream_sequences

        if self.clinical or self.samples_in:
            raise SeqsvmError("--clinical and --samples-in are for a model of gene expression.")

        def counted() -> Iterator["Batch"]:
            done = 0.0
            for batch in stream_sequences(path, cds=self.cds, text=model.alphabet_ == "text"):
                yield batch
                advance((batch.done or 0) - done)
                done = batch.done or 0

        with track("Scoring sequences", 1 if Path(path).is_file() else None) as advance:
            yield counted()
