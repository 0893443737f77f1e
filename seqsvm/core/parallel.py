"""Independent tasks on a pool of threads.

Jitted functions release the GIL, and the pool lasts for one call. Unlike Numba's own
`parallel=True`, that survives `fork` and calls from several threads at once.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from seqsvm.core.cluster import on_executor
from seqsvm.core.config import config, current_settings, thread_count
from seqsvm.core.progress import track

Item = TypeVar("Item")
Result = TypeVar("Result")

_enclosing_runs: ContextVar[tuple[threading.Event, ...]] = ContextVar("seqsvm_runs", default=())


def run(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    label: str | None = None,
    costs: Sequence[float] | None = None,
) -> list[Result]:
    """Return `[function(item) for item in items]`, computed on all allowed threads.

    A `label` shows the work as a progress bar, on which each item counts as its cost. Calls to
    `run` inside `function` share the threads that are left.
    """
    costs = costs or [1] * len(items)
    threads = thread_count() if len(items) > 1 else 1
    workers = min(threads, len(items))
    with _blas.single_threaded(), track(label, sum(costs)) as advance:

        def work(item: Item, cost: float) -> Result:
            stop_if_cancelled()
            result = function(item)
            advance(cost)
            return result

        if workers <= 1:
            return list(map(work, items, costs))
        with config(n_jobs=threads // workers):
            context = copy_context()
        pool, ended = ThreadPoolExecutor(workers), threading.Event()
        context.run(_enclosing_runs.set, (*_enclosing_runs.get(), ended))
        try:
            return list(pool.map(lambda *task: context.copy().run(work, *task), items, costs))
        finally:
            ended.set()
            pool.shutdown(cancel_futures=True)


def in_turn(
    function: Callable[[Item], Result], items: Sequence[Item], *, label: str | None = None
) -> list[Result]:
    """Do as `run` does, but give each item all the threads and all the memory."""
    results = []
    with track(label, len(items)) as advance:
        for item in items:
            results.append(function(item))
            advance(1)
    return results


def spread(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    label: str | None = None,
    locally: Callable[..., list[Result]] = run,
) -> list[Result]:
    """Do as `locally` does, but on the configured executor if there is one.

    Then `function` works on a copy of what it refers to, so it must return all that it finds.
    """
    if "executor" not in current_settings():
        return locally(function, items, label=label)
    results = dict(on_executor(function, items, label=label))
    return [results[index] for index in range(len(items))]


def deliver(
    function: Callable[[Item], Result],
    receive: Callable[[Item, Result], None],
    items: Sequence[Item],
    *,
    label: str,
    costs: Sequence[float] | None = None,
    worth_sending: bool = True,
) -> None:
    """Do as `spread` does, but keep no result: `receive` each in this process as it comes."""
    if worth_sending and "executor" in current_settings():
        for index, result in on_executor(function, items, label=label, costs=costs):
            receive(items[index], result)
    else:
        run(lambda item: receive(item, function(item)), items, label=label, costs=costs)


def stop_if_cancelled() -> None:
    """End a task whose `run` was interrupted. Long loops call it, since Ctrl-C hits one thread."""
    if any(ended.is_set() for ended in _enclosing_runs.get()):
        raise CancelledError


def interruptible(function: Callable[..., Result], *args: Any, **kwargs: Any) -> Result:
    """Return the result of one long library call that releases the GIL, or give up at Ctrl-C."""
    future: Future[Result] = Future()

    def work() -> None:
        try:
            future.set_result(function(*args, **kwargs))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()  # if abandoned, it must not delay the exit
    while not wait([future], timeout=0.1).done:
        stop_if_cancelled()
    return future.result()


class _BlasLimit:
    """Holds BLAS to one thread while any `run` is active, since that setting is process-wide."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._restore = ExitStack()

    @contextmanager
    def single_threaded(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._restore.enter_context(_blas_libraries().limit(limits=1))
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._restore.close()


@cache
def _blas_libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _reset_after_fork() -> None:
    global _blas
    _blas = _BlasLimit()  # another thread of the parent may have held the lock


_blas = _BlasLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_after_fork)
