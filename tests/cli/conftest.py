import io
import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from seqsvm.pipelines.cli.app import app


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def table(self):
        return pd.read_csv(io.StringIO(self.out), sep="\t", keep_default_na=False)


@pytest.fixture
def attempt(capsys, monkeypatch):
    """Run a command in this process. An exception other than an exit fails the test."""

    def call(*arguments, stdin=""):
        monkeypatch.setattr(sys, "argv", ["seqsvm", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        with pytest.raises(SystemExit) as ended:
            app(prog_name="seqsvm")
        return Outcome(ended.value.code, *capsys.readouterr())

    return call


@pytest.fixture
def run(attempt):
    """Run a command that must succeed."""

    def call(*arguments, **options):
        outcome = attempt(*arguments, **options)
        assert outcome.status == 0, outcome.err
        return outcome

    return call


@pytest.fixture
def refused(attempt, tmp_path):
    """Run a command that must fail with one message and change no file, and return the message."""

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    def call(*arguments, **options):
        before = contents()
        outcome = attempt(*arguments, "--quiet", **options)
        assert (outcome.status, outcome.out) == (1, "")
        assert outcome.err.startswith("Error: ") and outcome.err.count("\n") == 1
        assert contents() == before
        return outcome.err

    return call


@pytest.fixture
def proteins(tmp_path, monkeypatch):
    """Work in a folder with p.fasta and p.tsv: 48 proteins, rich in acids or in bases."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"charge": ["acidic", "basic"] * 24}, [f"p{i}" for i in range(48)])
    pools = {"acidic": "DE" * 4, "basic": "KR" * 4}
    table["sequence"] = [
        "".join(rng.choice(list("ACDEFGHIKLMNPQRSTVWY" + pools[label]), 70))
        for label in table["charge"]
    ]
    table["acids"] = table["sequence"].str.count("[DE]") + rng.random(48).round(3)
    table["part"] = ["train"] * 36 + ["test"] * 12
    table["kind"] = table["charge"].where(np.arange(48) % 4 > 0, "sour")
    records = ">" + table.index + " charge=" + table["charge"] + "\n" + table["sequence"] + "\n"
    (tmp_path / "p.fasta").write_text("".join(records))
    shuffled = table.drop(columns="sequence").sample(frac=1, random_state=0)
    shuffled.to_csv("p.tsv", sep="\t", index_label="id")
    return table.assign(record=records)


@pytest.fixture
def cohort(tmp_path, monkeypatch):
    """Work in a folder with m.tsv and s.tsv: 24 samples, of which the ill have g0 to g4 raised."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    ids = [f"s{i}" for i in range(24)]
    ill = np.arange(24) % 2 == 1
    values = pd.DataFrame(rng.normal(8, 1, (24, 100)), ids, [f"g{i}" for i in range(100)])
    values.iloc[ill, :5] += 4
    values = values.round(3)
    samples = {
        "state": np.where(ill, "ill", "well"),
        "months": np.where(ill, 10, 90),
        "died": ill.astype(int),
        "age": rng.integers(30, 80, 24),
        "patient": [f"P{i // 4}{i % 2}" for i in range(24)],
        "part": ["train"] * 18 + ["test"] * 6,
    }
    samples = pd.DataFrame(samples, ids)
    values.T.to_csv("m.tsv", sep="\t", index_label="probe")
    samples[::-1].to_csv("s.tsv", sep="\t", index_label="id")
    return values, samples
