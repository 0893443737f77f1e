"""Sequences from FASTA, GenBank, EMBL and UniProt text, in batches or all at once."""

import io
import math
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from seqsvm.core.errors import FormatError, preview
from seqsvm.kernels.sequences import Sequences
from seqsvm.pipelines.files.fasta import Records, parse_fasta, whole_records
from seqsvm.pipelines.files.ids import SeenIds, ids_of, repeated
from seqsvm.pipelines.files.text import FilePath, byte_blocks, line_blocks, name_of

# Biopython's name for each format, how its first line reads, and what opens a record.
_FLAT_FILES = {
    "genbank": ("LOCUS ", "LOCUS "),
    "swiss": (r"ID   .* AA\.", "ID   "),
    "embl": ("ID   ", "ID   "),
}
_BLANK_LINE = re.compile(r"\n\s*\n")
_BLOCKS_PER_BATCH = 8


class Batch(NamedTuple):
    """Sequences with their ids, the full header of each, and the share of the file read so far."""

    sequences: Sequences
    headers: list[str]
    done: float | None  # not known for a pipe


def stream_sequences(path: FilePath, *, cds: bool = False, text: bool = False) -> Iterator[Batch]:
    """Yield a file's sequences in order, about a megabyte at a time. Refuse a repeated id.

    With `cds`, they are the translations of a GenBank or EMBL file's coding regions. With `text`,
    a FASTA record may hold any character.
    """
    name, seen, position = name_of(path), SeenIds(), deque[int](maxlen=1)
    records = _parse(byte_blocks(path, math.inf, position.append), name, cds, text)
    size = 0 if path == "-" else Path(path).stat().st_size
    while parts := list(islice(records, _BLOCKS_PER_BATCH)):
        yield _batch(parts, seen.add, name, position[0] / size if size else None)


def read_sequences(path: FilePath, *, cds: bool = False, text: bool = False) -> Batch:
    """Return all that `stream_sequences` would yield, as one batch."""
    content = list(byte_blocks(path))  # meet any limit before building records
    return _batch(_parse(content, name_of(path), cds, text), repeated, name_of(path), 1.0)


def _batch(
    parts: Iterable[Records],
    repeats_in: Callable[[list[str]], list[str]],
    name: str,
    done: float | None,
) -> Batch:
    headers, texts = (list(chain(*part)) for part in zip(*parts, strict=True))
    ids = ids_of(headers)
    if repeats := repeats_in(ids):
        raise FormatError(
            f"{name} has duplicate ids: {preview(repeats)}. "
            "The first word of each header must be unique."
        )
    return Batch(Sequences(texts, list(ids)), headers, done)


def _parse(content: Iterable[bytes], name: str, cds: bool, text: bool) -> Iterator[Records]:
    blocks = line_blocks(content, name)
    head = next(blocks, "")
    for kind, (first_line, opening) in _FLAT_FILES.items():
        if re.match(r"\s*" + first_line, head):
            records = whole_records(chain([head.lstrip()], blocks), opening, name)
            return _parse_flat_file(records, kind, name, cds)
    if cds:
        raise FormatError(f"{name} is not GenBank or EMBL, so it has no CDS features to translate.")
    return parse_fasta(chain([head], blocks), name, text=text)


def _parse_flat_file(blocks: Iterable[str], kind: str, name: str, cds: bool) -> Iterator[Records]:
    from Bio import SeqIO

    found, copies = False, Counter[str]()
    entries_of = partial(_translations, copies=copies) if cds else _sequence
    for block in blocks:
        if not block.rstrip().endswith("\n//"):
            raise FormatError(f"{name} has a record with no closing '//'. Was it cut short?")
        try:
            records = SeqIO.parse(io.StringIO(_BLANK_LINE.sub("\n", block)), kind)
            entries = [*chain.from_iterable(map(entries_of, records))]
        except Exception as error:  # Biopython's parsers fail with whatever a bad line provokes
            raise FormatError(f"{name} cannot be read as {kind} format: {error}") from None
        if entries:
            found = True
            yield [header for header, _ in entries], [text for _, text in entries]
    if not found:
        raise FormatError(f"{name} holds no {'CDS features' if cds else 'sequences'}.")


def _sequence(record: Any) -> Iterator[tuple[str, str]]:
    if not record.seq.defined:
        raise ValueError(f"the record {record.id!r} has no residues.")
    yield f"{record.id} {record.description}".strip(), str(record.seq)


def _translations(record: Any, copies: Counter[str]) -> Iterator[tuple[str, str]]:
    """Yield the protein of each CDS but pseudogenes: as the file gives it, or else translated."""
    features = (feature for feature in record.features if feature.type == "CDS")
    for number, feature in enumerate(features, 1):
        notes = {key: values[0] for key, values in feature.qualifiers.items()}
        if "pseudo" in notes or "pseudogene" in notes:
            continue
        identifier = notes.get("protein_id") or notes.get("locus_tag") or f"{record.id}_cds{number}"
        copies[identifier] += 1
        if copies[identifier] > 1:  # RefSeq gives identical proteins one accession
            identifier += f"_{copies[identifier]}"
        protein = notes.get("translation") or feature.translate(record.seq, cds=False).rstrip("*")
        yield f"{identifier} {notes.get('product', '')}".strip(), str(protein)
