"""Read a sheet of an Excel or OpenDocument workbook."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from functools import reduce
from typing import Any
from xml.etree import ElementTree

import numpy as np
import python_calamine as calamine

from stopwise.data import headers
from stopwise.data.cells import as_text, matches
from stopwise.data.parts import FORMATS, LIMITS, Part, Request, check_limit
from stopwise.errors import InputError, suggest

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_STRAY = "Delete any stray cell far from the table (Ctrl+End leads to it), or save it as CSV."
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_UNSAVED = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f[^>]*>(?:[^<]*</f>)?(?!<v>[^<])<[/v][^f]'
)


@contextmanager
def _opened(data: bytes) -> Iterator[calamine.CalamineWorkbook]:
    try:
        for xml in _xml(data):  # a small file can be huge in memory: 32 bytes for any cell
            if _extent(re.findall(rb'<dimension ref="\w+:([A-Z]+)(\d+)', xml)) > LIMITS["cells"]:
                check_limit(
                    "cells", _extent(re.findall(rb'<c r="([A-Z]+)(\d+)"[^>/]*>', xml)), _STRAY
                )
        yield calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError):
        raise InputError(
            f"The file cannot be read. {FORMATS} Unpack an archive first; save a workbook again, "
            "without a password.",
            "data",
        ) from None


def _xml(data: bytes, pattern: str = r"xl/worksheets/[^/]+\.xml") -> Iterator[bytes]:
    if data.startswith(SIGNATURES[0]):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_limit("bytes", sum(part.file_size for part in archive.infolist()))
            yield from map(archive.read, filter(re.compile(pattern).fullmatch, archive.namelist()))


def _position(letters: bytes) -> int:
    return reduce(lambda n, letter: 26 * n + letter - 64, letters[:4], 0)


def _extent(cells: Sequence[tuple[bytes, bytes]]) -> int:
    width = max(map(_position, {letters for letters, _ in cells}), default=0)
    return width * max((int(row[:10]) for _, row in cells), default=0)


def _sheets(book: calamine.CalamineWorkbook) -> dict[str, bool]:
    """Return whether each worksheet is hidden."""
    return {
        page.name: page.visible != calamine.SheetVisibleEnum.Visible
        for page in book.sheets_metadata
        if page.typ == calamine.SheetTypeEnum.WorkSheet
    }


def sheet_names(data: bytes) -> tuple[str, ...]:
    """Return the names of the worksheets."""
    with _opened(data) as book:
        return tuple(_sheets(book))


def read_workbook(data: bytes, request: Request) -> Part:
    """Read the chosen sheet, or else the first that is headed by the wanted columns."""
    with _opened(data) as book:
        hidden, sheet = _sheets(book), request.reading.sheet
        names = list(hidden)
        tried = sorted(names, key=hidden.__getitem__)
        if sheet is not None:
            numbered = [str(i + 1) for i in range(len(names))]
            if not (found := matches(sheet, names) or matches(sheet, numbered)):
                raise InputError(
                    f"There is no sheet {sheet!r:.60}. {suggest(sheet, names)}", "sheet"
                )
            tried = [names[found[0]]]
        sheet = max(tried, key=lambda name: _merit(book, name, request)) if tried[1:] else tried[0]
        others = [name for name in tried if name != sheet]
        try:
            return _read_sheet(data, book, sheet, others, request)
        except InputError as error:
            where = f" {sheet_note(sheet, others)}" if others else ""
            raise InputError(f"{error}{where}", error.argument) from None


def sheet_note(sheet: str, others: Sequence[str]) -> str:
    """Say which sheet was chosen."""
    return f"Read sheet {sheet!r}; `sheet` chooses another: {', '.join(map(repr, others[:10]))}."


def _merit(book: calamine.CalamineWorkbook, name: str, request: Request) -> tuple[bool, bool, bool]:
    """Prefer a sheet headed by the wanted names to a codebook, and one with numbers to notes."""
    page = book.get_sheet_by_name(name, load_merged_cells=False)
    top = page.to_python(nrows=headers.DEPTH)
    rows = [list(map(as_text, row)) for row in top]
    at = headers.find_header(rows, request.required)
    numeric = sum(any(type(cell) in (int, float) for cell in row) for row in top)
    headed = at is not None and at == headers.guess_header(rows)
    return headed, at is not None, headed or numeric > max(1, len(top) / 2)


def _read_sheet(
    data: bytes, book: calamine.CalamineWorkbook, sheet: str, others: list[str], request: Request
) -> Part:
    try:
        page = book.get_sheet_by_name(sheet, load_merged_cells=True)
        ranges = page.merged_cell_ranges or []
        merged = [(top, bottom, left) for (top, left), (bottom, _) in ranges]
    except calamine.MergedCellsNotSupported:
        page = book.get_sheet_by_name(sheet, load_merged_cells=False)
        merged = list(_merged_in_ods(data, sheet))
    if not page.start:
        raise InputError("The sheet is empty.", "data")
    check_limit("cells", page.total_height * page.width, _STRAY)
    offset = page.start[1]
    grid = np.array(list(page.iter_rows(preserve_errors=True)), dtype=object)
    depth = max(headers.DEPTH, request.reading.header or 0) + headers.SAMPLE
    header = headers.read_header([list(map(as_text, row)) for row in grid[:depth]], request)
    names, arguments = header.names, request.arguments(header.names)
    filled = np.flatnonzero((grid != "").any(axis=1))
    rows = filled[filled >= header.start]
    for top, bottom, left in merged:
        j = left - offset
        # A merged name stands in each of its rows, but a merged measurement was made once.
        if (
            0 <= j < len(names)
            and header.start <= top < len(grid)
            and (isinstance(grid[top, j], str) or arguments.get(j) not in ("value", "x", "y"))
        ):
            grid[top : bottom + 1, j] = grid[top, j]
    for letters, row in (cell for xml in _xml(data) for cell in _UNSAVED.findall(xml)):
        i, j = int(row) - 1, _position(letters) - 1 - offset
        if j in arguments and header.start <= i < len(grid) and grid[i, j] == "":
            raise InputError(
                f"Cell {letters.decode()}{i + 1} has a formula whose result was never saved. Open "
                "the workbook in Excel and save it.",
                "data",
            )
    columns = {names[j]: _column(grid[rows, j]) for j in request.positions(names)}
    gaps = np.setdiff1d(np.arange(header.start, rows.max(initial=0)), rows)
    remarks = [(reason, 0, row) for reason, row in header.set_aside]
    remarks += [("empty", 0, row + 1) for row in gaps.tolist()]
    return Part(names, columns, [rows + 1], remarks, sheet=sheet, other_sheets=others)


def _column(cells: Any) -> Any:
    for i, cell in enumerate(cells):
        if isinstance(cell, calamine.CellError | timedelta | bool):
            cells[i] = (
                cell.total_seconds()
                if isinstance(cell, timedelta)
                else str(getattr(cell, "value", cell))
            )
    cells[cells == ""] = None
    return cells.astype(float) if set(map(type, cells)) <= {float, int, type(None)} else cells


def _merged_in_ods(data: bytes, sheet: str) -> Iterator[tuple[int, int, int]]:
    """Yield the first row, last row and column of merged cells, which calamine does not report."""
    for xml in _xml(data, r"content\.xml"):
        tables = ElementTree.fromstring(xml).iter(f"{_ODS}table") if b"rows-spanned" in xml else ()
        rows = (
            row
            for t in tables
            if t.get(f"{_ODS}name") == sheet
            for row in t.iter(f"{_ODS}table-row")
        )
        i = 0
        for row in rows:
            j = 0
            for cell in row:
                if (span := int(cell.get(f"{_ODS}number-rows-spanned", 1))) > 1:
                    yield i, i + span - 1, j
                j += int(cell.get(f"{_ODS}number-columns-repeated", 1))
            i += int(row.get(f"{_ODS}number-rows-repeated", 1))
