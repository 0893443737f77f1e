"""Naming the file in the errors of a model or kernel, which sees only the file's samples."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from seqsvm.core.errors import FormatError, SeqsvmError


@contextmanager
def blaming(*paths: str, ids: Iterable[object] | None = None) -> Iterator[None]:
    """Start errors with the files' names: given their `ids`, only those that quote one."""
    from seqsvm.pipelines.files.text import name_of

    try:
        yield
    except FormatError:  # which has its file's name
        raise
    except SeqsvmError as error:
        message = str(error)
        if ids is not None and not any(repr(str(name)) in message for name in ids):
            raise
        raise FormatError(f"{', '.join(map(name_of, paths))}: {message}") from None
