import numpy as np
import pytest
from numpy.testing import assert_array_equal

from seqsvm import SeqsvmError
from seqsvm.pipelines.files.datasets import (
    read_labelled_expression,
    read_labelled_sequences,
    read_unlabelled_expression,
)
from seqsvm.pipelines.files.labels import Labelling

FASTA = ">NA kind=x\nAAA\n>007 kind=y\nCCC\n>7\nDDD\n"
TABLE = "id\tlabel\n7\t-1\n007\t+\nNA\t-1\n"
CLINIC = """\
sample;outcome;years;died;age;sex;patient
A;well;1,5;1;50;F;01
B;sick;5;1;NA;M;01
C;well;2;0;61;f;1
D;sick;5;0;45;M;2
E;;7,25;1;70;M;3
"""
MATRIX = "probe,E,D,C,B,A\np,5,4,3,2,1\nq,0,0,0,0,0\n"


@pytest.fixture
def sequences(write):
    def read(table=None, fasta=FASTA, **options):
        labelling = Labelling(table and write(table, "labels.tsv"), **options)
        return read_labelled_sequences([write(fasta)], labelling)

    return read


@pytest.fixture
def cohort(write):
    def read(table=CLINIC.replace(";f;", ";F;"), matrix=MATRIX, **options):  # noqa: B008
        labelling = Labelling(table and write(table, "labels.tsv"), **options)
        return read_labelled_expression(write(matrix), labelling)

    return read


@pytest.mark.parametrize(
    "table",
    [
        TABLE,
        TABLE.replace("\t", " , "),
        TABLE.replace("\t", " "),
        TABLE.removeprefix("id\tlabel\n"),
        TABLE.removeprefix("id\t"),
        TABLE.removeprefix("id"),
        "#" + TABLE,
        "My labels\n\n" + TABLE + "7\t-1\nother\t+\n",
    ],
)
def test_labels_are_joined_by_id(sequences, table):
    data = sequences(table)
    assert data.y.to_dict() == {"NA": "-1", "007": "+", "7": "-1"}
    assert (data.X.ids, data.X.texts) == (["NA", "007", "7"], ["AAA", "CCC", "DDD"])


@pytest.mark.parametrize(
    "table",
    [
        "exported:,today\nby:,me\n\nid,other,label\n7,1,x\nNA,2,y\n",
        "From A, to B, v2\nid,other,label\n7,1,x\nNA,2,y\n",
        ",id,label\n0,7,x\n1,NA,y\n",
        "entry,label,\n7,x,see the notes\nNA,y,\n",
        "entry,label\n\n7,x\n\nNA,y\n",
    ],
)
def test_each_column_is_found_under_its_own_name(sequences, table):
    assert sequences(table, target="label").y.to_dict() == {"NA": "y", "7": "x"}


def test_bare_accessions_match_database_headers(sequences):
    ids = ["sp|P00750|TPA_HUMAN", "gi|27|emb|Z78533.1|C", "NP_000537.3", "tr|Q1|Q1_RAT"]
    ids += ["Q9Y6K1.4", "seq.1"]
    fasta = "".join(f">{identifier}\nAAA\n" for identifier in ids)
    data = sequences(
        "id,y\nP00750,a\nZ78533,b\nNP_000537,c\nQ1_RAT,d\nQ9Y6K1,e\nseq,f\nsp,g", fasta
    )
    assert data.y.to_dict() == dict(zip(ids, "abcde", strict=False))


def test_unlabelled_records_are_left_out_and_counted(sequences, notes):
    data = sequences("id\tlabel\n7\tnone\n007\tNA\n")
    assert (data.X.texts, data.y.tolist()) == (["DDD"], ["none"])
    assert "Left out 2 of 3 records" in notes.text
    with pytest.raises(SeqsvmError, match=r"labels\.tsv.*one class"):
        data.require_two_classes()


def test_labels_that_differ_in_case_or_spaces(sequences, notes):
    data = sequences("id,label\nNA,no relapse\n007,No  Relapse\n7, no relapse \n")
    assert set(data.y) == {"no relapse"} and "'No  Relapse'" in notes.text


@pytest.mark.parametrize(
    ("plain", "other"), [("sick", "SICK"), ("sick", "sick."), ("1", "1.0"), ("1", "\uff11")]
)
def test_of_two_equally_common_spellings_the_plainer_is_kept(sequences, plain, other):
    assert set(sequences(f"id,label\nNA,{other}\n7,{plain}\n007,#REF!\n").y) == {plain}


def test_whole_numbers_that_were_saved_as_floats(sequences):
    assert sequences("id,label\nNA,1.0\n007,\n7,-1.0\n").y.to_dict() == {"NA": "1", "7": "-1"}


def test_a_measurement_is_no_class(sequences):
    fasta, table = ("".join(map(line.format, range(12))) for line in (">s{}\nM\n", "s{0},{0}.5\n"))
    with pytest.raises(SeqsvmError, match="12 of 12 samples share their years with no other"):
        sequences("id,years\n" + table, fasta).require_two_classes()


def test_a_pattern_on_the_header(sequences):
    assert sequences(pattern=r"kind=(\w)").y.to_dict() == {"NA": "x", "007": "y"}


def test_a_numeric_target(sequences):
    assert sequences("id,Tm\nNA,1e1\n7,-2.5\n", numeric=True).y.to_dict() == {"NA": 10, "7": -2.5}


