"""Files as text, whatever their compression, encoding and line ends, and within limits."""

import codecs
import io
import os
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes
from xopen import xopen

from seqsvm.core.errors import FormatError

FilePath = str | os.PathLike[str]

MAX_LINE = 64_000_000  # characters
MAX_SIZE = 4_000_000_000  # bytes of a file that is held whole, once decompressed
MAX_EXPANSION = 100  # of a compressed file, once it has given `_FREE_SIZE` bytes
_FREE_SIZE = 100_000_000
_BLOCK = 2**20
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252"]
_INVISIBLE = {"\N{BYTE ORDER MARK}": "", "\N{ZERO WIDTH SPACE}": "", "\N{NO-BREAK SPACE}": " "}


def name_of(path: FilePath) -> str:
    """Name a file for a message."""
    return "standard input" if path == "-" else os.fspath(path)


def byte_blocks(
    path: FilePath, max_size: float = MAX_SIZE, on_read: Callable[[int], None] | None = None
) -> Iterator[bytes]:
    """Yield the decompressed content of a file, or of standard input if `path` is "-".

    `on_read` is told, before each block, how many of the stored bytes have been read.
    """
    name, size = name_of(path), 0
    with _reading(name), _open(path) as file:
        stored = _CountingReader(file)
        with xopen(io.BufferedReader(stored), "rb", threads=0) as stream:
            while block := stream.read(_BLOCK):
                if not block[-1:].isascii():  # half a character would hide the encoding
                    block += stream.readline(_BLOCK)
                size += len(block)
                if size > max_size:
                    raise FormatError(f"{name} is larger than the limit, {max_size / 1e9:g} GB.")
                if size > max(_FREE_SIZE, MAX_EXPANSION * stored.count):
                    raise FormatError(
                        f"{name} expands more than {MAX_EXPANSION} times, which is the limit for "
                        "a compressed file. If it is sound, decompress it first."
                    )
                if on_read:
                    on_read(stored.count)
                yield block
    if not size:
        raise FormatError(f"{name} is empty.")


def text_blocks(blocks: Iterable[bytes], name: str) -> Iterator[str]:
    """Yield the text in runs of whole lines, each line ending in a line feed."""
    unfinished: list[str] = []
    for text in _decode(blocks, name):
        lines, newline, rest = text.rpartition("\n")
        if newline:
            yield "".join([*unfinished, lines, newline])
            unfinished.clear()
        unfinished.append(rest)
        if sum(map(len, unfinished)) > MAX_LINE:
            raise FormatError(f"{name} has a line longer than the limit, {MAX_LINE:,} characters.")
    if any(unfinished):
        yield "".join([*unfinished, "\n"])


def _open(path: FilePath) -> AbstractContextManager[Any]:
    return nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb")


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except FormatError:
        raise
    except Exception as error:  # each decompressor has error types of its own
        if cause := getattr(error, "strerror", None):
            raise FormatError(f"{name} cannot be read: {cause}.") from None
        raise FormatError(
            f"{name} is damaged ({error}). If the download was cut short, fetch it again."
        ) from None


class _CountingReader(io.RawIOBase):
    """Counts the bytes read. As it has no name, xopen goes by content and not by extension."""

    def __init__(self, file: io.BufferedIOBase) -> None:
        self._file = file
        self.count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._file.readinto(buffer)
        self.count += count
        return count


def _decode(blocks: Iterable[bytes], name: str) -> Iterator[str]:
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    encoding = "ascii"
    for block in blocks:
        if encoding == "ascii":  # which leaves the question open
            # Sequences and numbers are no language, so take the first encoding that fits.
            match = from_bytes(
                block,
                steps=1,
                chunk_size=1,
                threshold=100,
                cp_isolation=_ENCODINGS,
                preemptive_behaviour=False,
            ).best()
            encoding = match.encoding if match else "utf_8"
            decoder = codecs.getincrementaldecoder(encoding)("replace")
        text = newlines.decode(decoder.decode(block))
        if "\0" in text:
            raise FormatError(f"{name} holds binary data where text is expected.")
        for invisible, plain in _INVISIBLE.items():
            text = text.replace(invisible, plain)
        yield unicodedata.normalize("NFC", text)
    yield newlines.decode("", final=True)
