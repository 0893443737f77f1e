"""Users' sequences, from any source, in one container that kernels encode."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from os import PathLike
from typing import Any, Self

import numpy as np

from seqsvm.core.errors import SeqsvmError
from seqsvm.core.jit import jit
from seqsvm.core.runs import offsets_of
from seqsvm.kernels.alphabets import BIOLOGICAL, DROPPED, ILLEGAL, PROTEIN, Alphabet, Encoded

_IS_NUCLEOTIDE = np.array([letter in "ACGTUN" for letter in PROTEIN.letters])
_NUCLEOTIDE_PERCENT = 90  # these six letters are about 30% of a typical protein
_STOP = ord("*")


class Sequences:
    """Sequences as given, with their ids where they had any.

    `derived` holds arrays with one row per sequence that are dear to compute, such as
    self-similarities and embeddings. They follow the sequences into subsets and model files.
    """

    def __init__(
        self,
        texts: list[str],
        ids: list[str | None] | None = None,
        derived: dict[str, np.ndarray] | None = None,
    ) -> None:
        self.texts = texts
        self.ids = ids or [None] * len(texts)
        self.derived = derived or {}
        self._encoded: dict[str, Encoded] = {}

    @classmethod
    def of(cls, X: Any) -> Self:
        """Collect an iterable or a mapping of `str`, `Seq` or `SeqRecord`."""
        if isinstance(X, cls):
            return X
        if type(X) is list and set(map(type, X)) == {str}:  # no ids or records to look for
            return cls(X.copy())
        texts: list[str] = []
        ids = []
        for key, item in keyed_items(X):
            ids.append(getattr(item, "id", None) if key is None else str(key))
            texts.append(item if type(item) is str else _text(item, ids[-1], len(texts)))
        return cls(texts, ids)

    def __len__(self) -> int:
        return len(self.texts)

    def __iter__(self) -> Iterator[str]:
        return iter(self.texts)

    @property
    def shape(self) -> tuple[int]:
        """The number of sequences, given as arrays give it."""
        return (len(self),)

    def __getitem__(self, rows: Any) -> Self:
        chosen = np.arange(len(self))[rows].tolist()
        derived = {name: values[chosen] for name, values in self.derived.copy().items()}
        return type(self)([self.texts[i] for i in chosen], [self.ids[i] for i in chosen], derived)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.texts, self.ids, self.derived)

    def describe(self, index: int) -> str:
        """Name one sequence for a message."""
        return _describe(self.ids[index], index)

    def derive(self, name: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """Return the array kept under `name`, computing it on first use."""
        if name not in self.derived:
            self.derived[name] = compute()
        return self.derived[name]

    def encode(self, alphabet: str) -> Encoded:
        """Return the codes in the named `alphabet`. Gaps and a final `*` are dropped."""
        if alphabet == "text":
            return encode_together(alphabet, self, None)[0]
        if alphabet not in self._encoded:
            self._encoded[alphabet] = self._encode_residues(BIOLOGICAL[alphabet])
        return self._encoded[alphabet]

    def nucleotide_counts(self) -> np.ndarray:
        """Return how many residues of each sequence are A, C, G, T, U or N."""
        encoded = self.encode("protein")  # which keeps all 26 letters apart
        return encoded.sum_over_residues(_IS_NUCLEOTIDE)

    def _offsets(self) -> np.ndarray:
        return offsets_of(np.fromiter(map(len, self.texts), np.int64, len(self)))

    def _encode_residues(self, alphabet: Alphabet) -> Encoded:
        codes = np.frombuffer(bytearray("".join(self.texts), "ascii", "replace"), np.uint8)
        offsets = self._offsets()
        index, position = _translate_in_place(codes, offsets, alphabet.code_of_byte)
        if index >= 0:
            character = self.texts[index][position]
            advice = (
                "A stop may come only at the end."
                if character == "*"
                else 'For strings that are not protein or DNA, use alphabet="text".'
            )
            raise SeqsvmError(
                f"{self.describe(index)} has {character!r} at position {position + 1}, "
                f"which is no residue. {advice}"
            )
        return Encoded(codes[: offsets[-1]], offsets, alphabet)


def keyed_items(X: Any) -> Iterable[tuple[Any, Any]]:
    """Return each of users' sequences after its key, which is `None` outside a mapping."""
    if isinstance(X, Mapping):
        return X.items()
    if getattr(X, "ndim", 1) == 2:
        if X.shape[1] != 1:
            raise SeqsvmError(f"Expected one column of sequences but got {X.shape[1]} columns.")
        X = np.asarray(X)[:, 0]
    if isinstance(X, PathLike) or hasattr(type(X), "translate"):  # str, bytes, Seq, SeqRecord
        raise SeqsvmError(
            "Expected a collection of sequences but got a single one, or a path. "
            "Put a sequence in a list, and read a file with seqsvm.read_fasta."
        )
    if not isinstance(X, Iterable) and not hasattr(X, "__getitem__"):
        raise SeqsvmError(f"Expected a collection of sequences but got {X!r}.")
    return ((None, item) for item in getattr(X, "sequences", X))  # as Bio.Align.Alignment has


