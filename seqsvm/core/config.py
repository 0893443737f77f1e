"""Where work runs and how much of the machine it may use. No setting changes a result."""

import os
import re
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from importlib.util import find_spec
from numbers import Integral
from pathlib import Path
from typing import Any

import joblib

from seqsvm.core.errors import SeqsvmError, unknown_name

_settings: ContextVar[dict[str, Any]] = ContextVar("seqsvm_settings")

BACKENDS = ("auto", "cpu", "cuda")

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@contextmanager
def config(
    *,
    n_jobs: int | None = None,
    backend: str | None = None,
    executor: Executor | None = None,
    memory: int | str | None = None,
) -> Iterator[None]:
    """Set the resources for the work inside a `with` block. `None` keeps the current value.

    Parameters
    ----------
    n_jobs : int
        Threads to use; -1 is all and -2 all but one. By default, every core that the process
        may use, within `OMP_NUM_THREADS`.
    backend : {"auto", "cpu", "cuda"}
        Where Smith-Waterman, local-alignment and edit-distance matrices are computed. "auto" is
        the CPU, because the CUDA path has run only on Numba's simulator.
    executor : concurrent.futures.Executor
        Takes tiles, folds and permutations in place of local threads, as does a Dask client's
        `get_executor()`. Its workers need the same version of seqsvm.
    memory : int or str
        The budget for Gram matrices, in bytes or as in `"500MB"`. By default, half of what the
        machine, its container or `ulimit -v` allows.
    """
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise SeqsvmError(f"n_jobs cannot be {n_jobs!r}. Give a number of threads, or -1 for all.")
    if backend not in (None, *BACKENDS):
        raise unknown_name("backend", backend, BACKENDS)
    if backend == "cuda":
        _require_gpu()
    if executor is not None and not isinstance(executor, Executor):
        raise SeqsvmError(
            "executor must be a concurrent.futures.Executor. For Dask, give client.get_executor()."
        )
    given = {
        "n_jobs": n_jobs,
        "backend": backend,
        "executor": executor,
        "memory": None if memory is None else _parse_size(memory),
    }
    changes = {name: value for name, value in given.items() if value is not None}
    with using_settings(current_settings() | changes):
        yield


def current_settings() -> dict[str, Any]:
    """Return what the enclosing `config` blocks have set."""
    return _settings.get({})


@contextmanager
def using_settings(settings: dict[str, Any]) -> Iterator[None]:
    """Replace all settings inside a block."""
    token = _settings.set(settings)
    try:
        yield
    finally:
        _settings.reset(token)


def thread_count() -> int:
    """Return the number of threads that work may use here."""
    n_jobs = current_settings().get("n_jobs", -1)
    return n_jobs if n_jobs > 0 else max(1, _usable_cores() + 1 + n_jobs)


def memory_budget() -> int:
    """Return the bytes that Gram matrices may take."""
    return current_settings().get("memory") or _machine_memory() // 2


def on_gpu() -> bool:
    """Return whether alignment kernels are to run on CUDA."""
    return current_settings().get("backend") == "cuda"


def _require_gpu() -> None:
    if find_spec("numba_cuda") is None:
        raise SeqsvmError(
            'The CUDA backend needs an NVIDIA GPU and the cuda extra: pip install ".[cuda]" in '
            "the seqsvm folder."
        )
    from numba import cuda

    if not cuda.is_available():
        raise SeqsvmError("The CUDA backend found no NVIDIA GPU. Check the driver, or use the CPU.")


def _usable_cores() -> int:
    # joblib sets OMP_NUM_THREADS in its workers, so honouring it avoids oversubscription.
    limit = os.environ.get("OMP_NUM_THREADS", "")
    affinity = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
    cores = _cores_within_quota(affinity)
    return max(1, min(cores, int(limit))) if limit.isdecimal() else cores


@cache
def _cores_within_quota(affinity: int | None) -> int:
    """Ask joblib, which reads the container's files, once for each `affinity`."""
    return joblib.cpu_count()


@cache
def _machine_memory() -> int:
    limits = []
    with suppress(AttributeError):  # Windows has no sysconf
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    with suppress(ImportError):
        import resource

        limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])  # -1 if there is no `ulimit -v`
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min((limit for limit in limits if limit > 0), default=8 * 10**9)


def _parse_size(size: int | str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d*)?) *([KMGT]?)(I?)B?", str(size).strip().upper())
    if not match or not float(match[1]):
        raise SeqsvmError(f"The memory budget {size!r} is not a size such as '500MB' or '4GiB'.")
    number, prefix, binary = match.groups()
    return int(float(number) * (1024 if binary else 1000) ** " KMGT".index(prefix or " "))
