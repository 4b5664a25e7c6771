"""Read a sheet of an Excel or OpenDocument workbook."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import reduce
from xml.etree import ElementTree

import numpy as np
import python_calamine as calamine

from stopwise import messages
from stopwise.data.cells import as_text, matches
from stopwise.data.formats.frames import typed_column
from stopwise.data.formats.headers import DEPTH, SAMPLE, find_header, read_header
from stopwise.data.reading import FORMATS_SENTENCE, LIMITS, ColumnsToRead, check_limit
from stopwise.data.table import DataTable
from stopwise.errors import InputError, suggest

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_UNSAVED = rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f[^>]*>(?:[^<]*</f>)?+(?!<v>[^<])'


@contextmanager
def opened(data: bytes) -> Iterator[tuple[calamine.CalamineWorkbook, list[str]]]:
    """Yield a workbook and the names of its worksheets."""
    try:
        for xml in _xml(data):  # the rectangle around the contents takes 32 bytes a cell
            if _extent(rb'<dimension ref="\w+:([A-Z]+)(\d+)', xml[:4096]) > LIMITS["cells"]:
                fix = "Delete any stray cell far from the table (Ctrl+End leads to it)."
                check_limit("cells", _extent(rb'<c r="([A-Z]+)(\d+)"[^>/]*>', xml), fix)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        kind = calamine.SheetTypeEnum.WorkSheet
        yield book, [page.name for page in book.sheets_metadata if page.typ == kind]
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError):
        fix = "Unpack an archive; save a workbook again, without a password."
        raise InputError(f"The file cannot be read. {FORMATS_SENTENCE} {fix}", "data") from None


def _xml(data: bytes, pattern: str = r"xl/worksheets/[^/]+\.xml") -> Iterator[bytes]:
    if data.startswith(SIGNATURES[0]):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_limit("bytes", sum(part.file_size for part in archive.infolist()))
            yield from map(archive.read, filter(re.compile(pattern).fullmatch, archive.namelist()))


def _cells(pattern: bytes, xml: bytes) -> Iterator[tuple[int, int]]:
    """Yield the row and column, from 0, of each reference such as B7 that `pattern` finds."""
    for found in re.finditer(pattern, xml):
        yield int(found[2][:10]) - 1, reduce(lambda n, c: 26 * n + c - 64, found[1][:4], 0) - 1


def _extent(pattern: bytes, xml: bytes) -> int:
    return int((np.max([(0, 0), *_cells(pattern, xml)], axis=0) + 1).prod())


def read_workbook(data: bytes, name: str, request: ColumnsToRead) -> DataTable:
    """Read the chosen sheet, or else the first that is headed by the wanted columns."""

    def merit(sheet: str) -> tuple[bool, ...]:
        """Prefer data to a codebook or notes, and then a visible sheet to a hidden one."""
        top = book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(nrows=DEPTH)
        rows = [list(map(as_text, row)) for row in top]
        at, named = find_header(rows, request.required)
        numeric = sum(any(type(c) in (int, float) for c in row) for row in top) > len(top) / 3
        return named, at == find_header(rows)[0] if named else numeric, sheet in visible

    with opened(data) as (book, sheets):
        messages.keep(sheets)
        shown = calamine.SheetVisibleEnum.Visible
        visible = {page.name for page in book.sheets_metadata if page.visible == shown}
        if (sheet := request.reading.sheet) is not None:
            numbered = [str(i + 1) for i in range(len(sheets))]
            if not (found := matches(sheet, sheets) or matches(sheet, numbered)):
                raise InputError(f"No sheet is {sheet!r:.60}. {suggest(sheet, sheets)}", "sheet")
            sheets = [sheets[found[0]]]
        sheet = max(sheets, key=merit) if sheets[1:] else sheets[0]
        others = ", ".join(repr(other) for other in sheets[:10] if other != sheet)
        notes = [f"Read sheet {sheet!r}; `sheet` chooses another: {others}."] if others else []
        try:
            table = _read_sheet(data, book, sheet, name, request)
        except InputError as error:
            raise InputError(" ".join([str(error), *notes]), error.argument) from None
    table.notes, table.sheet = notes, sheet
    return table


def _read_sheet(
    data: bytes, book: calamine.CalamineWorkbook, sheet: str, name: str, request: ColumnsToRead
) -> DataTable:
    try:
        page = book.get_sheet_by_name(sheet, load_merged_cells=True)
        merged = [(top, end, left) for (top, left), (end, _) in page.merged_cell_ranges or ()]
    except calamine.MergedCellsNotSupported:
        page = book.get_sheet_by_name(sheet, load_merged_cells=False)
        merged = list(_merged_in_ods(data, sheet))
    check_limit("cells", page.total_height * page.width)
    rows = page.iter_rows(preserve_errors=True) if page.start else iter([[""]])
    grid, offset = np.frompyfunc(_plain, 1, 1)(np.array([*rows], object)), (page.start or (0, 0))[1]
    top = grid[: max(DEPTH, request.reading.header or 0) + SAMPLE]
    names, start, set_aside = read_header([list(map(as_text, row)) for row in top], request)
    asked = {names.index(column): by for column, by in request.arguments(names).items()}
    filled = np.flatnonzero((grid[start:] != np.array(None)).any(axis=1)) + start
    for i, j in (cell for xml in _xml(data) for cell in _cells(_UNSAVED, xml)):
        if j - offset in asked and start <= i < len(grid) and grid[i, j - offset] is None:
            problem = f"Column {names[j - offset]!r} has a formula without a result in row {i + 1}."
            raise InputError(f"{problem} Open the workbook and save it in Excel.", "data")
    for first, last, left in merged:
        if 0 <= (j := left - offset) < len(names) and start <= first < len(grid):
            # A merged name stands in each of its rows, but a merged measurement was made once.
            once = not isinstance(grid[first, j], str) and asked.get(j) in ("value", "x", "y")
            grid[first + 1 : last + 1, j] = None if once else grid[first, j]
    columns = {names[j]: typed_column(grid[filled, j]) for j in request.positions(names)}
    table = DataTable(names, columns, request, {name: filled + 1})
    table.set_aside = set_aside
    return table


def _plain(cell: object) -> object:
    if isinstance(cell, calamine.CellError):
        return cell.value
    if isinstance(cell, str):
        return cell.strip() or None
    return cell.total_seconds() if isinstance(cell, timedelta) else cell


def _merged_in_ods(data: bytes, sheet: str) -> Iterator[tuple[int, int, int]]:
    """Yield the first row, last row and column of merged cells, which calamine does not report."""
    for xml in (xml for xml in _xml(data, r"content\.xml") if b"rows-spanned" in xml):
        tables = {t.get(f"{_ODS}name"): t for t in ElementTree.fromstring(xml).iter(f"{_ODS}table")}
        i = 0
        for row in tables[sheet].iter(f"{_ODS}table-row"):
            j = 0
            for cell in row:
                if (span := int(cell.get(f"{_ODS}number-rows-spanned", 1))) > 1:
                    yield i, i + span - 1, j
                j += int(cell.get(f"{_ODS}number-columns-repeated", 1))
            i += int(row.get(f"{_ODS}number-rows-repeated", 1))
