"""Files as text, whatever their compression, encoding and line ends, and within limits."""

import codecs
import io
import os
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import Any

from xopen import xopen

from seqsvm.core.errors import FormatError

FilePath = str | os.PathLike[str]

COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
MAX_LINE = 64_000_000  # characters
MAX_SIZE = 4_000_000_000  # bytes of a file that is held whole, once decompressed
MAX_EXPANSION = 100  # of a compressed file, once it has given `_FREE_SIZE` bytes
_FREE_SIZE = 100_000_000
_BLOCK = 2**17  # bytes; the allocator would take fresh pages for each copy of a larger one
_INVISIBLE = {"\N{BYTE ORDER MARK}": "", "\N{ZERO WIDTH SPACE}": "", "\N{NO-BREAK SPACE}": " "}

# Sequences and numbers are no language to score, so the first of these encodings that fits wins.
_FIRST_FIT: dict[str, Any] = {
    "cp_isolation": ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"],
    "steps": 1,
    "chunk_size": 1,
    "threshold": 100,
    "preemptive_behaviour": False,
}


def name_of(path: FilePath) -> str:
    """Name a file for a message."""
    return "standard input" if path == "-" else os.fspath(path)


def unpacked_name(path: FilePath) -> Path:
    """Return a file's name without the ending that marks it as compressed."""
    name = Path(name_of(path))
    return name.with_suffix("") if name.suffix in COMPRESSED else name


def byte_blocks(
    path: FilePath, max_size: float = MAX_SIZE, on_read: Callable[[int], None] | None = None
) -> Iterator[bytes]:
    """Yield the decompressed content of a file, or of standard input if `path` is "-".

    `on_read` is told, before each block, how many of the stored bytes have been read.
    """
    name, size = name_of(path), 0
    with _opened(path) as stored, xopen(io.BufferedReader(stored), "rb", threads=0) as stream:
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


def line_blocks(blocks: Iterable[bytes], name: str) -> Iterator[str]:
    """Yield the text in runs of whole lines, each of which ends in a line feed."""
    texts = map(io.IncrementalNewlineDecoder(None, translate=True).decode, _decoded(iter(blocks)))
    for text in cut_before(texts, "", MAX_LINE, f"{name}: the line"):
        if "\0" in text:
            raise FormatError(f"{name} holds binary data. If it is text, save it as UTF-8.")
        for invisible, plain in _INVISIBLE.items():
            text = text.replace(invisible, plain)
        yield unicodedata.normalize("NFC", text if text.endswith("\n") else text + "\n")


def cut_before(texts: Iterable[str], opening: str, limit: int, what: str) -> Iterator[str]:
    """Cut `texts` anew, before lines that start with `opening` and at most `limit` apart."""
    rest = ""
    for text in texts:
        rest += text
        if cut := rest.rfind("\n" + opening, -len(text) - 1) + 1:
            yield rest[:cut]
            rest = rest[cut:]
        if len(rest) > limit:
            start = rest[:40].partition("\n")[0]
            raise FormatError(f"{what} {start!r} is longer than the limit, {limit:,} characters.")
    if rest:
        yield rest


def _decoded(blocks: Iterator[bytes]) -> Iterator[str]:
    """A stream cannot be read twice, so its first block beyond ASCII stands for all the rest."""
    for block in blocks:
        if block.isascii():
            yield block.decode()
        else:
            from charset_normalizer import from_bytes

            encoding = from_bytes(block, **_FIRST_FIT)[0].encoding
            yield from codecs.iterdecode(chain([block], blocks), encoding, "replace")


class _CountingReader(io.RawIOBase):
    """Counts the bytes read. As it has no name, xopen goes by content and not by extension."""

    def __init__(self, file: Any) -> None:
        self._file = file
        self.count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._file.readinto(buffer)
        self.count += count
        return count


@contextmanager
def _opened(path: FilePath) -> Iterator[_CountingReader]:
    """Yield the stored bytes, and blame the file for whatever goes wrong in reading them."""
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as file:
            yield _CountingReader(file)
    except FormatError:
        raise
    except Exception as error:  # each decompressor has error types of its own
        if cause := getattr(error, "strerror", None):
            raise FormatError(f"{name_of(path)} cannot be read: {cause}.") from None
        raise FormatError(
            f"{name_of(path)} is damaged ({error}). If the download was cut short, fetch it again."
        ) from None
