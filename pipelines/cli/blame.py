"""Errors in the terms of the command line: the file at fault, and options for parameters."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from seqsvm.core.errors import FormatError, SeqsvmError
from seqsvm.pipelines.files.text import name_of

# Where the library's messages name a parameter: "step must be...", "Use log=...".
_PARAMETER = re.compile(r"(?:^|(?<=[Uu]se ))\w+(?= must | cannot be 0|, unless |=)")
_LIBRARY_NAMES = {"n_jobs": "threads", "random_state": "seed"}


def with_options(message: str, options: Mapping[str, str]) -> str:
    """Replace the Python parameters in `message` by the `options` that set them."""
    return _PARAMETER.sub(lambda m: options.get(_LIBRARY_NAMES.get(m[0], m[0]), m[0]), message)


@contextmanager
def blaming(*paths: str, ids: Iterable[object] | None = None) -> Iterator[None]:
    """Start errors with the files' names: given their `ids`, only those that quote one."""
    try:
        yield
    except FormatError:  # which has its file's name
        raise
    except SeqsvmError as error:
        message = str(error)
        if ids is not None and not any(repr(str(name)) in message for name in ids):
            raise
        raise FormatError(f"{', '.join(map(name_of, paths))}: {message}") from None
