"""Standard error: notes, warnings and, on a terminal, progress."""

import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

logger = logging.getLogger("seqsvm")


@contextmanager
def reporting(quiet: bool) -> Iterator[None]:
    """Show what happens inside the block. Warnings show even when `quiet`."""
    with ExitStack() as stack:
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.INFO)
        stack.enter_context(_attached(_Printer(logging.WARNING if quiet else logging.INFO)))
        stack.enter_context(warnings.catch_warnings())
        warnings.showwarning = lambda message, *_: logger.warning(message)
        if not quiet and sys.stderr.isatty():
            from seqsvm.pipelines.cli.bars import showing_bars

            stack.enter_context(showing_bars())
        yield


@contextmanager
def recorded_notes() -> Iterator[list[str]]:
    """Yield a list that receives the notes made inside the block."""
    with _attached(_Notes()) as notes:
        yield notes.said


@contextmanager
def _attached(notes: "_Notes") -> Iterator["_Notes"]:
    logger.addHandler(notes)
    try:
        yield notes
    finally:
        logger.removeHandler(notes)


class _Notes(logging.Handler):
    """Keeps each note once, however many folds or batches repeat it."""

    def __init__(self, level: int = logging.INFO) -> None:
        super().__init__(level)
        self.said: list[str] = []

    def filter(self, record: logging.LogRecord) -> bool:
        return record.getMessage() not in self.said

    def emit(self, record: logging.LogRecord) -> None:
        self.said.append(record.getMessage())


class _Printer(_Notes):
    def emit(self, record: logging.LogRecord) -> None:
        super().emit(record)
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr)
