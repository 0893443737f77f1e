import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from Bio import SeqIO
from Bio.Seq import Seq
from Bio.SeqFeature import SeqFeature, SimpleLocation
from Bio.SeqRecord import SeqRecord
from numpy.testing import assert_allclose

import seqsvm

QUICK = ["--kernel", "spectrum:k=1"]
TRAIN = ["sequences", "train", *QUICK, "-o", "model"]
EVALUATE = ["sequences", "evaluate", *QUICK]
TABLE = ["p.fasta", "--labels", "p.tsv"]


def write_classes(proteins, prefix=""):
    for label, records in proteins.groupby("charge")["record"]:
        Path(f"{prefix}{label}.fasta").write_text("".join(records))


@pytest.mark.parametrize(
    "labelled",
    ["p.fasta --labels p.tsv", r"- --label-pattern charge=(\w+)", "basic.fasta acidic.fasta"],
)
def test_train_and_predict(run, proteins, labelled):
    write_classes(proteins)
    run(*TRAIN, *labelled.split(), stdin="".join(proteins["record"]))
    done = run("predict", "model", "p.fasta")
    assert list(done.table) == ["id", "prediction", "probability", "score_basic", "novel"]
    assert list(done.table["id"]) == list(proteins.index)
    assert list(done.table["prediction"]) == list(proteins["charge"])
    expected = seqsvm.load("model").predict_proba(proteins["sequence"]).max(axis=1)
    assert_allclose(done.table["probability"], expected, rtol=1e-5)
    assert "The positive class is 'basic'." in done.err


def test_records_without_a_label_are_counted(run, proteins):
    proteins[["charge"]][3:].to_csv("some.csv")
    done = run(*EVALUATE, "p.fasta", "--labels", "some.csv", "--json")
    assert "Left out 3 of 48 records" in done.err
    assert json.loads(done.out)["n_samples"] == 45


def test_evaluate_gives_what_python_gives(run, proteins):
    options = ["--target", "kind", "--cv", 3, "--seed", 2, "-C", 10, "--homology", "none"]
    printed = json.loads(run(*EVALUATE, *TABLE, *options, "--json").out)
    model = seqsvm.SequenceClassifier("spectrum:k=1", 10, homology=None, random_state=2)
    expected = seqsvm.evaluate(model, proteins["sequence"], proteins["kind"], 3, random_state=2)
    for name in ("n_samples", "error", "balanced_error", "auc", "majority_error"):
        assert printed[name] == getattr(expected, name)


def test_a_test_set_by_files_or_by_a_column(run, refused, proteins):
    for part, rows in proteins.groupby("part"):
        write_classes(rows, part)
    files = "trainacidic.fasta b=trainbasic.fasta --test b=testbasic.fasta testacidic.fasta"
    by_file = run(*EVALUATE, *files.split(), "--json")
    assert "--test CLASS=FILE" in refused(*EVALUATE, *files.replace("b=test", "test").split())
    by_column = run(
        *EVALUATE, *TABLE, "--where", "part=train", "--test-where", "part=test", "--json"
    )
    for result in map(json.loads, (by_file.out, by_column.out)):
        assert (result["n_samples"], result["error"]) == (12, 0)


def test_measurements_make_a_regression(run, proteins):
    assert "regression" in run(*TRAIN, *TABLE, "--target", "acids").err
    table = run("predict", "model", "p.fasta").table
    assert list(table) == ["id", "prediction", "novel"]
    assert np.corrcoef(table["prediction"], proteins["acids"])[0, 1] > 0.9
    assert json.loads(run(*EVALUATE, *TABLE, "--target", "acids", "--json").out)["r2"] > 0.8


def test_repeated_numbers_are_classes_or_a_question(run, refused, proteins):
    table = pd.DataFrame({"grade": [1, 2, 3] * 16, "ec": ["1.1", "1.10", "2.7"] * 16})
    table.set_axis(proteins.index).to_csv("numbers.csv")
    command = [*TRAIN, "p.fasta", "--labels", "numbers.csv"]
    assert "--regression or --classification" in refused(*command, "--target", "ec")
    run(*command, "--target", "ec", "--classification")
    assert list(seqsvm.load("model").classes_) == ["1.1", "1.10", "2.7"]
    run(*command)
    assert list(seqsvm.load("model").classes_) == ["1", "2", "3"]
    run(*command, "--regression")
    assert isinstance(seqsvm.load("model"), seqsvm.SequenceRegressor)


