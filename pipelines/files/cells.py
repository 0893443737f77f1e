"""Compiled loops that split delimited text into cells and read the numbers in them.

The text is UTF-8 and ends in a line feed, at which every scan stops.
"""

from fractions import Fraction

import numpy as np

from seqsvm.core.jit import inline, jit

# What a cell holds, as bits, so that a whole block's kinds can be gathered by OR.
EMPTY = 1
MISSING = 2  # a spelling such as NA
WHOLE = 4
POINT = 8  # 1.5 or 1e-3
COMMA = 16  # 1,5
GROUPED = 32  # 1,234: a decimal comma or a thousands mark; read here as the first
ODD = 64  # no letters, yet not a number that these loops read: 5%, 1e-200, 1,234.5
TEXT = 128

# "-" and "none" can be labels, so they are missing only where a number is expected.
MISSING_TEXT = {"", "na", "n/a", "n.a.", "<na>", "nan", "null", "?", ".", "---", "'--", "\\n"}
MISSING_TEXT |= {"[not available]", "#n/a", "#na", "#value!", "#div/0!", "#num!", "#ref!"}
MISSING_NUMBER = MISSING_TEXT | {"-", "--", "none", "nd", "n.d.", "missing", "-nan"}

_NEWLINE, _TAB, _SPACE, _QUOTE, _PLUS, _MINUS, _DOT, _COMMA, _ZERO, _E = b'\n\t "+-.,0e'
_LOWER_CASE = 32
_MISSING_KEYS = np.array(  # each word in an int64, packed as `_untidy_cell` packs a cell
    [
        int.from_bytes(bytes(byte | _LOWER_CASE for byte in word.encode()))
        for word in sorted(MISSING_NUMBER)
        if 0 < len(word) <= 8
    ],
    np.int64,
)
_MAX_DIGITS = 19  # which a uint64 holds, and numpy.savetxt writes
_MAX_EXPONENT, _MAX_EXACT = 120, 22  # of the powers of ten: those listed, and those a float64 holds
_EXACT_POWERS = [Fraction(10) ** n for n in range(-_MAX_EXPONENT, _MAX_EXPONENT + 1)]
_POWERS = np.array([(float(p), float(p - Fraction(float(p)))) for p in _EXACT_POWERS])  # and errors
_SIGNS = np.array([1.0, -1.0])  # as a branch, half of a table's signs would be mispredicted


@jit
def scan(
    data: np.ndarray,
    delimiter: int,
    values: np.ndarray,
    kinds: np.ndarray,
    row_bytes: np.ndarray,
    row_cells: np.ndarray,
) -> int:
    """Fill in each cell's value and kind, and each row's first byte and cell. Count the rows."""
    at = cell = row = 0
    while at < len(data):
        value, kind, end, after = _number(data, at, delimiter)
        if after != delimiter and after != _NEWLINE:
            end = _cell_end(data, at, delimiter)
            value, kind = _untidy_cell(data, at, end)
        values[np.uint64(cell)], kinds[np.uint64(cell)] = value, kind
        cell += 1
        at = end + 1
        if _byte(data, end) == _NEWLINE:
            row += 1
            row_bytes[row], row_cells[row] = at, cell
    return row


@jit
def copy_cells(
    data: np.ndarray, delimiter: int, starts: np.ndarray, columns: np.ndarray, copy: np.ndarray
) -> int:
    """Copy the ascending `columns` of the rows at `starts`, each with a NUL after it.

    A row that is too short gives empty cells. Returns the number of bytes.
    """
    size = 0
    for at in starts:
        reached, ended = 0, False
        for column in columns:
            while reached <= column and not ended:
                end = _cell_end(data, at, delimiter)
                if reached == column:
                    for position in range(at, end):
                        copy[size] = data[position]
                        size += 1
                at, reached, ended = end + 1, reached + 1, data[end] == _NEWLINE
            copy[size] = 0
            size += 1
    return size


@inline
def _byte(data: np.ndarray, at: int) -> int:
    """Read by an unsigned index, which needs no test for wrapping round."""
    return np.int64(data[np.uint64(at)])  # type: ignore[return-value]


@inline
def _digits(data: np.ndarray, at: int, number: int) -> tuple[int, int]:
    """Append the digits at `at` to `number`, and return it with their end."""
    while np.uint64(_byte(data, at) - _ZERO) < np.uint64(10):
        number = 10 * number + _byte(data, at) - _ZERO
        at += 1
    return number, at


