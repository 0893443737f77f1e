"""Tasks on any `concurrent.futures` executor, with their data sent about once to each worker.

That interface cannot address a worker. So a task carries only the name of its job, and one that
lands where the job is unknown comes back, to be sent again with the job attached.
"""

import io
import os
import pickle
import pkgutil
import socket
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple

import cloudpickle

from seqsvm.core.config import current_settings, using_settings
from seqsvm.core.errors import SeqsvmError
from seqsvm.core.progress import track

_JOBS_KEPT = 2  # by each worker
_jobs: dict[str, tuple[Callable[[Any], Any], dict[str, Any]]] = {}


class _Reply(NamedTuple):
    worker: tuple[str, int, int]
    knew_job: bool
    result: Any = None


def on_executor(
    function: Callable[[Any], Any],
    items: Sequence[Any],
    *,
    label: str | None = None,
    costs: Sequence[float] | None = None,
) -> Iterator[tuple[int, Any]]:
    """Yield each item's index and `function(item)`, as the configured executor finishes them."""
    settings: dict[str, Any] = current_settings() | {"n_jobs": 1}  # a task holds one thread
    executor: Executor = settings.pop("executor")
    name, job = uuid.uuid4().hex, _pickled((function, settings))
    costs = costs or [1] * len(items)
    waiting = iter(range(len(items)))
    running: dict[Future[_Reply], int] = {}
    workers: set[object] = set()

    def submit(index: int, attached: bytes | None) -> None:
        running[executor.submit(_work, name, attached, items[index])] = index

    try:
        with track(label, sum(costs)) as advance:
            while True:
                # A short queue keeps all busy, and bounds the tasks that a new worker sends back.
                for index in islice(waiting, 2 * len(workers) + 2 - len(running)):
                    submit(index, None if workers else job)
                if not running:
                    return
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    index, reply = running.pop(future), future.result()
                    workers.add(reply.worker)
                    if reply.knew_job:
                        advance(costs[index])
                        yield index, reply.result
                    else:
                        submit(index, job)
    finally:
        for future in running:
            future.cancel()


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """Connect to the Dask scheduler at `address`."""
    try:
        from distributed import Client
    except ImportError:
        raise SeqsvmError(
            'A Dask scheduler needs the dask extra: pip install ".[dask]" in the seqsvm folder.'
        ) from None
    try:
        client = Client(address)
    except (OSError, ValueError) as error:
        raise SeqsvmError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        yield client.get_executor()


def _work(name: str, attached: bytes | None, item: Any) -> _Reply:
    worker = socket.gethostname(), os.getpid(), threading.get_ident()
    job = _jobs.get(name)
    if job is None:
        if attached is None:
            return _Reply(worker, knew_job=False)
        job = _jobs[name] = pickle.loads(attached)
        for old in list(_jobs)[:-_JOBS_KEPT]:
            _jobs.pop(old, None)
    function, settings = job
    with using_settings(settings):
        return _Reply(worker, True, function(item))


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        from numba.core.dispatcher import Dispatcher

        if isinstance(obj, Dispatcher) and obj.__module__.startswith("seqsvm."):
            # By name, or each worker would compile a copy that has no cache.
            return pkgutil.resolve_name, (f"{obj.__module__}:{obj.__qualname__}",)
        return super().reducer_override(obj)


def _pickled(job: object) -> bytes:
    buffer = io.BytesIO()
    _Pickler(buffer).dump(job)
    return buffer.getvalue()
