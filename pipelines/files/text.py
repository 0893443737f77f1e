"""Files as text, whatever their compression, encoding and line ends, and within limits."""

import codecs
import io
import os
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import Any

from xopen import xopen

from seqsvm.core.errors import FormatError

FilePath = str | os.PathLike[str]

MAX_LINE = 64_000_000  # characters
MAX_SIZE = 4_000_000_000  # bytes of a file that is held whole, once decompressed
MAX_EXPANSION = 100  # of a compressed file, once it has given `_FREE_SIZE` bytes
_FREE_SIZE = 100_000_000
_BLOCK = 2**20
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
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


def line_blocks(blocks: Iterable[bytes], name: str) -> Iterator[bytes]:
    """Yield the text as UTF-8, in runs of whole lines that each end in a line feed."""
    unfinished: list[bytes] = []
    for block in _with_line_feeds(_as_utf8(blocks)):
        if b"\0" in block:
            raise FormatError(f"{name} holds binary data. If it is text, save it as UTF-8.")
        if cut := block.rfind(b"\n") + 1:
            yield b"".join([*unfinished, memoryview(block)[:cut]])
            unfinished.clear()
        unfinished.append(block[cut:])
        if sum(map(len, unfinished)) > MAX_LINE:
            raise FormatError(f"{name} has a line longer than the limit, {MAX_LINE:,} characters.")
    if any(unfinished):
        yield b"".join([*unfinished, b"\n"])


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


def _as_utf8(blocks: Iterable[bytes]) -> Iterator[bytes]:
    blocks = iter(blocks)
    for block in blocks:
        if block.isascii() and b"\0" not in block:
            yield block
            continue
        for text in codecs.iterdecode(chain([block], blocks), _encoding(block), "replace"):
            for invisible, plain in _INVISIBLE.items():
                text = text.replace(invisible, plain)
            yield unicodedata.normalize("NFC", text).encode()


def _encoding(block: bytes) -> str:
    """Return the first encoding that fits, since sequences and numbers are no language to score."""
    from charset_normalizer import from_bytes

    match = from_bytes(
        block,
        steps=1,
        chunk_size=1,
        threshold=100,
        cp_isolation=_ENCODINGS,
        preemptive_behaviour=False,
    ).best()
    return match.encoding if match else "utf_8"


def _with_line_feeds(blocks: Iterable[bytes]) -> Iterator[bytes]:
    after_return = False
    for block in blocks:
        if after_return:
            block = block.removeprefix(b"\n")
        after_return = block.endswith(b"\r")
        yield block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block
