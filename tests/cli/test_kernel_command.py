import gzip
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_svmlight_file

from seqsvm.kernels import EditDistance

COUNTS = ["--kernel", "spectrum:k=2,normalize=false"]


def shared_pairs(texts):
    spectra = [Counter(pairwise(text)) for text in texts]
    return np.array([[sum(a[word] * b[word] for word in a) for b in spectra] for a in spectra])


@pytest.mark.parametrize("memory", ["1GB", "5KB"])
def test_every_format_holds_the_same_matrix(run, proteins, memory):
    expected = shared_pairs(proteins["sequence"])
    for name in ("g.npy", "g.npy.gz", "g.tsv", "g.libsvm"):
        run("kernel", "p.fasta", *COUNTS, "-o", name, "--memory", memory)
    assert_array_equal(np.load("g.npy"), expected)
    with gzip.open("g.npy.gz") as file:
        assert_array_equal(np.load(file), expected)
    table = pd.read_csv("g.tsv", sep="\t", index_col=0)
    assert list(table.index) == list(table.columns) == list(proteins.index)
    assert_array_equal(table, expected)
    lines = load_svmlight_file("g.libsvm", zero_based=True)[0].toarray()
    assert_array_equal(lines, np.column_stack([np.arange(1, 49), expected]))


def test_a_test_matrix_takes_gamma_and_class_numbers_from_the_training_set(run, proteins):
    new = proteins[proteins["charge"] == "basic"][:3]
    command = ["kernel", "-", "--kernel", "edit-distance", "--against", "p.fasta"]
    done = run(*command, "--labels", "p.tsv", "-o", "t.libsvm", stdin="".join(new["record"]))
    values, labels = load_svmlight_file("t.libsvm", zero_based=True)
    assert_allclose(values.toarray()[:, 1:], EditDistance()(proteins["sequence"])[[1, 3, 5]])
    assert labels.tolist() == [2, 2, 2]
    assert "1 = 'acidic', 2 = 'basic'" in done.err


def test_text_holds_every_digit(run, proteins):
    for name in ("g.npy", "g.tsv"):
        run("kernel", "p.fasta", "--kernel", "spectrum", "-o", name)
    assert_array_equal(np.loadtxt("g.tsv", skiprows=1, usecols=range(1, 49)), np.load("g.npy"))


def test_numeric_labels_are_kept(run, proteins):
    run("kernel", "p.fasta", *COUNTS, "--labels", "p.tsv", "--target", "acids", "-o", "g.svm")
    assert_allclose(load_svmlight_file("g.svm")[1], proteins["acids"])


def test_any_text_is_read_and_ids_stay_text(run):
    spec = "spectrum:k=2,normalize=false,alphabet=text"
    done = run("kernel", "-", "--kernel", spec, "-o", "-", stdin=">=1+1\na b!\n>100%s\nb!\n")
    assert done.out == "id\t'=1+1\t100%s\n'=1+1\t3\t1\n100%s\t1\t1\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("p.fasta --kernel spectrun -o g.npy", "Did you mean 'spectrum'?"),
        ("p.fasta -o g.xlsx", "implies no format"),
        ("p.fasta -o p.fasta", "also an input"),
        ("p.fasta --labels p.tsv -o g.npy", "holds no labels"),
        ("bad.fasta --kernel spectrum -o g.npy", "bad.fasta: Sequence 'b' has '*'"),
    ],
)
def test_bad_input_to_kernel(refused, proteins, arguments, cause):
    Path("bad.fasta").write_text(">a\nMKV\n>b\nMK*V\n")
    Path("g.npy").write_text("earlier")
    assert cause in refused("kernel", *arguments.split())


def test_a_dask_cluster_gives_the_same_matrix(run, proteins):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp"}
    with distributed.LocalCluster(n_workers=1, processes=False, **local) as cluster:
        run("kernel", "p.fasta", *COUNTS, "-o", "g.npy", "--scheduler", cluster.scheduler_address)
    assert_array_equal(np.load("g.npy"), shared_pairs(proteins["sequence"]))
