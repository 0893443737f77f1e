import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from seqsvm import FormatError, config, read_expression

CLEAN = "probe\tA\tB\nNA\t1.5\t-2\n007\t\t0.25\nTP53\t3e2\t4.125\n"
VALUES = [[1.5, np.nan, 300], [-2, 0.25, 4.125]]
EUROPEAN = CLEAN.replace("\t", ";").replace(".", ",")


def beside(*columns, after=False):
    """Return the clean table with more columns, after its ids or after its values."""
    rows = [line.split("\t") for line in CLEAN.splitlines()]
    at = 3 if after else 1
    extra = zip(*(column.split("|") for column in columns), strict=True)
    return "".join(
        "\t".join([*r[:at], *x, *r[at:]]) + "\n" for r, x in zip(rows, extra, strict=True)
    )


SAVED_AS = {
    "clean": CLEAN,
    "commas": CLEAN.replace("\t", ","),
    "commas and spaces": CLEAN.replace("\t", ", "),
    "semicolons and decimal commas": EUROPEAN,
    "Excel's hint": "sep=;\n" + EUROPEAN,
    "tabs and decimal commas": CLEAN.replace(".", ","),
    "all quoted": '"' + EUROPEAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "spaces": CLEAN.replace("\t\t", "\tNA\t").replace("\t", "  "),
    "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "titles": "Study 1, final\n\n# made; by; hand\n" + CLEAN,
    "a title as wide": "Study 1, by us, final\n" + CLEAN.replace("\t", ","),
    "the same, no heading": "Study 1, by us, final\n\n" + CLEAN.replace("\t", ",")[5:],
    "a row of patients": CLEAN.replace("probe\tA\tB", "clone\tA\tB\npatient\tx\ty"),
    "a wider title": "By A, B, C, D, E, F, G\n" + CLEAN.replace("\t", ","),
    "groups above": "\tsick\tsick\n" + CLEAN,
    "R's header, tabs at line ends": CLEAN.removeprefix("probe\t").replace("\n", "\t\n"),
    "numeric annotations": beside("notes|||", "LocusLink|1|2|3", "GC %|0.5|0.4|0.3"),
    "padded title": "Study 1;;\n;;\n" + EUROPEAN,
    "empty rows": CLEAN.replace("\n", "\n\t\t\n\n"),
    "empty columns": "".join("\t" + line + "\t\t\n" for line in beside("|||").splitlines()),
    "R's header": CLEAN.removeprefix("probe\t"),
    "no heading": CLEAN.removeprefix("probe"),
    "row numbers": "".join(f"{n or ''}\t{x}\n" for n, x in enumerate(CLEAN.splitlines())),
    "annotations first": beside("Entrez ID|1|2|7157", 'about|"5\' end|"two\nlines"|a 3" end'),
    "annotations last": beside("about|x||y", after=True),
    "detection calls": beside("B.Detection Pval|0.1|0.2|0", after=True),
    "a row of classes": CLEAN.replace("B\n", "B\nkind\tsick\twell\n"),
    "totals": CLEAN + "Total\t301.5\t2.375\n",
    "a row of units": CLEAN.replace("B\n", "B\n\t-\tlog2\n"),
    "footnotes": CLEAN + "Source: our lab\t\t\n* scaled\n",
    "a code fence": "```\n" + CLEAN + "```\n",
    "invisible characters": CLEAN.replace("A\tB", "A\u200b\tB\xa0"),
    "full-width digits": CLEAN.replace("1.5", "\uff11\uff0e\uff15"),
    "minus signs": CLEAN.replace("-", "\N{MINUS SIGN}"),
}
SAVED_AS |= {
    spelling: CLEAN.replace("\t\t", f"\t{spelling}\t")
    for spelling in ["NA", "NaN", "n/a", "null", "#N/A", "#DIV/0!", "-", ".", "None", '"NA"', " "]
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_tables_as_people_save_them(write, content):
    values = read_expression(write(content)).values
    assert (list(values.index), list(values.columns)) == (["A", "B"], ["NA", "007", "TP53"])
    assert_array_equal(values, VALUES)


def test_numbers_are_read_exactly_as_python_reads_them(write):
    rng = np.random.default_rng(0)
    numbers = (rng.normal(size=4000) * 10.0 ** rng.integers(-130, 130, 4000)).tolist()
    numbers += rng.normal(size=4000).tolist()
    texts = [form % x for x in numbers for form in ("%r", "%.3f", "%.6E", "%.18e", "%+.12g")]
    texts += [
        "0.00000000000000000001",
        "9007199254740993",
        "1.",
        ".5",
        "0" * 30,
        "1e23",
        "9" * 19,
        "9" * 20,
        "4e-324",
    ]
    table = "probe,A\n" + "".join(f"p{i},{text}\n" for i, text in enumerate(texts))
    assert_array_equal(read_expression(write(table)).values.iloc[0], list(map(float, texts)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN[:-7], "line 4: the row 'TP53' has 2 cells.*cut short"),
        (CLEAN.replace("0.25", "0.25\t9"), "line 3: the row '007' has 4 cells"),
        (CLEAN.replace("0.25", "0.2S"), "line 3: '0.2S', in column 3"),
        (CLEAN.replace("0.25", "-Inf"), "'-Inf'.*finite"),
        (CLEAN.replace("0.25", "1e999"), "'1e999'.*finite"),
        (CLEAN.replace("0.25", "0,25"), "line 3: the mark in '0,25'"),
        ("probe\tA\np\t1,234\nq\t567\n", "'1,234' may be for decimals or for thousands"),
        ("probe;A\np;1.234\nq;567\n", "'1.234' may be for decimals or for thousands"),
        ("probe;A\np;1.234\nq;28.567\n", "'1.234' may be for decimals or for thousands"),
        ("probe\tA\np\t1,234.5\nq\t5.5\n", "'1,234.5'.*thousands separators"),
        (CLEAN.replace("probe\tA\tB", "A\tB\t"), "line 1: column 3 has no name"),
        (CLEAN + "BRC", "the row 'BRC' has 1 cells.*cut short"),
        (CLEAN.replace("B", "A"), "duplicate sample ids: 'A'"),
        (CLEAN.replace("007", ""), "probe number 2 has values but no id"),
        ("p1\t1.5\t2.5\np2\t3.5\t4.5\n", "where a header"),
        ("S1\tS2\n15\t25\n35\t45\n", "holds values, not ids"),
        ("probe\tA\tB\n", "no rows"),
        ("probe\tA\np\tNA\n", "no expression values"),
        ("id,a,b,c\nx,1,2,3\ny,4,5,6\n", "either could be the samples"),
        (beside("C|1|2|3", "D|x|y|z"), "'x', in column 3"),
        (CLEAN + "1-Mar\t1\t2\n1-Mar\t3\t4\n", "'1-Mar'.*dates"),
        (">a\nMKT\n", "holds sequences"),
        (b"PK\x03\x04 and no more", "spreadsheet"),
    ],
)
def test_doubtful_tables_are_refused(write, content, message):
    with pytest.raises(FormatError, match=f"input.txt.*{message}"):
        read_expression(write(content))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (("7,597", "8,100"), [7.597, 8.1]),
        (("7.597", "12"), [7.597, 12]),
        (("7\xa0597,5", "8 100"), [7597.5, 8100]),
    ],
)
def test_marks_that_leave_no_doubt(write, cells, values):
    table = "probe;A\np;{}\nq;{}\n".format(*cells)
    assert_array_equal(read_expression(write(table)).values, [values])


