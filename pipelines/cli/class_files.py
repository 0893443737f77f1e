"""A folder with a FASTA file for each predicted class, written whole or not at all."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from seqsvm.core.errors import SeqsvmError
from seqsvm.pipelines.files.output import atomic_write, check_outputs, safe_file_name
from seqsvm.pipelines.files.sequence_files import Batch

_LINE_WIDTH = 60

logger = logging.getLogger("seqsvm")


@contextmanager
def class_files(
    folder: str, classes: Iterable[Any], inputs: list[str | None], other_output: str | None
) -> Iterator[Callable[[Batch, Iterable[Any]], None]]:
    """Yield a function that adds a batch's records to the files of their predicted classes."""
    paths = {label: Path(folder, f"{safe_file_name(label)}.fasta") for label in classes}
    with _made(Path(folder)), ExitStack() as stack:
        check_outputs([other_output, *paths.values()], inputs)
        # What an earlier run left would pass for this run's, so it is replaced even by nothing.
        files = {c: stack.enter_context(atomic_write(p)) for c, p in paths.items() if p.exists()}

        def add(batch: Batch, labels: Iterable[Any]) -> None:
            for header, text, label in zip(batch.headers, batch.sequences, labels, strict=True):
                if label not in files:
                    files[label] = stack.enter_context(atomic_write(paths[label]))
                lines = [text[i : i + _LINE_WIDTH] for i in range(0, len(text), _LINE_WIDTH)]
                files[label].write("\n".join([f">{header}", *lines, ""]))

        yield add
    logger.info(f"Wrote the files of {len(files):,} classes to {folder}.")


@contextmanager
def _made(folder: Path) -> Iterator[None]:
    """Make a folder if it is new, and then take it away again if it stays empty."""
    is_new = not folder.exists()
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise SeqsvmError(f"The folder {folder} cannot be made: {error.strerror}.") from None
    try:
        yield
    finally:
        if is_new:
            with suppress(OSError):
                folder.rmdir()
