import os
import shlex
import signal
import subprocess
import sys
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import pytest
from typer.main import get_command

import seqsvm
from seqsvm.core.config import memory_budget, thread_count
from seqsvm.core.progress import track
from seqsvm.kernels.spec import CLASS_NAMES
from seqsvm.pipelines.cli import bars, gram_formats
from seqsvm.pipelines.cli.app import app
from seqsvm.pipelines.cli.microarray import Preprocessing, Signature
from seqsvm.pipelines.cli.options import KERNEL_HELP
from seqsvm.pipelines.cli.sequences import Machine

JOBS = [f"{kind} {job}" for kind in ("sequences", "microarray") for job in ("train", "evaluate")]
COMMANDS = [*JOBS, "predict", "explain", "inspect", "kernel"]
KERNEL = ["kernel", "p.fasta", "--kernel", "spectrum"]


def process(*arguments, **options):
    environment = os.environ | {"PYTHONPATH": str(Path(seqsvm.__file__).parent.parent)}
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen([sys.executable, *arguments], env=environment, **pipes | options)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_help_has_examples_that_parse(run, name):
    command = get_command(app)
    for word in name.split():
        command = command.commands[word]
    examples = run(*name.split(), "--help").out.partition("Examples:\n")[2].splitlines()
    assert examples
    for example in examples:
        prefix, _, arguments = example.partition(name)
        assert prefix.strip() == "seqsvm"
        command.make_context(name, shlex.split(arguments))


def test_help_loads_no_science():
    loaded = process("-X", "importtime", "-m", "seqsvm", "--help", text=True).communicate()[1]
    assert "typer" in loaded
    assert not [name for name in ("numpy", "joblib", "rich.console") if name in loaded]


def test_version(run):
    assert run("--version").out == f"seqsvm {version('seqsvm')}\n"


def test_the_shell_completes_commands(run, monkeypatch):
    variables = {"_SEQSVM_COMPLETE": "complete_bash", "COMP_WORDS": "seqsvm mi", "COMP_CWORD": "1"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert run().out.split() == ["microarray"]


def test_defaults_and_help_agree_with_the_library():
    assert all(name in KERNEL_HELP for name in CLASS_NAMES)
    given = asdict(Preprocessing()) | asdict(Signature())
    assert given.items() <= seqsvm.ExpressionClassifier().get_params().items()
    assert Machine().estimator(False, 0).get_params() == seqsvm.SequenceClassifier().get_params()
    assert Machine().estimator(True, 0).get_params() == seqsvm.SequenceRegressor().get_params()


def test_settings_apply_before_and_after_the_command(run, proteins, monkeypatch):
    seen = []
    monkeypatch.setattr(
        gram_formats, "write_npy", lambda *_: seen.append((thread_count(), memory_budget()))
    )
    assert run("-q", "--threads", 5, "--memory", "1GB", *KERNEL, "-o", "g.npy").err == ""
    assert run("--threads", 5, *KERNEL, "-o", "g.npy", "--threads", 3, "--memory", "2MB").err
    assert seen == [(5, 10**9), (3, 2 * 10**6)]


def test_bad_settings_are_refused(refused, proteins):
    assert "'lots' is not a size" in refused(*KERNEL, "-o", "g.npy", "--memory", "lots")


@pytest.mark.parametrize(
    "option", ["--threads=0", "--max-missing=2", "--step=1", "-C0", "--permutations=-1", "--cv=x"]
)
def test_messages_name_the_option_and_not_the_python_parameter(refused, cohort, option):
    message = refused("microarray", "evaluate", "m.tsv", "--labels", "s.tsv", option)
    assert message.startswith(f"Error: {option.partition('=')[0].rstrip('0')}")


def test_a_closed_pipe_ends_the_command_quietly(proteins):
    with process("-m", "seqsvm", *KERNEL, "-o", "-") as running:
        running.stdout.close()
        assert (running.stderr.read(), running.wait()) == (b"", 141)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_the_earlier_output_and_nothing_else(run, cohort, tmp_path, stop):
    run("microarray", "train", "m.tsv", "--labels", "s.tsv", "-o", "model")
    os.mkfifo("slow")
    Path("out.tsv").write_text("earlier")
    before = set(tmp_path.iterdir())
    command = ["-m", "seqsvm", "predict", "model", "slow", "-o", "out.tsv", "-q"]
    heeding = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with process(*command, **heeding) as running, Path("slow").open("w"):  # waits for its reader
        running.send_signal(stop)
        assert (running.stderr.read(), running.wait()) == (b"", 128 + stop)
    assert set(tmp_path.iterdir()) == before
    assert Path("out.tsv").read_text() == "earlier"


def test_a_job_inside_another_gets_a_bar_only_if_it_lasts(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with bars.showing_bars(), track("outer", 1):
        for label, patience in [("brief", 1000), ("lasting", 0)]:
            monkeypatch.setattr(bars, "_PATIENCE", patience)
            with track(label, 2) as advance:
                advance(1)
    drawn = capsys.readouterr().err
    assert "outer" in drawn and "lasting" in drawn and "brief" not in drawn


def test_progress_shows_on_a_terminal_only(run, proteins, monkeypatch):
    assert "Writing rows" not in run(*KERNEL, "-o", "g.tsv").err
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    assert "Writing rows" in run(*KERNEL, "-o", "g.tsv").err
    assert run(*KERNEL, "-o", "g.tsv", "--quiet").err == ""
