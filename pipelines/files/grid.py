"""Delimited text and spreadsheets as a grid of cells, on which every table format is read."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import chain, islice

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from seqsvm.core.config import memory_budget
from seqsvm.core.errors import FormatError
from seqsvm.pipelines.files import cells, workbook
from seqsvm.pipelines.files.text import FilePath, byte_blocks, line_blocks, name_of

_SNIFFED = 50  # lines


def read_content(path: FilePath) -> bytearray:
    """Return a file as UTF-8 lines, or a workbook's largest sheet as tab-separated ones."""
    name, blocks = name_of(path), byte_blocks(path)
    head = next(blocks)
    if head.startswith(workbook.SIGNATURES):
        head = workbook.largest_sheet(b"".join([head, *blocks]), name)
    content = bytearray()
    for block in line_blocks(chain([head], blocks), name):
        content += block.encode()
    return content


class Grid:
    """Rows of cells, which need not be equally long. Without a `delimiter`, it is detected."""

    def __init__(self, content: bytearray, name: str, delimiter: str | None = None) -> None:
        delimiter = delimiter or _sniff_delimiter(content)
        if delimiter == " ":
            content = bytearray(re.sub(b"  +", b" ", content).replace(b"\n ", b"\n").lstrip(b" "))
        self.name, self.delimiter = name, delimiter
        self._content = content
        self._data = np.frombuffer(content, np.uint8)
        self._delimiter = ord(delimiter)
        n_lines = _count(self._data, ord("\n"))
        n_cells = n_lines + _count(self._data, self._delimiter)
        if 20 * n_cells + 40 * n_lines > memory_budget():
            raise FormatError(f"{name} has {n_cells:,} cells, too many for the memory budget.")
        self._values, self._kinds = np.empty(n_cells), np.empty(n_cells, np.uint8)
        row_bytes, row_cells = np.zeros((2, n_lines + 1), np.int64)
        arrays = self._values, self._kinds, row_bytes, row_cells
        n_rows = cells.scan(self._data, self._delimiter, *arrays)
        self._row_bytes, self._row_cells = row_bytes[: n_rows + 1], row_cells[: n_rows + 1]
        self.widths = np.diff(self._row_cells)

    def filled_rows(self) -> np.ndarray:
        """Return the rows that hold anything."""
        if not len(self.widths):
            return np.arange(0)
        kinds = np.bitwise_or.reduceat(self._kinds[: self._row_cells[-1]], self._row_cells[:-1])
        return np.flatnonzero(kinds != cells.EMPTY)

    def filled_columns(self, row: int) -> np.ndarray:
        """Return the columns in which a row holds anything."""
        return (self.row_kinds(row) != cells.EMPTY).nonzero()[0]

    def row_kinds(self, row: int) -> np.ndarray:
        """Return what each cell of a row holds."""
        return self._kinds[self._row_cells[row] : self._row_cells[row + 1]]

    def rows_starting(self, characters: bytes) -> np.ndarray:
        """Return the rows whose first character, after any quote, is among `characters`."""
        starts = self._row_bytes[:-1]
        first = self._data[starts + (self._data[starts] == ord('"'))]
        return np.flatnonzero(np.isin(first, list(characters)))

    def row(self, row: int) -> list[str]:
        """Return the text of a row's cells, up to the last that holds anything."""
        texts = self.texts([row], range(self.widths[row]))
        while texts and not texts[-1]:
            texts.pop()
        return texts

    def lines(self, rows: np.ndarray) -> list[str]:
        """Return the text of whole rows, with spaces between their cells."""
        cut = zip(rows, self.texts(rows, [0]), self.widths[rows] > 1, strict=True)
        return [" ".join(self.row(row)) if goes_on else text for row, text, goes_on in cut]

    def texts(self, rows: ArrayLike, columns: Iterable[int]) -> list[str]:
        """Return the text in the ascending `columns` of `rows`, row after row, without quotes."""
        joined = self.raw(rows, columns).decode()
        bare = f'"\0{joined}"'.replace('"\0"', "\0")[1:] if joined.startswith('"') else joined
        if '"' not in bare:  # no cell was quoted, or all were
            texts = bare.split("\0")[:-1]
            return texts if bare.split(None, 1) == [bare] else list(map(str.strip, texts))
        return [_unquote(t) if '"' in t else t.strip() for t in joined.split("\0")[:-1]]

    def raw(self, rows: ArrayLike, columns: Iterable[int]) -> bytes:
        """Return the same cells as they are in the file, each followed by a NUL."""
        rows, wanted = np.asarray(rows, np.int64), np.fromiter(columns, np.int64)
        starts = self._row_bytes[rows]
        copy = np.empty((self._row_bytes[rows + 1] - starts + len(wanted)).sum(), np.uint8)
        return copy[: cells.copy_cells(self._data, self._delimiter, starts, wanted, copy)].tobytes()

    def kinds(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return what each cell holds, in the terms of `cells`."""
        return self._block(self._kinds, rows, columns)

    def values(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the plain numbers in a block, unchecked, with NaN for every other cell."""
        return self._block(self._values, rows, columns)

    def require_width(self, rows: np.ndarray, width: int, *, exactly: bool = True) -> None:
        """Refuse a row with content beyond `width` cells, and if `exactly`, one with fewer."""
        widths = self.widths[rows]
        for row in rows[(widths > width) | ((widths < width) & exactly)]:
            beyond = self.row_kinds(row)[width:]
            if not len(beyond) or beyond.max() != cells.EMPTY:
                advice = "" if len(beyond) else " If the download was cut short, fetch it again."
                raise self.error(
                    row,
                    f"the row {self.row(row)[0][:40]!r} has {self.widths[row]:,} cells but the "
                    f"header calls for {width:,}.{advice}",
                )

    def error(self, row: int, problem: str) -> FormatError:
        """Return an error that names the file and the line on which `row` starts."""
        line = self._content.count(b"\n", 0, self._row_bytes[row]) + 1
        return FormatError(f"{self.name}, line {line}: {problem}")

    def _block(self, flat: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        if not len(rows) or not len(columns):
            return np.empty((len(rows), len(columns)), flat.dtype)
        if (self.widths[rows] <= columns[-1]).any():
            self.require_width(rows[self.widths[rows] <= columns[-1]], columns[-1] + 1)
        span, starts = columns[-1] - columns[0] + 1, self._row_cells[rows] + columns[0]
        windows, steps = sliding_window_view(flat, span, writeable=True), np.diff(starts)
        evenly = len(steps) and (steps == steps[0]).all()  # as in most files, which need no copy
        block = windows[starts[0] : starts[-1] + 1 : steps[0]] if evenly else windows[starts]
        return block if span == len(columns) else block[:, columns - columns[0]]


def _count(data: np.ndarray, byte: int, step: int = 2**18) -> int:
    parts = (data[start : start + step] for start in range(0, len(data), step))
    return sum(int(np.count_nonzero(part == byte)) for part in parts)


def _unquote(text: str) -> str:
    text = text.strip()
    quoted = len(text) > 1 and text[0] == text[-1] == '"'
    return text[1:-1].replace('""', '"').strip() if quoted else text


def _sniff_delimiter(content: bytearray) -> str:
    """Return the delimiter that splits most of the first lines alike."""
    found = islice(re.finditer(rb"(?m)^ *[^ \n#!^].*", content), _SNIFFED)
    lines = [re.sub(rb'"[^"\t]*"', b"x", line[0]) for line in found]

    def agreement(delimiter: str) -> int:
        counts = Counter(filter(None, (line.count(delimiter.encode()) for line in lines)))
        return max(counts.values(), default=0)

    if 2 * sum(b"\t" in line for line in lines) > len(lines):
        return "\t"
    best = max("\t;,|", key=agreement)
    spaced = all(b" " in line.strip() for line in lines[1:])
    return " " if spaced and 2 * agreement(best) < len(lines) else best
