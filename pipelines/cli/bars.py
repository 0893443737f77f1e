"""Progress on a terminal: bars with the time remaining, and a word about compiling."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event
from rich import progress
from rich.console import Console

from seqsvm.core.progress import Advance, showing_progress

_PATIENCE = 1.0  # seconds that a job inside another must last to get a bar of its own


@contextmanager
def showing_bars() -> Iterator[None]:
    """Draw the progress of the work inside the block on standard error."""
    with showing_progress(_Bars().show), event.install_listener("numba:compile", _Compiling()):
        yield


class _Bars:
    """A bar for each job that is running. With none, the terminal is left alone."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._progress = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(),
            console=Console(stderr=True),
            speed_estimate_period=600,  # a fold can take minutes
            transient=True,
            redirect_stdout=False,
        )

    @contextmanager
    def show(self, label: str, total: float | None) -> Iterator[Advance]:
        bars, task, done = self._progress, None, 0.0
        due = time.monotonic() + (_PATIENCE if bars.tasks else 0)

        def advance(amount: float) -> None:
            nonlocal task, done
            with self._lock:
                done += amount
                if task is None and time.monotonic() >= due:
                    task = bars.add_task(label, total=total, completed=int(done))
                    bars.start()
                if task is not None:
                    bars.update(task, completed=done)

        try:
            advance(0)
            yield advance
        finally:
            with self._lock:
                due = float("inf")  # a thread may still report after Ctrl-C
                if task is not None:
                    bars.remove_task(task)
                    task = None
                    if not bars.tasks:
                        bars.stop()


class _Compiling(event.Listener):
    said = False

    def on_start(self, _: event.Event) -> None:
        if not self.said:
            self.said = True
            print("Compiling for this processor, on first use only.", file=sys.stderr)

    def on_end(self, _: event.Event) -> None:
        pass
