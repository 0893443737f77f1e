"""The `seqsvm` command.

Each command imports what it needs when it runs, so that help and completion load no science.
"""

import gc
import signal
import sys


def main() -> None:
    """Run the command line, and exit."""
    # Imports make a million objects that live to the end. Searching them for cycles, again and
    # again and once more at exit, would be a fifth of a short run.
    gc.set_threshold(200_000)
    # A cluster ends jobs with this signal. As an exception, it lets unfinished files be removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    from seqsvm.pipelines.cli.app import app

    try:
        app(prog_name="seqsvm")
    finally:
        gc.freeze()
