"""Spreadsheets, turned into tab-separated text so that one reader serves both."""

import csv
import io
import logging
import zipfile
from typing import Any

from seqsvm.core.errors import FormatError
from seqsvm.pipelines.files.text import MAX_EXPANSION

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how xlsx and xls files begin

logger = logging.getLogger("seqsvm")


def largest_sheet(content: bytes, name: str) -> bytes:
    """Return the visible sheet with the most cells, since the others tend to be notes."""
    try:
        sheets = _visible_sheets(content)
        sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    except Exception as error:  # the ZIP and XML readers each have error types of their own
        raise FormatError(f"{name} cannot be read as a spreadsheet: {error}.") from None
    if len(sheets) > 1:
        logger.warning(f"{name} has {len(sheets)} sheets. Read the largest, {sheet.name!r}.")
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        [int(cell) if type(cell) is float and cell.is_integer() else cell for cell in row]
        for row in sheet.iter_rows()
    )
    return text.getvalue().encode()


def _visible_sheets(content: bytes) -> list[Any]:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    if content.startswith(b"PK"):
        members = zipfile.ZipFile(io.BytesIO(content)).filelist
        if not any(member.filename.startswith(("xl/", "content.xml")) for member in members):
            raise ValueError("it is a ZIP archive of something else. Unpack it first")
        if sum(member.file_size for member in members) > MAX_EXPANSION * len(content):
            raise ValueError(f"it expands more than {MAX_EXPANSION} times")
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets = [
        book.get_sheet_by_name(about.name, load_merged_cells=False)
        for about in book.sheets_metadata
        if about.visible == SheetVisibleEnum.Visible
    ]
    if not (filled := [sheet for sheet in sheets if sheet.height]):
        raise ValueError("it has no cells")
    return filled