def test_a_file_of_many_batches_is_one_table_or_nothing(run, refused, proteins):
    run(*TRAIN, *TABLE)
    records = [f">n{i}\n{text * 20}\n" for i, text in enumerate([*proteins["sequence"]] * 40)]
    table = run("predict", "model", "-", stdin="".join(records)).table
    assert list(table["prediction"]) == [*proteins["charge"]] * 40
    Path("late.fasta").write_text("".join(records) + ">last\nMK$V\n")
    assert "'last'" in refused("predict", "model", "late.fasta", "--split", "classes")


def test_a_file_per_predicted_class(run, proteins):
    run(*TRAIN, *TABLE)
    run("predict", "model", "p.fasta", "--split", "classes")
    for label, rows in proteins.groupby("charge"):
        written = SeqIO.to_dict(SeqIO.parse(f"classes/{label}.fasta", "fasta"))
        assert {name: one.seq for name, one in written.items()} == rows["sequence"].to_dict()
    run("predict", "model", "-", "--split", "classes", stdin=proteins["record"].iloc[0])
    assert Path("classes/basic.fasta").read_text() == ""


def test_the_coding_regions_of_a_genome(run, refused, proteins):
    run(*TRAIN, *TABLE)
    genome = SeqRecord(Seq("ACGT" * 60), "chromosome", annotations={"molecule_type": "DNA"})
    for name, text in proteins["sequence"][:2].items():
        notes = {"protein_id": [name], "translation": [text]}
        genome.features.append(SeqFeature(SimpleLocation(0, 210), "CDS", qualifiers=notes))
    SeqIO.write(genome, "genome.gbk", "genbank")
    table = run("predict", "model", "genome.gbk", "--cds").table
    assert dict(zip(table["id"], table["prediction"], strict=True)) == {
        "p0": "acidic",
        "p1": "basic",
    }
    assert "genome.gbk" in refused("predict", "model", "genome.gbk")


def test_explanations(run, proteins):
    run(*TRAIN, *TABLE, "--positive", "acidic")
    heaviest = run("explain", "model", "--top", 2).table.groupby("class")["kmer"].apply(set)
    assert heaviest.to_dict() == {"acidic": {"D", "E"}, "basic": {"K", "R"}}
    assert "p47" in run("explain", "model", "p.fasta").out
    terms = run("explain", "model", "p.fasta", "--residues").table
    totals = terms.groupby("id", sort=False)["contribution"].sum()
    assert set(terms["score_of"]) == {"acidic"}
    assert_allclose(totals, run("predict", "model", "p.fasta").table["score_acidic"], atol=1e-4)
    assert "spectrum:k=1" in run("inspect", "model").out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.fasta --labels p.tsv", "absent.fasta cannot be read"),
        ("empty.fasta --labels p.tsv", "empty.fasta is empty"),
        ("twice.fasta --labels p.tsv", "duplicate ids: 'p0'"),
        ("p.fasta --labels others.tsv", "none of its ids match"),
        ("p.fasta", "has no labels"),
        ("p.fasta --labels p.tsv --where charge=basic", "one class"),
        ("stop.fasta --labels p.tsv", "stop.fasta: Sequence 'p0' has '*'"),
        ("p.fasta --labels p.tsv --homology high", "--homology takes a number or none"),
        ("p.fasta --labels p.tsv --regression", "where a plain number is expected"),
        ("p.fasta --labels p.tsv -o p.tsv", "also an input"),
        ("a=p.fasta b=twice.fasta -o twice.fasta", "also an input"),
    ],
)
def test_bad_input_to_train(refused, proteins, arguments, cause):
    fasta = "".join(proteins["record"])
    files = {"model": "earlier", "empty.fasta": "", "others.tsv": "id\tlabel\nx\ta\ny\tb\n"}
    files |= {"twice.fasta": fasta * 2, "stop.fasta": fasta.replace("\n", "\nM*", 1)}
    for name, text in files.items():
        Path(name).write_text(text)
    assert cause in refused(*TRAIN, *arguments.split())


def test_bad_input_to_predict(run, refused, proteins):
    run(*TRAIN, *TABLE)
    Path("cut").write_bytes(Path("model").read_bytes()[:-100])
    assert "cut is a damaged model" in refused("predict", "cut", "p.fasta")
    assert "p.fasta is not a seqsvm model" in refused("predict", "p.fasta", "model")
    assert "also an input" in refused("predict", "model", "p.fasta", "-o", "model")
    assert "DNA" in refused("predict", "model", "-", stdin=">gene\n" + "ACGGT" * 40)
    assert len(run("predict", "model", "-", stdin=">peptide\nCATGAG\n").table) == 1
