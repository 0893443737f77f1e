"""Sequences from FASTA, GenBank, EMBL and UniProt text, in batches or all at once."""

import io
import math
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from seqsvm.core.errors import FormatError, preview
from seqsvm.kernels.sequences import Sequences
from seqsvm.pipelines.files.fasta import Records, ids_of, parse_fasta, repeated, whole_records
from seqsvm.pipelines.files.text import FilePath, byte_blocks, line_blocks, name_of

# Biopython's name for each format, how its first line reads, and what opens a record.
_FLAT_FILES = {
    "genbank": (rb"LOCUS ", b"\nLOCUS "),
    "swiss": (rb"ID   .* AA\.", b"\nID   "),
    "embl": (rb"ID   ", b"\nID   "),
}
_BLANK_LINE = re.compile(r"\n\s*\n")
_LONGEST_RUN = 2**19  # of hashes that is still merged with others, which takes a copy


class Batch(NamedTuple):
    """Sequences with their ids, the full header of each, and the share of the file read so far."""

    sequences: Sequences
    headers: list[str]
    done: float | None = 1.0  # not known for a pipe


def stream_sequences(path: FilePath, *, cds: bool = False, text: bool = False) -> Iterator[Batch]:
    """Yield a file's sequences in order, about a megabyte at a time. Refuse a repeated id.

    With `cds`, they are the translations of a GenBank or EMBL file's coding regions. With `text`,
    a FASTA record may hold any character.
    """
    name, seen, position = name_of(path), _SeenIds(), deque[int](maxlen=1)
    for headers, texts in _parse(byte_blocks(path, math.inf, position.append), name, cds, text):
        ids = ids_of(headers)
        _refuse_repeats(seen.add(ids), name)
        size = 0 if path == "-" else Path(path).stat().st_size
        yield Batch(Sequences(texts, list(ids)), headers, position[0] / size if size else None)


def read_sequences(path: FilePath, *, cds: bool = False, text: bool = False) -> Batch:
    """Return all that `stream_sequences` would yield, as one batch."""
    content = list(byte_blocks(path))  # meet any limit before building records
    parts = zip(*_parse(content, name_of(path), cds, text), strict=True)
    headers, texts = (list(chain(*part)) for part in parts)
    ids = ids_of(headers)
    _refuse_repeats(repeated(ids), name_of(path))
    return Batch(Sequences(texts, list(ids)), headers)


class _SeenIds:
    """Remembers ids in eight bytes each, as sorted runs of their hashes."""

    def __init__(self) -> None:
        self._runs: list[np.ndarray] = []

    def add(self, ids: list[str]) -> list[str]:
        """Return those of `ids` that came before, or that come twice."""
        hashes = np.fromiter(map(hash, ids), np.int64, len(ids))
        new = np.sort(hashes)
        known = (new[run.take(run.searchsorted(new), mode="clip") == new] for run in self._runs)
        again = np.concatenate([new[1:][new[1:] == new[:-1]], *known])
        while self._runs and len(self._runs[-1]) <= min(2 * len(new), _LONGEST_RUN):
            new = np.sort(np.concatenate([self._runs.pop(), new]))
        self._runs.append(new)
        return list(dict.fromkeys(ids[i] for i in np.flatnonzero(np.isin(hashes, again))))


def _refuse_repeats(repeats: list[str], name: str) -> None:
    if repeats:
        raise FormatError(
            f"{name} has duplicate ids: {preview(repeats)}. "
            "The first word of each header must be unique."
        )


def _parse(content: Iterable[bytes], name: str, cds: bool, text: bool) -> Iterator[Records]:
    blocks = line_blocks(content, name)
    head = next(blocks, b"")
    for kind, (first_line, opening) in _FLAT_FILES.items():
        if re.match(rb"\s*" + first_line, head):
            records = whole_records(chain([head.lstrip()], blocks), opening, name)
            return _parse_flat_file(map(bytes.decode, records), kind, name, cds)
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
