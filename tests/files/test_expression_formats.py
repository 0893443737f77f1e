import csv

import numpy as np
import pandas as pd
import pytest
from files.samples import FAMILY, FORMATS, GCT_2, SERIES_MATRIX
from numpy.testing import assert_array_equal
from xopen import xopen

from seqsvm import FormatError, read_expression
from seqsvm.pipelines.files.datasets import read_labelled_expression
from seqsvm.pipelines.files.labels import Labelling


@pytest.mark.parametrize("kind", FORMATS)
def test_each_format_gives_the_same_matrix(write, kind):
    read = read_expression(write(FORMATS[kind]))
    assert (list(read.values.index), list(read.values.columns)) == (["GSM1", "GSM2"], ["p1", "007"])
    assert_array_equal(read.values, [[1.5, -3], [np.nan, 4]])
    assert read.symbols.to_dict() == ({} if kind == "series matrix" else {"p1": "TP53"})
    assert list(read.samples.index) == ["GSM1", "GSM2"]
    if kind not in ("GCT 1.2", "RES"):
        assert read.samples["age"].dropna().to_dict() == {"GSM1": "50"}


@pytest.mark.parametrize(
    "content",
    [
        "My copy\n\n" + SERIES_MATRIX,
        "My copy\n\n" + FAMILY,
        FORMATS["RES"].replace("\t", ";").replace("\n\n2", "\n;a;;b\n\n2;;"),
        GCT_2.replace("\t", ","),
    ],
)
def test_formats_after_an_editor_or_a_spreadsheet(write, content):
    assert_array_equal(read_expression(write(content)).values, [[1.5, -3], [np.nan, 4]])


def test_characteristics_are_read_cell_by_cell(write):
    samples = read_expression(write(SERIES_MATRIX)).samples
    assert samples["status"].tolist() == ["free: so far", "relapse"]
    assert samples["sample_status"].tolist() == ["Public", "Public"]
    assert samples["age_ch2"].tolist() == ["pool", "pool"]
    assert samples["title"].tolist() == ["first", "second,\ncontinued"]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_download_cut_short_anywhere_is_refused(write, kind):
    for end in range(len(FORMATS[kind]) - 3):
        with pytest.raises(FormatError):
            read_expression(write(FORMATS[kind][:end]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SERIES_MATRIX.replace('"p1"\t1.5\tnull\n007\t-3\t4\n', ""), "table is empty"),
        (SERIES_MATRIX.replace('\t"Public"\n', "\n"), "line 8.*'!Sample_status' has 2 cells"),
        (SERIES_MATRIX.replace('REF"\t"GSM1"\t"GSM2"', 'REF"\tGSM2\tGSM1'), "another order"),
        (2 * SERIES_MATRIX, "goes on after"),
        (FAMILY.replace("GPL1\n!sample", "GPL2\n!sample"), "mixes the platforms"),
        (FAMILY.replace("CALL\tVALUE", "CALL\tRATIO"), "GSM2 lacks"),
        (GCT_2.replace("2\t2", "9000000000\t2"), "declares 9,000,000,000 probes but holds 2"),
        (GCT_2.replace("2\t2", "2\t1"), "declares 1 samples but holds 2"),
        ("2 2 1\n# a b\n0 1\n", "class labels"),
    ],
)
def test_inconsistent_files_are_refused(write, content, message):
    with pytest.raises(FormatError, match=message):
        read_expression(write(content))


@pytest.mark.parametrize(
    ("name", "shape", "heading"),
    [
        ("geo/GSE19161_series_matrix.txt.gz", (61, 658), "ID_REF"),
        ("geo/GSE42872_series_matrix.txt.gz", (6, 33297), "ID_REF"),
        ("geo/GDS507.soft.gz", (17, 22645), "ID_REF"),
        ("geo/GDS100.soft.txt.gz", (8, 5764), "ID_REF"),
        ("genepattern/all_aml_train.gct.gz", (38, 7129), "Name"),
        ("genepattern/test_p100.gct.gz", (96, 96), "id"),
        ("pcl/Dunham2002.pcl.gz", (16, 6694), "YORF"),
        ("arrayexpress/E-GEOD-3790-processed-data-1627899912.txt", (203, 10), "Hybridization REF"),
        ("arrayexpress/E-GEOD-3790-processed-data-1627900098.txt", (201, 10), "Hybridization REF"),
    ],
)
def test_every_value_of_the_public_files(public_data, name, shape, heading):
    path = public_data / "formats" / "expression" / name
    values = read_expression(path).values
    with xopen(path, encoding="latin-1") as lines:
        rows = {row[0]: row for row in csv.reader(lines, delimiter="\t") if row}
    past_call = heading.startswith("Hybridization")  # each has a call, a value and a p-value
    columns = [rows[heading].index(sample) + past_call for sample in values.index]
    cells = [[rows[probe][column] for column in columns] for probe in values.columns]
    assert values.shape == shape
    assert_array_equal(
        values.T, [[float(c if c[-1:].isdigit() else "nan") for c in row] for row in cells]
    )


def test_the_public_series_with_an_empty_table(public_data):
    with pytest.raises(FormatError, match="table is empty"):
        read_expression(public_data / "formats/expression/geo/GSE99709_series_matrix.txt.gz")


def test_the_public_cls_file(public_data):
    stem = public_data / "formats/expression/genepattern/all_aml_train"
    data = read_labelled_expression(f"{stem}.gct.gz", Labelling(f"{stem}.cls"))
    assert data.y.tolist() == ["ALL"] * 27 + ["AML"] * 11


@pytest.mark.parametrize(
    "names",
    [
        ("geo/GSE19161_series_matrix.txt.gz", "geo/GSE19161_family.soft.gz"),
        ("genepattern/all_aml_train.gct.gz", "genepattern/all_aml_train.res.gz"),
    ],
)
def test_one_public_study_in_two_formats(public_data, names):
    one, other = (read_expression(public_data / "formats" / "expression" / name) for name in names)
    pd.testing.assert_frame_equal(one.values, other.values, check_exact=True)
    assert one.samples.to_dict() == other.samples[one.samples.columns].to_dict()
