import csv
import gzip
import io
import os
import resource
import subprocess
import sys

import numpy as np
import pytest

from seqsvm import SeqsvmError
from seqsvm.pipelines.files.output import atomic_write, check_outputs, safe_file_name, write_tsv


def put(path, text="new é"):
    with atomic_write(path) as file:
        file.write(text)


def test_an_error_leaves_the_earlier_file_and_nothing_else(write, capsys):
    path = write("old")
    for target in (path, path.with_name("fresh"), None):
        with pytest.raises(KeyboardInterrupt), atomic_write(target) as file:
            file.write("half")
            raise KeyboardInterrupt
    assert (path.read_text(), list(path.parent.iterdir())) == ("old", [path])
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("name", ["out.tsv", "out.tsv.gz"])
@pytest.mark.parametrize("size", [1000, 10**6])  # which fails on closing, or on writing
def test_a_full_disk(write, name, size):
    path, limits = write("old", name), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(SeqsvmError, match=f"{name} cannot be written: File too large"):
            put(path, np.random.default_rng(0).bytes(size).hex())
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (path.read_text(), list(path.parent.iterdir())) == ("old", [path])


def test_a_kill_and_a_redirected_dev_stdout(write):
    path, log = write("old"), write("before ", "log")
    script = f"""
import os
from seqsvm.pipelines.files.output import atomic_write
with atomic_write("/dev/stdout") as file:
    file.write("after")
with atomic_write({str(path)!r}) as file:
    file.write("half" * 10**5)
    os.kill(os.getpid(), 9)
"""
    with log.open("a") as stdout:
        assert subprocess.run([sys.executable, "-c", script], stdout=stdout).returncode == -9
    assert (path.read_text(), log.read_text()) == ("old", "before after")


def test_links_and_permissions_are_kept(write, tmp_path):
    path, link = write("old"), tmp_path / "link"
    usual = path.stat().st_mode
    path.chmod(0o600)
    link.symlink_to(path)
    put(link)
    put(tmp_path / "fresh")
    assert link.is_symlink() and path.read_text("utf-8") == "new é"
    assert (path.stat().st_mode & 0o777, (tmp_path / "fresh").stat().st_mode) == (0o600, usual)


def test_pipes_standard_output_and_compression(tmp_path, capsys):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        put(pipe)
        assert reader.read().decode() == "new é" and pipe.is_fifo()
    put("-")
    assert capsys.readouterr().out == "new é"
    put(tmp_path / "out.gz")
    assert gzip.decompress((tmp_path / "out.gz").read_bytes()).decode() == "new é"


def test_outputs_that_would_fail_or_destroy_are_refused(write, tmp_path):
    path, fresh = write("input"), tmp_path / "fresh"
    (tmp_path / "soft").symlink_to(path)
    (tmp_path / "hard").hardlink_to(path)
    check_outputs([fresh, None, "-", "/dev/null"], [path, None, "-"])
    for outputs, message in [
        ([path], "also an input"),
        ([tmp_path / "soft"], "also an input"),
        ([tmp_path / "hard"], "also an input"),
        ([fresh, str(fresh)], "Two outputs"),
        ([tmp_path], "is a folder"),
        ([f"{fresh}/"], "is a folder"),
        ([""], "is empty"),
        ([fresh / "deeper"], "no folder"),
    ]:
        with pytest.raises(SeqsvmError, match=message):
            check_outputs(outputs, [path])


def round_trip(columns):
    write_tsv(file := io.StringIO(), columns)
    return list(csv.reader(io.StringIO(file.getvalue()), delimiter="\t"))


@pytest.mark.parametrize(
    "cell", ["=1+1", "@SUM(A1)", "+cmd|x", "-2+3", " =A1", '=F("x")', "-1\n=2"]
)
def test_formulas_stay_text(cell):
    assert round_trip({cell: ["a", cell]}) == [["'" + cell], ["a"], ["'" + cell]]


@pytest.mark.parametrize("cell", ["-1", "+", "-", "+1", "-/-", "-1.5e-3", "007", "a=b", 'a\t"b"'])
def test_other_text_is_unchanged(cell):
    assert round_trip({"id": np.array([cell])}) == [["id"], [cell]]


def test_numbers():
    columns = {"p": np.array([-1 / 3]), "n": [-12345678], "flag": np.array([True]), -1: [-np.inf]}
    assert round_trip(columns) == [
        ["p", "n", "flag", "-1"],
        ["-0.333333", "-12345678", "True", "-inf"],
    ]


def test_file_names_stay_in_their_folder():
    names = [safe_file_name(label) for label in ("../x", "..", "a/b", "a%2Fb", "Pkinase")]
    assert len(set(names)) == 5 and names[-1] == "Pkinase"
    assert not any("/" in name or name.startswith(".") for name in names)
