"""A Gram matrix written to a .npy file block by block, so that it may exceed memory and resume.

Until it is whole, it lies in NAME.partial with a blank header, which NumPy refuses to open. After
the values come a flag for each finished block, and a digest of the sequences and the kernel.
"""

import io
import os
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import combinations_with_replacement
from pathlib import Path
from typing import IO, Any

import joblib
import numpy as np
from sklearn.base import clone

from seqsvm.core.cluster import on_executor
from seqsvm.core.config import current_settings
from seqsvm.core.errors import SeqsvmError
from seqsvm.core.parallel import run
from seqsvm.kernels.base import Kernel

_BLOCK = 1024  # rows and columns
_VALUE = np.dtype("<f8")
_CHECKPOINT_SECONDS = 0.5
_LABEL = "Kernel matrix"


def write_gram(kernel: Kernel, X: Any, path: str | os.PathLike[str]) -> None:
    """Write `kernel(X)` to the .npy file `path`, going on from where an earlier call was stopped.

    Open the result with `numpy.load(path, mmap_mode="r")` to train on it without loading it.
    """
    X = kernel.prepare(X)
    n = X.shape[0]
    starts = list(combinations_with_replacement(range(0, n, _BLOCK), 2))
    digest = joblib.hash((kernel, getattr(X, "texts", X), _BLOCK), "sha1").encode()
    with _unfinished(path, n, len(starts), digest) as output:
        fitted = kernel if kernel.__sklearn_is_fitted__() else clone(kernel).fit(X)
        fitted.diagonal(X)  # X keeps what this derives for each sample, and the blocks share it

        def compute(block: int) -> np.ndarray:
            top, left = starts[block]
            columns = None if top == left else X[left : left + _BLOCK]
            return fitted.gram(X[top : top + _BLOCK], columns)

        def write(block: int, values: np.ndarray) -> None:
            output.write(block, *starts[block], values)

        blocks = output.missing_blocks()
        if "executor" in current_settings() and len(blocks) > 1:
            for index, values in on_executor(compute, blocks, label=_LABEL):
                write(blocks[index], values)
        elif len(blocks) == 1:  # whose tiles show their own progress
            write(blocks[0], compute(blocks[0]))
        else:
            run(lambda block: write(block, compute(block)), blocks, label=_LABEL)


class _PartialMatrix:
    def __init__(self, file: IO[bytes], n: int, n_blocks: int) -> None:
        header = io.BytesIO()
        description = {"descr": _VALUE.str, "fortran_order": False, "shape": (n, n)}
        np.lib.format.write_array_header_1_0(header, description)
        self.header = header.getvalue()
        self.size = len(self.header) + n * n * _VALUE.itemsize
        self._file, self._n, self._n_blocks = file, n, n_blocks
        self._lock = threading.Lock()
        self._unflagged: list[int] = []
        self._flagged_at = -np.inf

    def missing_blocks(self) -> list[int]:
        self._file.seek(self.size)
        return [block for block, done in enumerate(self._file.read(self._n_blocks)) if not done]

    def write(self, block: int, top: int, left: int, values: np.ndarray) -> None:
        sides = {(left, top): values.T, (top, left): values}
        sides = {corner: np.ascontiguousarray(side, _VALUE) for corner, side in sides.items()}
        with self._lock:
            for (first_row, column), side in sides.items():
                for row, line in enumerate(side, first_row):
                    self.put(len(self.header) + (row * self._n + column) * _VALUE.itemsize, line)
            self._unflagged.append(block)
            if time.monotonic() - self._flagged_at > _CHECKPOINT_SECONDS:
                self.checkpoint()

    def checkpoint(self) -> None:
        """Flag the blocks that were written, once they are safe on the disk."""
        self._file.flush()
        os.fsync(self._file.fileno())
        while self._unflagged:
            self.put(self.size + self._unflagged.pop(), b"\1")
        self._file.flush()
        self._flagged_at = time.monotonic()

    def put(self, offset: int, data: Any) -> None:
        self._file.seek(offset)
        self._file.write(data)


@contextmanager
def _unfinished(
    path: str | os.PathLike[str], n: int, n_blocks: int, digest: bytes
) -> Iterator[_PartialMatrix]:
    """Open or create the partial file, which replaces `path` if the block ends well."""
    target = Path(os.path.realpath(path))
    partial = target.with_name(f"{target.name}.partial")
    try:
        partial.touch()
        with partial.open("r+b") as file:
            output = _PartialMatrix(file, n, n_blocks)
            fresh = not file.seek(0, os.SEEK_END)
            file.seek(output.size + n_blocks)
            if not fresh and file.read(len(digest) + 1) != digest:
                raise SeqsvmError(
                    f"{partial} is an unfinished matrix of other sequences or another kernel. "
                    "Repeat that command to finish it, or delete it to start again."
                )
            try:
                if fresh:
                    _check_space(path, partial.parent, output.size)
                    output.put(output.size + n_blocks, digest)
                yield output
            finally:
                output.checkpoint()
                if len(output.missing_blocks()) == n_blocks or not file.seek(0, os.SEEK_END):
                    partial.unlink()  # there is nothing to resume
            output.put(0, output.header)
            output.checkpoint()
        partial.replace(target)
        os.truncate(target, output.size)
    except OSError as error:
        raise SeqsvmError(f"{path} cannot be written: {error.strerror or error}.") from None


def _check_space(path: object, folder: Path, size: int) -> None:
    free = shutil.disk_usage(folder).free
    if size > free:
        raise SeqsvmError(f"{path} needs {size / 1e9:,.2f} GB, but {free / 1e9:,.2f} GB are free.")