def test_a_table_beyond_the_memory_budget(write):
    with config(memory=100), pytest.raises(FormatError, match="memory budget"):
        read_expression(write(CLEAN))


def test_repeated_probes_are_averaged(write, notes):
    values = read_expression(write(CLEAN + "007\t1\t0.75\n")).values
    assert_array_equal(values, [[1.5, 1, 300], [-2, 0.5, 4.125]])
    assert "repeated probes '007'" in notes.text


def matrix(n_samples, n_probes, samples="a{}", probes="b{}"):
    values = np.random.default_rng(0).normal(size=(n_samples, n_probes))
    index = list(map(samples.format, range(n_samples)))
    return pd.DataFrame(values, index, list(map(probes.format, range(n_probes))))


@pytest.mark.parametrize("in_rows", [True, False])
@pytest.mark.parametrize(
    ("frame", "hints"),
    [
        (matrix(1, 30), {}),
        (matrix(5, 30), {}),
        (matrix(3, 30, "{}", "10{}"), {}),
        (matrix(30, 5, samples="GSM{}"), {}),
        (matrix(30, 5, probes="{}0_s_at"), {}),
        (matrix(30, 5), {"probe_ids": ["b0", "b1", "b4", "other"]}),
        (matrix(30, 5), {"sample_ids": ["a3", "a7"]}),
    ],
)
def test_samples_as_rows_or_as_columns(write, frame, hints, in_rows):
    path = write((frame if in_rows else frame.T).to_csv())
    pd.testing.assert_frame_equal(read_expression(path, **hints).values, frame, check_exact=True)


