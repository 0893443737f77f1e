"""FASTA, as people save it.

Blank lines, `;` and `#` comments, and spaces and position numbers among the residues are dropped.
Case, alignment gaps and `*` are kept: the kernels know what to do with them.
"""

import gc
import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from string import ascii_letters
from typing import TYPE_CHECKING

import numpy as np

from seqsvm.core.errors import FormatError, preview
from seqsvm.pipelines.files.ids import ids_of, repeated
from seqsvm.pipelines.files.text import FilePath, byte_blocks, cut_before, line_blocks, name_of

if TYPE_CHECKING:
    from Bio.SeqRecord import SeqRecord

Records = tuple[list[str], list[str]]  # headers and sequences

MAX_RECORD = 50_000_000  # characters

_RESIDUES = (ascii_letters + "-.~*").encode()
_COMMENT = re.compile(r"^[^\S\n]*[;#].*", re.MULTILINE)
_FIRST_LINE = re.compile(r"^[^\S\n]*+([^\s;#].*)", re.MULTILINE)
_PIR_HEADER = re.compile(r">(P1|F1|DL|DC|RL|RC);")
_JOINED_HEADER = re.compile(r"^([^>\n]++)>", re.MULTILINE)
_POSITION = re.compile(r"(?<![A-Za-z\d])\d++|(?<!\d)\d++(?![A-Za-z])")  # not between two letters
_NO_RESIDUE = re.compile(r"[^A-Za-z.~*-]")

logger = logging.getLogger("seqsvm")


def read_fasta(path: FilePath) -> "list[SeqRecord]":
    """Read a FASTA file, plain or compressed, or standard input if `path` is "-".

    A record with no residues is left out, with a warning.
    """
    from Bio.Seq import Seq
    from Bio.SeqRecord import SeqRecord

    name = name_of(path)
    blocks = list(line_blocks(byte_blocks(path), name))  # meet any limit before building records
    with _collector_paused():
        records = [
            SeqRecord(Seq(text.encode()), identifier, identifier, header)
            for headers, texts in parse_fasta(blocks, name)
            for identifier, header, text in zip(ids_of(headers), headers, texts, strict=True)
        ]
    if repeats := repeated([record.id for record in records]):
        logger.warning(f"{name} has more than one record for {preview(repeats)}.")
    return records


def parse_fasta(blocks: Iterable[str], name: str, *, text: bool = False) -> Iterator[Records]:
    """Yield the records, a block at a time. With `text`, any character may be in a sequence."""
    found = False
    empty: list[str] = []
    for block in whole_records(_from_first_header(blocks, name), ">", name):
        headers, texts = _split(block)
        if text or "".join(texts).encode().translate(None, _RESIDUES):
            headers, texts = _split_untidy(block, name, text)
        if not all(texts):
            empty += ids_of(h for h, residues in zip(headers, texts, strict=True) if not residues)
            headers = [h for h, residues in zip(headers, texts, strict=True) if residues]
            texts = list(filter(None, texts))
        if texts:
            found = True
            yield headers, texts
    if not found:
        raise FormatError(f"{name} holds no sequences{', only headers' if empty else ''}.")
    if empty:
        logger.warning(f"{name}: left out the empty records {preview(empty)}.")


def whole_records(blocks: Iterable[str], opening: str, name: str) -> Iterator[str]:
    """Cut blocks of lines anew, where a line that starts with `opening` starts a record."""
    return cut_before(blocks, opening, MAX_RECORD, f"{name}: the record")


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Records hold no cycles, and searching them for any takes longer than building them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _from_first_header(blocks: Iterable[str], name: str) -> Iterator[str]:
    blocks, lines_before = iter(blocks), 0
    for block in blocks:
        if first := _FIRST_LINE.search(block):
            if not first[1].startswith(">") or _PIR_HEADER.match(first[1]):
                line = lines_before + block.count("\n", 0, first.start()) + 1
                raise FormatError(
                    f"{name}, line {line}: found {first[1][:30]!r} where a FASTA header, starting "
                    f"with '>', is expected.{_diagnose(first[1])}"
                )
            yield block[first.start(1) :]
            yield from blocks
            return
        lines_before += block.count("\n")


def _diagnose(line: str) -> str:
    if line.startswith("@"):
        return " This looks like FASTQ: convert it to FASTA first."
    if _PIR_HEADER.match(line):
        return " This looks like PIR, whose titles would pass for residues: convert it to FASTA."
    if re.search(r"[\t,;]", line):
        return " This looks like a table, not a file of sequences."
    return ""


def _split(block: str) -> Records:
    """Put a NUL at each end of each header, so that one split finds the headers and sequences."""
    marked = bytearray(block, "utf-8")
    data = np.frombuffer(marked, np.uint8)
    ends = np.flatnonzero(data == ord("\n"))
    starts = np.append(0, ends[:-1] + 1)
    is_header = data[starts] == ord(">")
    data[starts[is_header]] = data[ends[is_header]] = 0
    parts = marked.replace(b"\n", b"").decode().split("\0")
    return list(map(str.strip, parts[1::2])), parts[2::2]


def _split_untidy(block: str, name: str, text: bool) -> Records:
    block = _COMMENT.sub("", block)
    if text:
        return _split(block)
    records = [r.partition("\n") for r in _JOINED_HEADER.sub("\\1\n>", block)[1:].split("\n>")]
    headers = [record[0].strip() for record in records]
    texts = ["".join(_POSITION.sub("", record[2]).split()) for record in records]
    for identifier, residues in zip(ids_of(headers), texts, strict=True):
        if stray := _NO_RESIDUE.search(residues):
            raise FormatError(
                f"{name}: the record {identifier!r} has {stray[0]!r} at position "
                f"{stray.start() + 1}, which is no residue."
            )
    return headers, texts
