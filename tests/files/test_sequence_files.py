import bz2
import gzip
import io
import lzma
import os
import subprocess
import sys

import numpy as np
import pytest
from Bio import SeqIO
from Bio.Seq import Seq
from Bio.SeqFeature import SeqFeature, SimpleLocation
from Bio.SeqRecord import SeqRecord

from seqsvm import FormatError, read_fasta
from seqsvm.pipelines.files import fasta, text
from seqsvm.pipelines.files.sequence_files import read_sequences, stream_sequences

CLEAN = ">a café A->G\nMKTAYI\nAKQR\n>b\nGSHM\n"
RECORDS = [("a", "a café A->G", "MKTAYIAKQR"), ("b", "b", "GSHM")]


def summary(records):
    return [(record.id, record.description, str(record.seq)) for record in records]


SAVED_AS = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "decomposed accent": CLEAN.replace("é", "e\u0301"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.strip(),
    "blank lines": "\n \n" + CLEAN.replace("\n", "\n\n"),
    "comments": "; x > y\n# z\n" + CLEAN.replace("AKQR", ";note > 1\nAKQR\n# more") + "#end",
    "positions": CLEAN.replace("MKTAYI", "  1 MKT AYI\t6").replace("AKQR", "7AKQR10"),
    "joined files": CLEAN.replace("\n>b", ">b"),
    "joined, with a mark": CLEAN.replace("\n>b", "\n\ufeff>b"),
    "indented": CLEAN.replace(">a", " > a").replace(">b", " >b"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_fasta_as_people_save_it(write, content):
    path = write(content, "named_wrongly.gz")
    assert summary(read_fasta(path)) == RECORDS
    batch = read_sequences(path)
    assert list(zip(batch.sequences.ids, batch.headers, batch.sequences, strict=True)) == RECORDS


@pytest.mark.parametrize("block", [4, 6, 10, 64])
@pytest.mark.parametrize("form", ["UTF-16", "Windows-1252", "CRLF", "comments", "joined files"])
def test_where_blocks_end_makes_no_difference(write, monkeypatch, block, form):
    monkeypatch.setattr(text, "_BLOCK", block)
    assert summary(read_fasta(write(SAVED_AS[form]))) == RECORDS


def test_batches_are_bounded_and_agree_with_biopython(write):
    rng = np.random.default_rng(0)
    pool = "".join(rng.choice(list("ACDEFGHIKLMNPQRSTVWYXBZJUO-acgt"), 2000))
    texts = [pool[start : start + n] for start, n in rng.integers(1, 1000, (7000, 2))]
    path = write(
        "".join(
            SeqRecord(Seq(t), f"s{i}", "", "about it").format("fasta") for i, t in enumerate(texts)
        )
    )
    batches = [batch.sequences for batch in stream_sequences(path)]
    assert len(batches) > 2 and max(sum(map(len, batch)) for batch in batches) < 1.1 * 2**20
    assert [text for batch in batches for text in batch] == texts
    assert summary(read_fasta(path)) == summary(SeqIO.parse(path, "fasta"))


def test_a_stream_refuses_an_id_from_any_earlier_batch(write, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK", 64)
    records = "".join(f">s{i}\nMKT\n" for i in range(300))
    done = [batch.done for batch in stream_sequences(write(records))]
    assert done == sorted(done) and done[-1] == 1
    for again in ("s0", "s170", "s299"):
        with pytest.raises(FormatError, match=f"duplicate ids: '{again}'\\."):
            list(stream_sequences(write(f"{records}>{again}\nM\n>last\nM\n")))


def test_a_block_that_ends_inside_a_character(write, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK", CLEAN.index("é") + 1)
    assert summary(read_fasta(write(CLEAN))) == RECORDS


def test_an_accent_far_into_a_file_and_bytes_that_fit_no_encoding(write):
    plain = "".join(f">s{i}\n{'MKT' * 100}\n" for i in range(5000))
    for encoding in ("utf-8", "cp1252"):
        late = read_fasta(write((plain + ">café 5€\nGS\n").encode(encoding)))
        assert late[-1].description == "café 5€"
    assert summary(read_fasta(write(b">a \xe9\x81\nMKT\n"))) == [("a", "a é\x81", "MKT")]


def test_compressed_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SAVED_AS["gzip"])))
    assert summary(read_fasta("-")) == RECORDS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n# nothing\n", "holds no sequences"),
        (">a\n>b\n", "only headers"),
        ("\n@read\nACGT\n+\nIIII\n", "line 2.*FASTQ"),
        ("id\tsequence\na\tMKT\n", "line 1.*table"),
        (">P1;a\na kinase\nMKT*\n", "PIR"),
        ("MKTAYI\n", "FASTA header"),
        (">a\nMKT\n>b\nMK\nT?A\n", r"'b' has '\?' at position 4"),
        (">a\nMK7T\n", "'a' has '7' at position 3"),
        (">a\nMKT\n>a x\nMKV\n", "duplicate ids: 'a'"),
        (b"\x7fELF\0\0", "binary"),
        (SAVED_AS["gzip"][:-9], "cut short"),
    ],
)
def test_bad_files_are_named_with_the_cause(write, content, message):
    with pytest.raises(FormatError, match=f"input.txt.*{message}"):
        read_sequences(write(content))


