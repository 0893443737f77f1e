"""FASTA, as people save it.

Blank lines, `;` and `#` comments, and spaces and position numbers among the residues are dropped.
Case, alignment gaps and `*` are kept: the kernels know what to do with them.
"""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from string import ascii_letters
from typing import TYPE_CHECKING

from seqsvm.core.errors import FormatError, preview
from seqsvm.pipelines.files.text import FilePath, byte_blocks, name_of, text_blocks

if TYPE_CHECKING:
    from Bio.SeqRecord import SeqRecord

Records = tuple[list[str], list[str]]  # headers and sequences

MAX_RECORD = 50_000_000  # characters
_LINE_WIDTH = 60

_RESIDUES = (ascii_letters + "-.~*").encode()
_COMMENT = re.compile(r"^[^\S\n]*[;#].*", re.MULTILINE)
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
    blocks = list(text_blocks(byte_blocks(path), name))  # meet any limit before building records
    records = [
        SeqRecord(Seq(text), identifier, identifier, header)
        for headers, texts in parse_fasta(blocks, name)
        for identifier, header, text in zip(ids_of(headers), headers, texts, strict=True)
    ]
    if repeats := repeated(record.id for record in records):
        logger.warning(f"{name} has more than one record for {preview(repeats)}.")
    return records


def parse_fasta(blocks: Iterable[str], name: str, *, text: bool = False) -> Iterator[Records]:
    """Yield the records, a block at a time. With `text`, any character may be in a sequence."""
    found = False
    empty: list[str] = []
    for block in whole_records(_from_first_header(blocks, name), "\n>", name):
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


def format_fasta(headers: Iterable[str], texts: Iterable[str]) -> str:
    """Return the records as FASTA."""
    lines = []
    for header, text in zip(headers, texts, strict=True):
        lines.append(f">{header}\n")
        lines += [text[i : i + _LINE_WIDTH] + "\n" for i in range(0, len(text), _LINE_WIDTH)]
    return "".join(lines)


def ids_of(headers: Iterable[str]) -> list[str]:
    """Return the first word of each header."""
    return [header.split(None, 1)[0] if header else "" for header in headers]


def repeated(names: Iterable[str]) -> list[str]:
    """Return the `names` that occur more than once."""
    return [name for name, count in Counter(names).items() if count > 1]


def whole_records(blocks: Iterable[str], opening: str, name: str) -> Iterator[str]:
    """Cut blocks of lines anew, where a line feed and the rest of `opening` start a record."""
    unfinished: list[str] = []
    for block in blocks:
        cut = block.rfind(opening) + 1
        if cut or (unfinished and block.startswith(opening[1:])):
            yield "".join([*unfinished, block[:cut]])
            unfinished.clear()
        unfinished.append(block[cut:])
        if sum(map(len, unfinished)) > MAX_RECORD:
            raise FormatError(
                f"{name}: the record {unfinished[0][:30].split()[0]!r} is longer than the limit, "
                f"{MAX_RECORD:,} characters."
            )
    if unfinished:
        yield "".join(unfinished)


def _from_first_header(blocks: Iterable[str], name: str) -> Iterator[str]:
    blocks, lines_before = iter(blocks), 0
    for block in blocks:
        if first := re.search(r"^[^\S\n]*+([^\s;#].*)", block, re.MULTILINE):
            if not first[1].startswith(">") or _PIR_HEADER.match(first[1]):
                line = lines_before + block.count("\n", 0, first.start()) + 1
                raise FormatError(
                    f"{name}, line {line}: found {first[1][:30]!r} where a FASTA header, starting "
                    f"with '>', is expected.{_diagnose(first[1])}"
                )
            yield block[first.start(1) :]
            yield from blocks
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
    records = [record.partition("\n") for record in block[1:].split("\n>")]
    return [r[0].strip() for r in records], [r[2].replace("\n", "") for r in records]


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