def guess_alphabet(*collections: Sequences) -> str:
    """Return "dna" if each collection, taken as a whole, looks like it, and else "protein"."""
    return "dna" if all(_nucleotide_excess(X).sum() >= 0 for X in collections) else "protein"


def alphabet_is_evident(X: Sequences) -> bool:
    """Return whether every subset of a quarter of `X` or more would get the same guess."""
    excess = np.sort(_nucleotide_excess(X))
    lowest, highest = (np.cumsum(order)[len(X) // 4 :] for order in (excess, excess[::-1]))
    return bool((lowest >= 0).all() or (highest < 0).all())


def _nucleotide_excess(X: Sequences) -> np.ndarray:
    return 100 * X.nucleotide_counts() - _NUCLEOTIDE_PERCENT * X.encode("protein").lengths


def encode_together(alphabet: str, X: Sequences, Y: Sequences | None) -> tuple[Encoded, Encoded]:
    """Encode `X` and `Y` with the same codes. Without `Y`, the two results are one object."""
    collections = [X] if Y is None else [X, Y]
    if alphabet != "text":
        return X.encode(alphabet), collections[-1].encode(alphabet)
    joined = "".join(text for sequences in collections for text in sequences)
    points = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), np.uint32)
    present = np.bincount(points) > 0
    letters = "".join(map(chr, np.flatnonzero(present)))
    codes = (np.cumsum(present) - 1).astype(np.uint8 if len(letters) < 256 else np.uint32)[points]
    offsets = [sequences._offsets() for sequences in collections]
    encoded = [
        Encoded(part, starts, Alphabet("text", letters, len(letters)))
        for part, starts in zip(np.split(codes, [offsets[0][-1]]), offsets, strict=False)
    ]
    return encoded[0], encoded[-1]


def _describe(identifier: str | None, index: int) -> str:
    unnamed = identifier in (None, "", "<unknown id>")
    return f"Sequence number {index + 1}" if unnamed else f"Sequence {identifier!r}"


def _text(item: Any, identifier: str | None, index: int) -> str:
    from Bio.Seq import MutableSeq, Seq, UndefinedSequenceError  # plain strings need not wait

    sequence = getattr(item, "seq", item)
    if not isinstance(sequence, str | Seq | MutableSeq):
        raise SeqsvmError(
            f"{_describe(identifier, index)} is {sequence!r:.40}, not a str, Seq or SeqRecord."
        )
    try:
        return str(sequence)
    except UndefinedSequenceError:
        raise SeqsvmError(f"{_describe(identifier, index)} has a length but no residues.") from None


@jit
def _translate_in_place(
    characters: np.ndarray, offsets: np.ndarray, code_of_byte: np.ndarray
) -> tuple[int, int]:
    """Return the sequence and position of the first illegal character, or -1 for both."""
    start = kept = 0
    for index in range(len(offsets) - 1):
        sequence = characters[start : offsets[index + 1]]
        start, end = offsets[index + 1], len(sequence)
        while end and (sequence[end - 1] == _STOP or code_of_byte[sequence[end - 1]] == DROPPED):
            end -= 1
        for position in range(end):
            code = code_of_byte[sequence[position]]
            if code < DROPPED:
                characters[np.uint64(kept)] = code
                kept += 1
            elif code == ILLEGAL:
                return index, position
        offsets[index + 1] = kept
    return -1, -1