@inline
def _number(data: np.ndarray, start: int, delimiter: int) -> tuple[float, int, int, int]:
    """Return the value, kind and end of the number at `start`, and the byte after it.

    With no number, it ends at `start`. One exit spares Numba a count of references for each cell.
    """
    sign = _byte(data, start)
    first = start + ((sign == _MINUS) | (sign == _PLUS))
    mantissa, at = _digits(data, first, 0)
    n_whole, n_decimals, kind, mark = at - first, 0, WHOLE, _byte(data, at)
    if mark == _DOT or (mark == _COMMA and delimiter != _COMMA):
        mantissa, at = _digits(data, at + 1, mantissa)
        n_decimals, kind = at - first - n_whole - 1, POINT
        if mark == _COMMA:
            grouped = n_decimals == 3 and 1 <= n_whole <= 3 and _byte(data, first) != _ZERO
            kind = GROUPED if grouped else COMMA
    n_digits, exponent = n_whole + n_decimals, -n_decimals
    if n_digits and _byte(data, at) | _LOWER_CASE == _E:
        power_sign = _byte(data, at + 1)
        power_start = at + 1 + ((power_sign == _MINUS) | (power_sign == _PLUS))
        power, end = _digits(data, power_start, 0)
        if 0 < end - power_start < 4:
            exponent, at = exponent + (-power if power_sign == _MINUS else power), end
            kind = COMMA if kind == GROUPED else kind
    while n_digits > _MAX_DIGITS and (data[first] == _ZERO or data[first] == mark):
        n_digits -= data[first] == _ZERO  # leading zeros do not count
        first += 1
    if not n_digits:
        value, kind, at = np.nan, EMPTY, start
    elif n_digits > _MAX_DIGITS or abs(exponent) > _MAX_EXPONENT:
        value, kind = np.nan, ODD
    else:
        value = _scale(np.uint64(mantissa), exponent) * _SIGNS[np.uint64(sign == _MINUS)]
    return value, kind, at, _byte(data, at)


@inline
def _scale(mantissa: np.uint64, exponent: int) -> float:
    """Return mantissa * 10^exponent.

    Where both are exact floats that is one operation (Clinger 1990), and else it takes 106 bits.
    """
    high = float(mantissa)
    if mantissa < np.uint64(2**53) and -_MAX_EXACT <= exponent <= 0:
        return high / _POWERS[np.uint64(_MAX_EXPONENT - exponent), 0]
    low, at = float(np.int64(mantissa - np.uint64(high))), np.uint64(_MAX_EXPONENT + exponent)
    power, power_error = _POWERS[at, 0], _POWERS[at, 1]
    return high * power + (_product_error(high, power) + low * power + high * power_error)


@inline
def _product_error(a: float, b: float) -> float:
    """Return what rounding takes from a * b, by splitting each in halves (Dekker 1971)."""
    a_wide, b_wide = a * (2.0**27 + 1), b * (2.0**27 + 1)
    a_high, b_high = a_wide - (a_wide - a), b_wide - (b_wide - b)
    a_low, b_low = a - a_high, b - b_high
    return a_high * b_high - a * b + a_high * b_low + a_low * b_high + a_low * b_low


@jit
def _cell_end(data: np.ndarray, start: int, delimiter: int) -> int:
    """Return the place of the delimiter or line feed that ends the cell at `start`.

    A quote protects both, if it opens the cell and its partner closes it. One that would swallow
    whole lines of a tab-separated file is a stray, as in "5' end.
    """
    while data[start] == _SPACE and delimiter != _SPACE:
        start += 1
    if data[start] == _QUOTE:
        at, has_tab, has_newline = start + 1, False, False
        while at < len(data) and (data[at] != _QUOTE or data[at + 1] == _QUOTE):
            has_tab |= data[at] == _TAB
            has_newline |= data[at] == _NEWLINE
            at += 1 + (data[at] == _QUOTE)
        if at < len(data) and not (has_tab and has_newline):
            at += 1
            while data[at] == _SPACE and delimiter != _SPACE:
                at += 1
            if data[at] == delimiter or data[at] == _NEWLINE:
                return at
    while _byte(data, start) != delimiter and _byte(data, start) != _NEWLINE:
        start += 1
    return start


@jit
def _untidy_cell(data: np.ndarray, start: int, end: int) -> tuple[float, int]:
    """Return the value and kind of a cell that is not a bare number."""
    while start < end and (data[start] == _SPACE or data[start] == _QUOTE):
        start += 1
    while start < end and (data[end - 1] == _SPACE or data[end - 1] == _QUOTE):
        end -= 1
    if start == end:
        return np.nan, EMPTY
    value, kind, number_end, _ = _number(data, start, _byte(data, end))
    if number_end == end:
        return value, kind
    key, kind = 0, ODD
    for at in range(start, end):
        key = key << 8 | data[at] | _LOWER_CASE
        if ord("a") <= data[at] | _LOWER_CASE <= ord("z"):
            kind = TEXT
    for spelling in _MISSING_KEYS:
        if key == spelling and end - start <= 8:
            kind = MISSING
    return np.nan, kind
