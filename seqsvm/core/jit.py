"""The one way that seqsvm compiles a function: without the GIL, and cached on disk.

Numba's own cache misses edits to callees in other files, ignores bounds checking, raises when no
folder is writable, and keeps an index that concurrent jobs can cross. This one has a file per
compiled function, named after everything that the machine code depends on.
"""

import hashlib
import pickle
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from inspect import isfunction
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
from numba import types
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher
from numba.core.serialize import dumps
from numba.extending import overload_method

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

_sources: dict[str, bytes] = {}
_method_names: set[str] = set()


def jit(function: Function) -> Function:
    """Compile `function` on first use. Division by zero follows NumPy and does not raise."""
    dispatcher = _dispatcher(function, nogil=True)
    with suppress(RuntimeError):  # no folder is writable: compile in each process
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """Compile a step of an inner loop into its jitted callers, at no cost per call."""
    return cast(Function, _dispatcher(function, forceinline=True, no_cpython_wrapper=True))


def _dispatcher(function: Callable[..., Any], **options: bool) -> CPUDispatcher:
    compiled_from(function.__module__)
    common = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return _Dispatcher(function, targetoptions=common | options, pipeline_class=_Compiler)


class _Dispatcher(CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Numba would compile a callee again for each constant that is passed to it."""
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)


class _Compiler(Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _Library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """Save time on first use: the passes over the whole module repeat this work."""
        module.data_layout = self._codegen._data_layout


def jit_methods(cls: Class) -> Class:
    """Let jitted code call a named tuple's methods, which are inlined for each class passed."""
    compiled_from(cls.__module__)
    for name, member in vars(cls).items():
        if isfunction(member) and not name.startswith("_") and name not in _method_names:
            _method_names.add(name)
            _resolve_by_class(member)
    return cls


def _resolve_by_class(method: Callable[..., Any]) -> None:
    @wraps(method)  # Numba folds the arguments by this signature
    def choose(self: Any, *_: Any) -> Any:
        return getattr(self.instance_class, method.__name__)

    options = {"forceinline": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    overload_method(types.BaseNamedTuple, method.__name__, jit_options=options)(choose)


def compiled_from(module: str) -> None:
    """Record `module`'s source as it is on import, so that an edit outdates its callers too."""
    if module not in _sources:
        _sources[module] = Path(sys.modules[module].__file__ or "").read_bytes()


@cache
def _source_digest(module: str) -> str:
    """Digest `module` and every module with compiled code that it reaches through imports."""
    reached, pending = {__name__}, [module]
    while pending:
        name = pending.pop()
        if name in _sources and name not in reached:
            reached.add(name)
            pending += [_home(value) for value in vars(sys.modules[name]).values()]
    return _digest(b"".join(_sources[name] for name in sorted(reached)))


def _home(value: object) -> str:
    return value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


class _Cache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _FilePerKey(Path(self._cache_path), function)


class _FilePerKey:
    """Stands in for Numba's index of cached files."""

    def __init__(self, folder: Path, function: Callable[..., Any]) -> None:
        self._folder = folder
        self._module = function.__module__
        self._name = f"{function.__module__}.{function.__name__}"

    def load(self, key: object) -> Any:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            return pickle.loads(self._path(key).read_bytes())

    def save(self, key: object, compiled: object) -> None:
        partial = self._folder / f"{uuid.uuid4().hex}.tmp"
        with suppress(OSError):  # a full disk costs only the next compilation
            partial.write_bytes(dumps(compiled))
            partial.replace(self._path(key))
            for entry in self._folder.glob(f"{self._name}-*.nbc"):
                if _source_digest(self._module) not in entry.name:
                    entry.unlink()

    def _path(self, key: object) -> Path:
        build = repr((key, sys.version, numba.__version__, numba.config.BOUNDSCHECK))
        name = f"{self._name}-{_source_digest(self._module)}-{_digest(build.encode())}.nbc"
        return self._folder / name


compiled_from(__name__)
