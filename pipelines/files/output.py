"""Writing files whole or not at all, and tables that are safe to open in a spreadsheet."""

import codecs
import os
import re
import shutil
import sys
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote

from xopen import xopen

from seqsvm.core.errors import SeqsvmError
from seqsvm.pipelines.files.text import COMPRESSED, FilePath

_HELD_IN_MEMORY = 2**24  # bytes

# A spreadsheet takes these for formulas. Signs alone, as in "+" and "-/-", and numbers are not.
_FORMULA = re.compile(r"\s*(?:[=@].|[-+](?![-+/]*$|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?$))", re.S)
_NEEDS_CARE = re.compile(r'\0[\s=@+-]|["\t\n\r]')


@contextmanager
def atomic_write(path: FilePath | None, binary: bool = False) -> Iterator[Any]:
    """Yield a file whose content reaches `path` only if the block ends well.

    `None` and "-" are standard output. A name that ends in .gz, .bz2, .xz or .zst is compressed.
    """
    path = "-" if path is None else path
    try:
        with ExitStack() as stack:
            file = stack.enter_context(_spooled(path) if _is_stream(path) else _replacing(path))
            if (suffix := Path(path).suffix) in COMPRESSED:
                file = stack.enter_context(xopen(file, "wb", threads=0, format=suffix[1:]))
            yield file if binary else codecs.getwriter("utf-8")(file, "replace")
    except BrokenPipeError:
        raise
    except OSError as error:
        name = "standard output" if path == "-" else path
        raise SeqsvmError(f"{name} cannot be written: {error.strerror or error}.") from None


def check_outputs(outputs: Iterable[FilePath | None], inputs: Iterable[FilePath | None]) -> None:
    """Refuse, before any work is done, an output that cannot be written or would destroy data."""
    read = {_identity("/dev/stdin" if path == "-" else path) for path in filter(None, inputs)}
    written = set()
    for path in (output for output in outputs if output is not None):
        if not path:
            raise SeqsvmError("The name of an output is empty. Give the name of a file.")
        target = Path(os.path.realpath(path))
        if path != "-" and (target.is_dir() or os.fspath(path).endswith(("/", os.sep))):
            raise SeqsvmError(f"The output {path} is a folder. Give the name of a file.")
        if _is_stream(path):
            continue
        if _identity(path) in read:
            raise SeqsvmError(f"The output {path} is also an input. Choose another name.")
        if _identity(path) in written:
            raise SeqsvmError(f"Two outputs would both be written to {path}.")
        if not target.parent.is_dir():
            raise SeqsvmError(f"{path} cannot be written: there is no folder {target.parent}.")
        if not all(os.access(p, os.W_OK) for p in (target, target.parent) if p.exists()):
            raise SeqsvmError(f"{path} cannot be written: Permission denied.")
        written.add(_identity(path))


def write_tsv(file: IO[str], table: Any, header: bool = True, float_format: str = "%.6g") -> None:
    """Write a DataFrame, without its index, or a dict of columns.

    Text that a spreadsheet would run as a formula gets an apostrophe in front.
    """
    names, columns = zip(*table.items(), strict=True)
    lines = ["\t".join(_cells(names, float_format))] if header else []
    lines += map("\t".join, zip(*(_cells(c, float_format) for c in columns), strict=True))
    file.write("\n".join([*lines, ""]))


def as_text(cell: str) -> str:
    """Return a TSV cell that a spreadsheet shows as `cell`, and does not run as a formula."""
    if _FORMULA.match(cell):
        cell = "'" + cell
    return '"' + cell.replace('"', '""') + '"' if re.search(r'["\t\n\r]', cell) else cell


def safe_file_name(label: object) -> str:
    """Return a file name that stays in its folder, and differs for different labels."""
    return re.sub(r"^\.", "%2E", quote(str(label), safe=" +,"))


def _cells(column: Any, float_format: str) -> list[str]:
    values = column.tolist() if hasattr(column, "tolist") else list(column)
    if any(issubclass(kind, float) for kind in set(map(type, values))):
        return [float_format % v if isinstance(v, float) else as_text(str(v)) for v in values]
    texts = list(map(str, values))
    return list(map(as_text, texts)) if _NEEDS_CARE.search("\0".join(["", *texts])) else texts


def _identity(path: FilePath) -> object:
    """Return what is the same for all the names and links of one file."""
    if Path(path).exists():
        status = Path(path).stat()
        return status.st_dev, status.st_ino
    return os.path.realpath(path)


def _is_stream(path: FilePath) -> bool:
    """Whether `path` is a pipe, a device or an open descriptor, none of which can be replaced."""
    descriptor = re.fullmatch(r"-|/dev/std(out|err)|(/dev|/proc/self)/fd/\d+", os.fspath(path))
    return bool(descriptor) or (Path(path).exists() and not Path(path).is_file())


@contextmanager
def _replacing(path: FilePath) -> Iterator[IO[bytes]]:
    target = Path(os.path.realpath(path))  # write through a link, and keep it
    partial = target.with_name(f".{target.name[:40]}.{uuid.uuid4().hex[:12]}.partial")
    try:
        with partial.open("xb") as file:
            if target.exists():
                target.open("ab").close()  # a write-protected file is not to be replaced
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def _spooled(path: FilePath) -> Iterator[IO[bytes]]:
    with tempfile.SpooledTemporaryFile(_HELD_IN_MEMORY) as file:
        yield file
        file.seek(0)
        sys.stdout.flush()
        if path == "-":
            shutil.copyfileobj(file, sys.stdout.buffer)
            sys.stdout.buffer.flush()
        else:
            with Path(path).open("ab") as stream:
                shutil.copyfileobj(file, stream)
