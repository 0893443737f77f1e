"""The matrix of `X` against `Y`, written within the memory budget. `Y is X` if it is symmetric."""

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import orjson

from seqsvm.core.config import memory_budget
from seqsvm.core.progress import track
from seqsvm.kernels.base import Kernel
from seqsvm.kernels.sequences import Sequences
from seqsvm.pipelines.files.output import as_text, atomic_write
from seqsvm.pipelines.gram_file import write_gram

logger = logging.getLogger("seqsvm")


def write_npy(path: str, kernel: Kernel, X: Sequences, Y: Sequences) -> None:
    """Write NumPy's format: resumably, if it is a symmetric matrix in a plain file."""
    if Y is X and path.endswith(".npy") and (Path(path).is_file() or not Path(path).exists()):
        write_gram(kernel, X, path)
        return
    header = {"descr": "<f8", "fortran_order": False, "shape": (len(X), len(Y))}
    with atomic_write(path, binary=True) as file:
        np.lib.format.write_array_header_1_0(file, header)
        for row in _rows(kernel, X, Y):
            file.write(row.astype("<f8").tobytes())


def write_labelled(path: str, kernel: Kernel, X: Sequences, Y: Sequences) -> None:
    """Write TSV, with the ids along the top and down the side."""
    with atomic_write(path, binary=True) as file:
        file.write("\t".join(["id", *(as_text(str(name)) for name in Y.ids)]).encode() + b"\n")
        for row, name in zip(_rows(kernel, X, Y), X.ids, strict=True):
            cells = _listed(row).replace(b",", b"\t")
            file.write(b"%b\t%b\n" % (as_text(str(name)).encode(), cells))


def write_libsvm(
    path: str, kernel: Kernel, X: Sequences, Y: Sequences, labels: Sequence[str]
) -> None:
    """Write the lines `label 0:serial 1:K(x, y1) ...` that `svm-train -t 4` reads."""
    line = b"%b 0:%d" + b"".join(b" %d:%%b" % (column + 1) for column in range(len(Y))) + b"\n"
    with atomic_write(path, binary=True) as file:
        for serial, (row, label) in enumerate(zip(_rows(kernel, X, Y), labels, strict=True), 1):
            file.write(line % (label.encode(), serial, *_listed(row).split(b",")))


def numbered(labels: list[str], training_labels: list[str]) -> list[str]:
    """Return labels as LIBSVM needs them: numbers as they are, and classes counted from 1."""
    if all(re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text) for text in labels):
        return labels
    classes = dict.fromkeys([*sorted(training_labels), *sorted(labels)])
    numbers = {label: str(number) for number, label in enumerate(classes, 1)}
    logger.info(f"The classes are {', '.join(f'{n} = {label!r}' for label, n in numbers.items())}.")
    return [numbers[label] for label in labels]


def _listed(row: np.ndarray) -> bytes:
    """Return the numbers with commas between, each in the fewest digits that keep it exact."""
    listed = orjson.dumps(np.ascontiguousarray(row), option=orjson.OPT_SERIALIZE_NUMPY)
    return listed[1:-1].replace(b".0,", b",").removesuffix(b".0")


def _rows(kernel: Kernel, X: Sequences, Y: Sequences) -> Iterator[np.ndarray]:
    step = max(1, memory_budget() // (2 * 8 * len(Y)))  # a sum of kernels holds two blocks
    if step >= len(X):
        blocks = iter([kernel(X, None if Y is X else Y)])
    else:
        fitted = kernel.fitted_between(X, Y)
        blocks = (fitted.gram(X[start : start + step], Y) for start in range(0, len(X), step))
    with track("Writing rows", len(X)) as advance:
        for block in blocks:
            for row in block:
                yield row
                advance(1)
