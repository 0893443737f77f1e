import numpy as np
import pandas as pd
import pytest
from files.samples import FAMILY, FORMATS, GCT_2, SERIES_MATRIX
from numpy.testing import assert_array_equal

from seqsvm import FormatError, read_expression


@pytest.mark.parametrize("kind", FORMATS)
def test_each_format_gives_the_same_matrix(write, kind):
    read = read_expression(write(FORMATS[kind]))
    assert (list(read.values.index), list(read.values.columns)) == (["GSM1", "GSM2"], ["p1", "007"])
    assert_array_equal(read.values, [[1.5, -3], [np.nan, 4]])
    assert read.symbols.to_dict() == ({} if kind == "series matrix" else {"p1": "TP53"})
    assert list(read.samples.index) == ["GSM1", "GSM2"]
    if kind not in ("GCT 1.2", "RES"):
        assert read.samples["age"].dropna().to_dict() == {"GSM1": "50"}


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
    ("name", "shape", "first", "last"),
    [
        ("geo/GSE19161_series_matrix.txt.gz", (61, 658), 10.03559303, 9.269762039),
        ("geo/GSE42872_series_matrix.txt.gz", (6, 33297), 7.24559, 12.0653),
        ("geo/GDS507.soft.gz", (17, 22645), 4254, 12.7),
        ("geo/GDS100.soft.txt.gz", (8, 5764), 0.211, -0.098),
        ("genepattern/all_aml_train.gct.gz", (38, 7129), -214, None),
        ("genepattern/test_p100.gct.gz", (96, 96), 0.918157217057044, None),
        ("pcl/Dunham2002.pcl.gz", (16, 6694), -0.43, None),
        ("arrayexpress/E-GEOD-3790-processed-data-1627899912.txt", (203, 10), 179.1390803, None),
    ],
)
def test_public_files(public_data, name, shape, first, last):
    values = read_expression(public_data / "formats" / "expression" / name).values
    assert (values.shape, values.iloc[0, 0]) == (shape, first)
    assert last in (None, values.iloc[-1, -1])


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
