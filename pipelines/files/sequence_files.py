"""Sequences from FASTA, GenBank, EMBL and UniProt text, in batches or all at once."""

import io
import math
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from seqsvm.core.errors import FormatError, preview
from seqsvm.kernels.sequences import Sequences
from seqsvm.pipelines.files.fasta import Records, ids_of, parse_fasta, repeated, whole_records
from seqsvm.pipelines.files.text import FilePath, byte_blocks, name_of, text_blocks

# Biopython's name for each format, how its first line reads, and what opens a record.
_FLAT_FILES = {
    "genbank": (r"LOCUS ", "\nLOCUS "),
    "swiss": (r"ID   .* AA\.", "\nID   "),
    "embl": (r"ID   ", "\nID   "),
}


class Batch(NamedTuple):
    """Sequences with their ids, and the full header of each."""

    sequences: Sequences
    headers: list[str]


def stream_sequences(path: FilePath, *, cds: bool = False, text: bool = False) -> Iterator[Batch]:
    """Yield a file's sequences in order, about a megabyte at a time.

    With `cds`, they are the translations of a GenBank or EMBL file's coding regions. With `text`,
    a FASTA record may hold any character.
    """
    for records in _parse(byte_blocks(path, math.inf), name_of(path), cds, text):
        yield _batch(*records)


def read_sequences(path: FilePath, *, cds: bool = False, text: bool = False) -> Batch:
    """Return all that `stream_sequences` would yield, as one batch in which no id is repeated."""
    content = list(byte_blocks(path))  # meet any limit before building records
    headers, texts = zip(*_parse(content, name_of(path), cds, text), strict=True)
    batch = _batch(list(chain(*headers)), list(chain(*texts)))
    if repeats := repeated(map(str, batch.sequences.ids)):
        raise FormatError(
            f"{name_of(path)} has duplicate ids: {preview(repeats)}. "
            "The first word of each header must be unique."
        )
    return batch


def _batch(headers: list[str], texts: list[str]) -> Batch:
    return Batch(Sequences(texts, list(ids_of(headers))), headers)


def _parse(content: Iterable[bytes], name: str, cds: bool, text: bool) -> Iterator[Records]:
    blocks = text_blocks(content, name)
    head = next(blocks, "")
    for kind, (first_line, opening) in _FLAT_FILES.items():
        if re.match(rf"\s*{first_line}", head):
            records = whole_records(chain([head.lstrip()], blocks), opening, name)
            return _parse_flat_file(records, kind, name, cds)
    if cds:
        raise FormatError(f"{name} is not GenBank or EMBL, so it has no CDS features to translate.")
    return parse_fasta(chain([head], blocks), name, text=text)


def _parse_flat_file(blocks: Iterable[str], kind: str, name: str, cds: bool) -> Iterator[Records]:
    from Bio import SeqIO

    found = False
    for block in blocks:
        if not block.rstrip().endswith("\n//"):
            raise FormatError(f"{name} has a record with no closing '//'. Was it cut short?")
        try:
            records = SeqIO.parse(io.StringIO(block), kind)
            entries = [*chain.from_iterable(map(_translations if cds else _sequence, records))]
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


def _translations(record: Any) -> Iterator[tuple[str, str]]:
    """Yield the protein of each CDS but pseudogenes: as the file gives it, or else translated."""
    features = (feature for feature in record.features if feature.type == "CDS")
    for number, feature in enumerate(features, 1):
        notes = {key: values[0] for key, values in feature.qualifiers.items()}
        if "pseudo" in notes or "pseudogene" in notes:
            continue
        identifier = notes.get("protein_id") or notes.get("locus_tag") or f"{record.id}_cds{number}"
        protein = notes.get("translation") or feature.translate(record.seq, cds=False).rstrip("*")
        yield f"{identifier} {notes.get('product', '')}".strip(), str(protein)