def test_the_caller_has_the_last_word_on_orientation(write):
    assert read_expression(write(CLEAN), samples_in="rows").values.shape == (3, 2)


def test_one_sample_under_rs_header(write):
    values = read_expression(write('"new"\n"p1"\t1.5\n"p2"\t2.5\n')).values
    assert values.to_dict("index") == {"new": {"p1": 1.5, "p2": 2.5}}


def test_clinical_columns_are_no_probes(write, notes):
    frame = matrix(24, 60)
    clinical = pd.DataFrame({"size": 1.5, "sex": "F", "died": [0, 1] * 12}, frame.index)
    read = read_expression(write(clinical.join(frame).assign(label=1.5).to_csv()))
    pd.testing.assert_frame_equal(read.values, frame)
    assert read.samples.iloc[1].to_dict() == dict(size="1.5", sex="F", died="1", label="1.5")  # noqa: C408
    assert "annotations, not values: 'size', 'sex', 'died', 'label'" in notes.text


@pytest.mark.parametrize("in_rows", [True, False])
def test_silent_genes_and_whole_samples_at_the_edge_are_values(write, in_rows):
    frame = matrix(24, 60, samples="GSM{}")
    frame.iloc[0] = frame.iloc[0].round()
    frame.iloc[:, [0, -1]] = 0.0
    path = write((frame if in_rows else frame.T).to_csv(float_format="%.17g"))
    pd.testing.assert_frame_equal(read_expression(path).values, frame)


def test_numbered_samples_under_any_heading(write):
    table = CLEAN.replace("probe\tA\tB", "miRNA\t101\t102")
    assert read_expression(write(table)).values.index.tolist() == ["101", "102"]


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (CLEAN.replace("007", "2-Sep"), "'2-Sep'"),
        (CLEAN.replace("007", "43710"), "'43710'"),
        (beside("symbol|A1|1-Mar|1-Mar"), "'1-Mar'"),
        (CLEAN.replace("NA", "43710"), None),  # beside the id 007, it is one number among others
    ],
)
def test_genes_turned_into_dates_are_named(write, notes, content, named):
    assert_array_equal(read_expression(write(content)).values, VALUES)
    assert f"{named} look like gene names" in notes.text if named else "look like" not in notes.text


def test_pcl(write):
    pcl = "YORF\tNAME\tGWEIGHT\tx\ty\nEWEIGHT\t\t\t1\t1\nY1\tRSC4 || a\t1\t0.5\t\n"
    pcl += "Y2\t || b\t1\t1\t2\n"
    read = read_expression(write(pcl))
    assert_array_equal(read.values, [[0.5, 1], [np.nan, 2]])
    assert read.symbols.to_dict() == {"Y1": "RSC4"}


def test_workbook_with_notes_numeric_ids_and_a_gene_turned_date(tmp_path, notes):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    hidden = book.create_sheet("old")
    hidden.sheet_state, hidden["A1"], hidden["Z99"] = "hidden", 1, 2
    sheet = book.create_sheet("data")
    for row in [
        ["Title"],
        [],
        ["gene", 1, 2],
        [7157, 0.1, None],
        [datetime.date(2020, 9, 2), 3, 4],
    ]:
        sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    values = read_expression(tmp_path / "book.xlsx").values
    assert (list(values.index), list(values.columns)) == (["1", "2"], ["7157", "2020-09-02"])
    assert_array_equal(values, [[0.1, 3], [np.nan, 4]])
    assert "'2020-09-02' look like gene names" in notes.text


def test_symbols_from_a_platform_table(write):
    platform = (
        "#ID = a, b\n!platform_table_begin\nID\tTitle\tGene Symbol\n007\tx\tBOND\nTP53\ty\t---\n"
    )
    read = read_expression(write(CLEAN), annotation=write(platform + "!platform_table_end", "gpl"))
    assert read.symbols.to_dict() == {"007": "BOND"}
    with pytest.raises(FormatError, match="another platform"):
        read_expression(write(CLEAN), annotation=write("ID\tsymbol\nq\tQ\n", "gpl"))


def test_public_cohorts_agree_with_pandas(public_data):
    paths = sorted(public_data.glob("microarray/*/expression.tsv.gz"))
    assert paths
    for path in paths:
        expected = pd.read_csv(path, sep="\t", index_col=0).T.astype(float)
        pd.testing.assert_frame_equal(
            read_expression(path).values, expected, check_names=False, check_exact=True
        )