def test_one_file_per_class(write):
    def read(*files):
        return read_labelled_sequences([write(*file) for file in files], Labelling()).y.to_dict()

    assert read((">a\nA\n", "in.fa.gz"), (">b\nC\n", "out.fa")) == {"a": "in", "b": "out"}
    assert read((">1\nA\n", "in/x.fa"), (">1\nC\n", "out/x.fa")) == {"in:1": "in", "out:1": "out"}
    with pytest.raises(SeqsvmError, match="duplicate ids"):
        read((">a\nA\n", "in.fa"), (">a\nA\n", "out.fa"))


def test_classes_named_by_the_caller(write):
    paths = [write(">a\nA\n", "in.fa"), write(">b\nC\n", "out.fa")]
    assert list(read_labelled_sequences(paths, Labelling(), names=[None, "x"]).y) == ["in", "x"]
    assert list(read_labelled_sequences(paths[:1], Labelling(), names=["x"]).y) == ["x"]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (None, {}, "no labels"),
        ("id,y\nx,1\n", {}, "labels.tsv: none of its ids match.*'x'.*'NA'"),
        (TABLE + "7\t+\n", {}, "duplicate ids whose rows differ: '7'"),
        ("y,name\na,7\n", {}, "Move the column 'name' to the front"),
        ("label,other,\n7,x,1\nNA,y,2\n", {}, "column 3 has no name"),
        ("id\n7\n", {}, "one column"),
        ("id,y\n7,a\nNA,b,c\n", {}, "line 3"),
        ("id,y,y\n7,a,b\n", {}, "2 columns named 'y'"),
        ("id,y\n7,AA\nNA,Aa\n", {}, "differ only in case"),
        (TABLE, {"target": "lable"}, "Did you mean 'label'"),
        (TABLE, {"numeric": True}, r"'007' has '\+'"),
        (TABLE, {"where": ["label"]}, "COLUMN=VALUE"),
        (TABLE, {"where": ["label=2"]}, "Choose from '-1'"),
        (TABLE, {"time": "label"}, "all of --time"),
        (None, {"pattern": "("}, "no regular expression"),
        (None, {"pattern": "zz"}, "matches no header"),
    ],
)
def test_bad_labels(sequences, table, options, message):
    with pytest.raises(SeqsvmError, match=message):
        sequences(table, **options)


def test_an_empty_row_does_not_start_another_table(cohort):
    assert cohort("array,label\nA,x\n\nB,y\n", target="label").y.to_dict() == {"A": "x", "B": "y"}


def test_values_labels_groups_and_covariates_stay_in_step(cohort):
    data = cohort(groups="Patient", covariates=["age", "sex"])
    assert data.y.to_dict() == {"D": "sick", "C": "well", "B": "sick", "A": "well"}
    assert data.X["p"].tolist() == [4, 3, 2, 1]
    assert data.groups.tolist() == data.annotations["patient"].tolist() == ["2", "1", "01", "01"]
    assert_array_equal(data.covariates["age"], [45, 61, np.nan, 50])
    assert data.covariates["sex"].tolist() == list("MFMF")


@pytest.mark.parametrize(
    ("where", "chosen"),
    [
        (["sex=m"], "DB"),
        (["sex != M"], "CA"),
        (["sex=M", "died=1"], "B"),
        (["age=50", "age=61"], "CA"),
        (["age=50,45"], "DA"),
    ],
)
def test_where(cohort, where, chosen):
    assert "".join(cohort(where=where).X.index) == chosen


@pytest.mark.parametrize("event", ["died", "died=1"])
def test_follow_up_becomes_labels(cohort, notes, event):
    data = cohort(time="years", event=event, horizon=5)
    assert data.y.to_dict() == {
        "A": "relapse",
        "B": "relapse",
        "D": "no_relapse",
        "E": "no_relapse",
    }
    assert data.positive == "relapse" and "1 patients were censored" in notes.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "years", "event": "outcome", "horizon": 5}, "'outcome=VALUE'"),
        ({"time": "years", "event": "died", "horizon": 5, "covariates": ["years"]}, "covariate"),
        ({"covariates": ["outcome"]}, "cannot also be a covariate"),
        ({"groups": "age"}, "'B' have no 'age'"),
        ({"table": None}, "needs labels"),
        ({"table": "4 2 1\n# a b\n0 0 1 1\n"}, "4 labels, for 5 samples"),
    ],
)
def test_bad_designs(cohort, options, message):
    with pytest.raises(SeqsvmError, match=message):
        cohort(**options)


@pytest.mark.parametrize("labels", ["0 0 1 1 0", "ALL ALL AML AML ALL", "x x y y x"])
def test_cls(cohort, labels):
    assert cohort(f"5 2 1\n# ALL AML\n{labels} \n\n").y.tolist() == "ALL ALL AML AML ALL".split()  # noqa: SIM905


def test_cls_whose_numbers_two_programs_read_differently(cohort, notes):
    assert cohort("5 2 1\n# ALL AML\n1 0 0 0 0\n").y.iloc[0] == "AML" and "GSEA" in notes.text


@pytest.mark.parametrize("name", ["responded", "RESPONDED"])
def test_a_target_among_the_probes_is_taken_out_of_them(cohort, name):
    data = cohort(None, "sample,g1,responded,g2\nS1,0.5,1,2\nS2,1.5,0,3\n", target=name)
    assert (list(data.X), data.y.tolist()) == (["g1", "g2"], ["1", "0"])


def test_covariates_of_new_samples(write):
    table = write(CLINIC, "clinic.csv")
    values, covariates = read_unlabelled_expression(
        write(MATRIX), table=table, covariates=["years"]
    )
    assert values.shape == (5, 2) and covariates["years"].tolist() == [7.25, 5, 2, 5, 1.5]
