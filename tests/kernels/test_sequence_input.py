import io
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from Bio import SeqIO
from Bio.Align import MultipleSeqAlignment
from Bio.Seq import MutableSeq, Seq
from Bio.SeqRecord import SeqRecord
from numpy.testing import assert_array_equal

from seqsvm.core.errors import SeqsvmError
from seqsvm.kernels.sequences import Sequences, encode_together, guess_alphabet

TEXTS = ["MKVL", "NAWE", "ACGT"]
FASTA = ">a\nMKVL\n>b\nNAWE\n>c\nACGT\n"


def parse():
    return SeqIO.parse(io.StringIO(FASTA), "fasta")


def as_seen(texts, alphabet):
    encoded = Sequences.of(texts).encode(alphabet)
    return [encoded.text(i) for i in range(len(encoded))]


SOURCES = {
    "tuple": lambda: tuple(TEXTS),
    "generator": lambda: (text for text in TEXTS),
    "Seq": lambda: [Seq(TEXTS[0]), MutableSeq(TEXTS[1]), TEXTS[2]],
    "parse": parse,
    "to_dict": lambda: SeqIO.to_dict(parse()),
    "alignment": lambda: MultipleSeqAlignment(parse()),
    "Alignment": lambda: MultipleSeqAlignment(parse()).alignment,
    "Series": lambda: pd.Series(TEXTS, index=[7, 3, 5]),
    "column": lambda: pd.DataFrame({"sequence": TEXTS}),
    "array": lambda: np.array(TEXTS),
}


@pytest.mark.parametrize("source", SOURCES)
def test_every_source_gives_the_same_texts(source):
    found = Sequences.of(SOURCES[source]())
    assert found.texts == TEXTS
    assert {type(text) for text in found} == {str}


def test_an_indexed_file_keeps_its_ids(tmp_path):
    (tmp_path / "x.fasta").write_text(FASTA)
    index = SeqIO.index(str(tmp_path / "x.fasta"), "fasta")
    found = Sequences.of(index)
    index.close()
    assert (found.ids, found.texts) == (["a", "b", "c"], TEXTS)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("MKVL", "a single one"),
        (Seq("MKVL"), "a single one"),
        (SeqRecord(Seq("MKVL")), "a single one"),
        (Path("x.fasta"), "read_fasta"),
        (None, "Expected a collection"),
        (np.ones((2, 3)), "3 columns"),
        (["MK", None], "number 2 is None"),
        (pd.Series(["MK", np.nan]), "number 2 is nan"),
        ([SeqRecord(Seq(None, 5), id="blank")], "'blank' has a length but no residues"),
    ],
)
def test_what_is_not_sequences_is_refused(X, message):
    with pytest.raises(SeqsvmError, match=message):
        Sequences.of(X)


def test_case_gaps_and_a_final_stop_are_dropped():
    assert as_seen(["mK-v.l*", "*", "", "--", "W*--"], "protein") == ["MKVL", "", "", "", "W"]


def test_every_letter_is_legal_and_only_the_standard_ones_come_first():
    letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    assert as_seen([letters.lower()], "protein") == [letters]
    assert as_seen([letters.lower()], "dna") == [letters.replace("U", "T")]
    for alphabet, standard in ("protein", "ACDEFGHIKLMNPQRSTVWY"), ("dna", "ACGTU"):
        encoded = Sequences([letters]).encode(alphabet)
        is_standard = encoded.codes < encoded.alphabet.n_standard
        assert is_standard.tolist() == [letter in standard for letter in letters]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("M-K*VL", r"'bad' has '\*' at position 4.*only at the end"),
        ("MK1", r"'bad' has '1' at position 3.*text"),
        ("MéK", "'bad' has 'é' at position 2"),
        ("M😀K", "'bad' has '😀' at position 2"),
    ],
)
def test_a_character_that_is_no_residue_is_located(text, message):
    with pytest.raises(SeqsvmError, match=message):
        Sequences.of({"good": "A-C*", "bad": text}).encode("protein")


@pytest.mark.parametrize("n_letters", [3, 255, 256, 700])
def test_texts_share_their_codes_and_lose_nothing(n_letters):
    letters = "".join(map(chr, range(32, 32 + n_letters)))
    X, Y = [letters[::2], ""], [letters[::-1]]
    x, y = encode_together("text", Sequences(X), Sequences(Y))
    assert [x.text(0), x.text(1), y.text(0)] == X + Y
    assert_array_equal(x.codes, y.codes[::-1][::2])


@pytest.mark.parametrize(
    ("collections", "alphabet"),
    [
        ([["acgt-NNN", "ACGU"]], "dna"),
        ([["ACGTACGTACGTR"]], "dna"),
        ([["GATTACA", "MKVLAWQE"]], "protein"),
        ([["GATTACA" * 100], ["MKVLAWQE"]], "protein"),
    ],
)
def test_the_alphabet_is_guessed_from_whole_collections(collections, alphabet):
    assert guess_alphabet(*map(Sequences, collections)) == alphabet


@pytest.mark.parametrize(
    "rows", [[2, 0, 2], slice(1, None), np.array([True, False, True])], ids=str
)
def test_ids_and_derived_values_follow_a_subset(rows):
    X = Sequences.of(parse())
    X.derive("number", lambda: np.arange(3))
    part, expected = pickle.loads(pickle.dumps(X[rows])), np.arange(3)[rows]
    assert part.texts == [TEXTS[i] for i in expected]
    assert part.ids == ["abc"[i] for i in expected]
    assert_array_equal(part.derive("number", pytest.fail), expected)


def test_encoded_sequences_can_be_cut_reordered_and_summed():
    encoded = Sequences(["ACG", "", "TT", "GA"]).encode("dna")
    part, taken = encoded.between(1, 3), encoded.take(np.array([3, 1, 0, 3]))
    assert [part.text(i) for i in range(len(part))] == ["", "TT"]
    assert [taken.text(i) for i in range(len(taken))] == ["GA", "", "ACG", "GA"]
    assert_array_equal(encoded.sum_over_residues(np.array([1, 10, 100, 1000])), [111, 0, 2000, 101])
