"""Spreadsheets, turned into tab-separated text so that one reader serves both."""

import csv
import io
import logging
import zipfile

from seqsvm.core.errors import FormatError
from seqsvm.pipelines.files.text import MAX_EXPANSION

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how xlsx and xls files begin

logger = logging.getLogger("seqsvm")


def largest_sheet(content: bytes, name: str) -> str:
    """Return the sheet with the most cells, since the others tend to be notes."""
    from python_calamine import CalamineWorkbook

    try:
        if content.startswith(b"PK"):
            size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).filelist)
            if size > MAX_EXPANSION * len(content):
                raise ValueError(f"it expands more than {MAX_EXPANSION} times")
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheet = max(map(book.get_sheet_by_name, book.sheet_names), key=lambda s: s.height * s.width)
        rows = sheet.to_python()
    except Exception as error:  # the ZIP and XML readers each have error types of their own
        raise FormatError(f"{name} cannot be read as a spreadsheet: {error}.") from None
    if len(book.sheet_names) > 1:
        logger.info(f"{name}: read its largest sheet, {sheet.name!r}.")
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        [int(cell) if type(cell) is float and cell.is_integer() else cell for cell in row]
        for row in rows
    )
    return text.getvalue()