def test_a_missing_file_or_a_folder(tmp_path):
    for path in (tmp_path / "absent.fa", tmp_path):
        with pytest.raises(FormatError, match=f"{path} cannot be read"):
            read_fasta(path)


def test_empty_and_repeated_records_are_reported(write, notes):
    assert [r.id for r in read_fasta(write(">a\nMK*\n>gone\n\n>a\nGS\n"))] == ["a", "a"]
    assert "empty records 'gone'" in notes.text and "more than one record for 'a'" in notes.text


def test_plain_text_keeps_every_character(write):
    assert read_sequences(write(">a\n1 < 2 > 0!\n"), text=True).sequences.texts == ["1 < 2 > 0!"]


@pytest.mark.parametrize(
    ("module", "limit", "content", "message"),
    [
        (text, "MAX_LINE", b">a\n" + b"A" * 2000, "line 'A+' is longer than the limit"),
        (fasta, "MAX_RECORD", b">a\n" + b"A\n" * 2000, "'>a' is longer than the limit"),
        (text, "_FREE_SIZE", gzip.compress(b">a\nA\n" * 10**5), "expands more than 100 times"),
    ],
    ids=["line", "record", "expansion"],
)
def test_limits(write, monkeypatch, module, limit, content, message):
    monkeypatch.setattr(module, limit, 1000)
    with pytest.raises(FormatError, match=message):
        list(stream_sequences(write(content)))


def test_the_real_limits_hold_under_a_cap_on_memory_and_time(write):
    """Each file would expand to 10 GB."""
    bombs = [(b">a\n", b"A"), (b">a\n", b"ACGT\n"), (b"PK\3\4", b"\0")]
    paths = [
        write(gzip.compress(head) + gzip.compress(unit * (10**7 // len(unit))) * 1000, f"{n}.gz")
        for n, (head, unit) in enumerate(bombs)
    ]
    script = """
import resource, sys
from seqsvm import FormatError, load, read_expression, read_fasta
from seqsvm.pipelines.files.sequence_files import stream_sequences
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9, 2 * 10**9))
line, record, archive = sys.argv[1:]
for read, path in [
    (read_fasta, line),
    (lambda path: list(stream_sequences(path)), record),
    (read_expression, record),
    (load, archive),
]:
    try:
        read(path)
    except FormatError as error:
        print(error)
"""
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}  # each of BLAS's would count for the cap
    output = subprocess.check_output([sys.executable, "-c", script, *paths], env=one_thread)
    assert output.count(b"the limit") == 4


def test_size_limit(write):
    with pytest.raises(FormatError, match="larger than the limit"):
        list(text.byte_blocks(write(CLEAN), max_size=10))


@pytest.fixture
def genome():
    record = SeqRecord(Seq("ATGAAACGTTAATTAGCCCAT"), "X1.1", "X1", "a plasmid")
    record.annotations["molecule_type"] = "DNA"
    given = {"protein_id": ["P1.1"], "translation": ["MKR"], "product": ["a kinase"]}
    record.features = [
        SeqFeature(SimpleLocation(0, 12), "CDS", qualifiers=given),
        SeqFeature(SimpleLocation(12, 21, -1), "CDS", qualifiers={"locus_tag": ["t2"]}),
        SeqFeature(SimpleLocation(0, 9), "CDS", qualifiers={"pseudo": [None]}),
    ]
    return record


@pytest.mark.parametrize("kind", ["genbank", "embl"])
def test_flat_files_and_their_translations(write, genome, kind):
    path = write(gzip.compress(("\n" + genome.format(kind)).encode()))
    whole, proteins = read_sequences(path), read_sequences(path, cds=True)
    assert (whole.headers, whole.sequences.texts) == (["X1.1 a plasmid"], [str(genome.seq)])
    assert (proteins.headers, proteins.sequences.texts) == (["P1.1 a kinase", "t2"], ["MKR", "MG"])
    with pytest.raises(FormatError, match="cut short"):
        read_sequences(write((2 * genome.format(kind))[:-20]))


def test_copies_of_a_protein_get_ids_of_their_own(write, genome):
    proteins = read_sequences(write(2 * genome.format("genbank")), cds=True)
    assert proteins.sequences.ids == ["P1.1", "t2", "P1.1_2", "t2_2"]


def test_uniprot_text(write):
    entry = (
        "ID   TEST_HUMAN              Reviewed;           6 AA.\nAC   P00001;\n"
        "DE   RecName: Full=Test;\nOS   Homo sapiens.\n"
        "SQ   SEQUENCE   6 AA;  700 MW;  0000000000000000 CRC64;\n     MKTAYI\n//\n"
    )
    sequences = read_sequences(write(entry.replace("   ", " \xa0 ") + " \n\n")).sequences
    assert (sequences.ids, sequences.texts) == (["P00001"], ["MKTAYI"])


def test_fasta_has_no_translations(write):
    with pytest.raises(FormatError, match="no CDS"):
        read_sequences(write(CLEAN), cds=True)


def test_biopythons_samples(public_data):
    paths = set((public_data / "sequences" / "fasta-format-samples").iterdir())
    assert len(paths) > 10
    for path in paths:
        if path.name != "README.md":
            assert summary(read_fasta(path)) == summary(SeqIO.parse(path, "fasta-blast"))
