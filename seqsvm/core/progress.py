"""How long work reports its progress, to whoever chose to show it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Advance = Callable[[float], None]
Display = Callable[[str, float | None], AbstractContextManager[Advance]]

_display: ContextVar[Display | None] = ContextVar("seqsvm_progress", default=None)


@contextmanager
def showing_progress(display: Display | None) -> Iterator[None]:
    """Send the progress of the work inside the block to `display`."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


@contextmanager
def track(label: str | None, total: float | None) -> Iterator[Advance]:
    """Yield a function to call with each amount of work done. Jobs may nest."""
    display = _display.get()
    if display is None or label is None:
        yield lambda amount: None
    else:
        with display(label, total) as advance:
            yield advance
