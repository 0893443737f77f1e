"""A Gram matrix written to a .npy file block by block, so that it may exceed memory and resume.

Until it is whole, it lies in NAME.partial with a blank header, which NumPy refuses to open. After
the values come a checksum for each finished block, and a digest of the sequences and the kernel.
"""

import io
import os
import shutil
import threading
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import reduce
from itertools import combinations_with_replacement, starmap
from pathlib import Path
from typing import IO, Any

import joblib
import numpy as np
from sklearn.base import clone

from seqsvm.core.errors import SeqsvmError
from seqsvm.core.parallel import deliver
from seqsvm.kernels.base import Kernel
from seqsvm.kernels.tiles import LABEL

_BLOCK = 1024  # rows and columns
_VALUE = np.dtype("<f8")
_CHECKSUM_BYTES = 4


def write_gram(kernel: Kernel, X: Any, path: str | os.PathLike[str]) -> None:
    """Write `kernel(X)` to the .npy file `path`, going on from where an earlier call was stopped.

    Open the result with `numpy.load(path, mmap_mode="r")` to train on it without loading it.
    """
    X = kernel.prepare(X)
    digest = joblib.hash((kernel, getattr(X, "texts", X), _BLOCK), "sha1").encode()
    with _unfinished(path, X.shape[0], digest) as output:
        fitted = kernel if kernel.__sklearn_is_fitted__() else clone(kernel).fit(X)
        fitted.diagonal(X)  # X keeps what this derives for each sample, and the blocks share it
        corners, blocks = output.corners, output.missing_blocks()

        def compute(block: int) -> np.ndarray:
            top, left = corners[block]
            columns = None if top == left else X[left : left + _BLOCK]
            return fitted.gram(X[top : top + _BLOCK], columns)

        deliver(compute, output.write, blocks, label=LABEL, worth_sending=len(blocks) > 1)


class _PartialMatrix:
    def __init__(self, file: IO[bytes], n: int) -> None:
        header = io.BytesIO()
        description = {"descr": _VALUE.str, "fortran_order": False, "shape": (n, n)}
        np.lib.format.write_array_header_1_0(header, description)
        self.header = header.getvalue()
        self.corners = list(combinations_with_replacement(range(0, n, _BLOCK), 2))
        self.size = len(self.header) + n * n * _VALUE.itemsize
        self.digest_offset = self.size + len(self.corners) * _CHECKSUM_BYTES
        self._file, self._n, self._lock = file, n, threading.Lock()

    def missing_blocks(self) -> list[int]:
        """A checksum, unlike a flag, also shows a block that a power cut kept from the disk."""

        def is_whole(block: int) -> bool:
            noted = self.get(self.size + block * _CHECKSUM_BYTES, _CHECKSUM_BYTES)
            return any(noted) and noted == _checksum(starmap(self.get, self._lines(block)))

        return [block for block in range(len(self.corners)) if not is_whole(block)]

    def has_progress(self) -> bool:
        return any(self.get(self.size, self.digest_offset - self.size))

    def write(self, block: int, values: np.ndarray) -> None:
        lines = [*np.ascontiguousarray(values, _VALUE), *np.ascontiguousarray(values.T, _VALUE)]
        checksum = _checksum(lines)
        with self._lock:
            for (offset, _), line in zip(self._lines(block), lines, strict=True):
                self.put(offset, line)
            self.put(self.size + block * _CHECKSUM_BYTES, checksum)
            self._file.flush()

    def get(self, offset: int, size: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(size)

    def put(self, offset: int, data: Any) -> None:
        self._file.seek(offset)
        self._file.write(data)

    def _lines(self, block: int) -> Iterator[tuple[int, int]]:
        """Yield the offset and size of each row of a block, and then of its mirror image."""
        for top, left in (self.corners[block], self.corners[block][::-1]):
            size = min(_BLOCK, self._n - left) * _VALUE.itemsize
            for row in range(top, min(top + _BLOCK, self._n)):
                yield len(self.header) + (row * self._n + left) * _VALUE.itemsize, size


def _checksum(lines: Iterable[Any]) -> bytes:
    return reduce(lambda crc, line: zlib.crc32(line, crc), lines, 0).to_bytes(_CHECKSUM_BYTES)


@contextmanager
def _unfinished(path: str | os.PathLike[str], n: int, digest: bytes) -> Iterator[_PartialMatrix]:
    """Open or create the partial file, which replaces `path` if the block ends well."""
    target = Path(os.path.realpath(path))
    partial = target.with_name(f"{target.name}.partial")
    try:
        partial.touch()
        with partial.open("r+b") as file:
            output, fresh = _PartialMatrix(file, n), not file.seek(0, os.SEEK_END)
            if not fresh and output.get(output.digest_offset, len(digest) + 1) != digest:
                raise SeqsvmError(
                    f"{partial} is an unfinished matrix of other sequences or another kernel. "
                    "Repeat that command to finish it, or delete it to start again."
                )
            try:
                if fresh:
                    _check_space(path, partial.parent, output.size)
                    output.put(output.digest_offset, digest)
                    file.flush()
                yield output
            except BaseException:
                if not output.has_progress():
                    partial.unlink()
                raise
            os.fsync(file.fileno())  # the values reach the disk before the header vouches for them
            output.put(0, output.header)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
        os.truncate(target, output.size)
    except OSError as error:
        raise SeqsvmError(f"{path} cannot be written: {error.strerror or error}.") from None


def _check_space(path: object, folder: Path, size: int) -> None:
    free = shutil.disk_usage(folder).free
    if size > free:
        raise SeqsvmError(f"{path} needs {size / 1e9:,.2f} GB, but {free / 1e9:,.2f} GB are free.")
