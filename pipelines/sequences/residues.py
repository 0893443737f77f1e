"""The residues of sequences, counted, and the check that they are of a model's kind."""

import numpy as np

from seqsvm.core.errors import SeqsvmError
from seqsvm.core.jit import jit
from seqsvm.kernels.alphabets import BIOLOGICAL, Alphabet, Encoded
from seqsvm.kernels.sequences import Sequences

_FOLDED_TEXT = Alphabet("text", "".join(map(chr, range(128))), 128)

# No natural protein this long is all Ala, Cys, Gly, Thr and Asn, with a fair share of each base.
_LONGEST_PEPTIDE = 40
_LONGEST_PEPTIDE_SET = 100
_NUCLEOTIDE_SHARE = 0.95
_RAREST_BASE = 0.03
_SHORTEST_PROTEIN = 10


def residues_of(X: Sequences, alphabet: str) -> Encoded:
    """Encode `X` with codes that mean the same in every collection. Text is folded onto ASCII."""
    encoded = X.encode(alphabet)
    if alphabet in BIOLOGICAL:
        return encoded
    folded = np.array([ord(letter) % 128 for letter in encoded.alphabet.letters], np.uint8)
    return Encoded(folded[encoded.codes], encoded.offsets, _FOLDED_TEXT)


def letter_counts(X: Encoded) -> np.ndarray:
    """Return how often each letter occurs in each sequence."""
    counts = np.zeros((len(X), len(X.alphabet.letters)), np.uint32)
    _count(X.codes, X.offsets, counts)
    return counts


def check_kind(X: Sequences, alphabet: str, counts: np.ndarray) -> None:
    """Refuse DNA among proteins and proteins among DNA, given the `letter_counts` of `X`."""
    if stranger := find_stranger(X, alphabet, counts):
        raise SeqsvmError(f"{stranger}. Give sequences of the kind that the model is trained on.")


def find_stranger(X: Sequences, alphabet: str, counts: np.ndarray) -> str | None:
    """Describe the first sequence that is plainly of the other biological alphabet, if any."""
    if alphabet not in BIOLOGICAL:
        return None
    letters, lengths = BIOLOGICAL[alphabet].letters, counts.sum(axis=1)

    def total(wanted: str) -> np.ndarray:
        return counts[:, [letters.index(letter) for letter in wanted if letter in letters]].sum(1)

    if alphabet == "dna":  # these letters are no ambiguity code, and a third of a protein
        foreign = (lengths >= _SHORTEST_PROTEIN) & (total("EFILPQ") >= 0.15 * lengths)
        what = "looks like a protein, but the model is for DNA"
    else:
        bases = np.array([total(base) for base in ("A", "C", "G", "TU", "N")])
        foreign = _is_dna(bases, lengths, _LONGEST_PEPTIDE)
        if _is_dna(bases.sum(axis=1), lengths.sum(), _LONGEST_PEPTIDE_SET):
            foreign = np.where(foreign.any(), foreign, lengths > 0)
        what = "looks like DNA or RNA, but the model is for proteins"
    return f"{X.describe(int(foreign.argmax()))} {what}" if foreign.any() else None


def _is_dna(bases: np.ndarray, lengths: np.ndarray, shortest: int) -> np.ndarray:
    varied = bases[:4].min(axis=0) >= _RAREST_BASE * bases[:4].sum(axis=0)
    return (lengths >= shortest) & (bases.sum(axis=0) >= _NUCLEOTIDE_SHARE * lengths) & varied


@jit
def _count(codes: np.ndarray, offsets: np.ndarray, counts: np.ndarray) -> None:
    for i in range(len(counts)):
        row = counts[i]
        for code in codes[offsets[i] : offsets[i + 1]]:
            row[code] += 1
