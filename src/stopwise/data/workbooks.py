"""Read a sheet of an Excel or OpenDocument workbook."""

import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import reduce
from itertools import chain, islice
from typing import Any, BinaryIO

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from stopwise.data import headers
from stopwise.data.cells import Row, as_text, filled, proven_mark
from stopwise.data.names import Request, matches
from stopwise.data.sheets import check_bytes, from_rows
from stopwise.data.table import DataTable
from stopwise.errors import InputError, suggest

MAX_CELLS = 30_000_000
"""Every cell of the rectangle around a sheet's contents takes 32 bytes, even an empty one."""


def from_workbook(
    file: BinaryIO, wanted: Request, sheet: str | int | None, decimal: str | None
) -> DataTable:
    """Read `sheet`, or else the first sheet that has the wanted columns, hidden ones last."""
    try:
        if zipfile.is_zipfile(file):
            _check_archive(file)
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        pages = [page for page in book.sheets_metadata if page.typ == SheetTypeEnum.WorkSheet]
        names = [page.name for page in pages]
        if sheet is not None:
            tried = [_sheet_name(sheet, names)]
        else:
            hidden = {page.name for page in pages if page.visible != SheetVisibleEnum.Visible}
            tried = sorted(names, key=hidden.__contains__)
        name, rows = _best_sheet(book, tried, wanted.required, decimal)
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"The workbook cannot be read ({error}). Save it again as xlsx, without a password.",
            "data",
        ) from None
    if len(tried) < 2:
        return from_rows(rows, wanted, points=True)
    others = ", ".join([repr(other) for other in names if other != name][:10])
    note = f"Read sheet {name!r}; `sheet` chooses another: {others}."
    try:
        table = from_rows(rows, wanted, points=True)
    except InputError as error:
        raise InputError(f"{error} {note}", error.argument) from None
    table.notes.insert(0, note)
    return table


def _sheet_name(sheet: str | int, names: Sequence[str]) -> str:
    by_number = [str(i + 1) for i in range(len(names))]
    if found := matches(str(sheet), names) or matches(str(sheet), by_number):
        return names[found[0]]
    raise InputError(f"There is no sheet {sheet!r:.60}. {suggest(str(sheet), names)}", "sheet")


def _best_sheet(
    book: CalamineWorkbook, names: Sequence[str], wanted: Collection[str], decimal: str | None
) -> tuple[str, Iterator[Row]]:
    """Prefer a sheet headed by the `wanted` names to one that lists them, as a codebook does."""
    best, highest = ("", iter(list[Row]())), (False, -1)
    for name in names:
        rows = _rows(book, name, decimal)
        top = list(islice(rows, headers.HEADER_DEPTH))
        at = headers.find_header(top, wanted)
        if at is not None and at == headers.guess_header(top):
            return name, chain(top, rows)
        if (merit := (at is not None, sum(len(filled(row)) for row in top))) > highest:
            best, highest = (name, chain(top, rows)), merit
    return best


def _rows(book: CalamineWorkbook, name: str, decimal: str | None) -> Iterator[Row]:
    """Yield a sheet's rows as text. A name that is merged down a column stands in each row."""
    try:
        page = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = page.merged_cell_ranges
    except MergedCellsNotSupported:
        page, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    if not page.start:
        return
    _check_cells(page.height * page.width)
    # Numbers are written with the mark of any that were typed as text, so that a column has one.
    typed = chain.from_iterable(page.to_python(nrows=headers.HEADER_DEPTH))
    mark = decimal or proven_mark({cell for cell in typed if isinstance(cell, str)}) or "."
    continued = _continued_cells(page, merged)
    rows: Iterator[list[Any]] = page.iter_rows(preserve_errors=True)
    above = empty = [""] * page.width
    for i, row in enumerate(rows):
        for j in continued.get(i, ()):
            if isinstance(above[j], str):
                row[j] = above[j]
        above = row
        if row == empty:
            yield empty
        else:
            yield [c.value if isinstance(c, CellError) else as_text(c, mark) for c in row]


def _continued_cells(
    page: CalamineSheet, merged: Sequence[tuple[tuple[int, int], tuple[int, int]]]
) -> dict[int, list[int]]:
    """Return, by row, the cells that are merged with the one above."""
    continued = defaultdict(list)
    offset = (page.start or (0, 0))[1]
    for (top, left), (bottom, right) in merged:
        if left == right and 0 <= left - offset < page.width:
            for i in range(top + 1, min(bottom, page.total_height) + 1):
                continued[i].append(left - offset)
    return continued


def _check_archive(file: BinaryIO) -> None:
    """Refuse a small file that would be huge in memory, before any of it is."""
    with zipfile.ZipFile(file) as archive:
        check_bytes(sum(part.file_size for part in archive.infolist()))
        for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
            with archive.open(name) as part:
                start = part.read(4096)
                if _extent(rb'<dimension ref="\w+:([A-Z]+)(\d+)', start) > MAX_CELLS:
                    # That also counts cells with nothing but a format.
                    _check_cells(_extent(rb'<c r="([A-Z]+)(\d+)"[^>/]*>', start + part.read()))


def _extent(reference: bytes, xml: bytes) -> int:
    """Return the number of cells from A1 to the last row and column that `reference` finds."""
    columns, height = {b""}, 0
    for found in re.finditer(reference, xml):
        columns.add(found[1])
        height = max(height, int(found[2][:10]))
    widths = (reduce(lambda n, letter: 26 * n + letter - 64, name[:4], 0) for name in columns)
    return height * max(widths)


def _check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise InputError(
            f"A sheet spans {count:,} cells, and the limit is {MAX_CELLS:,}. Delete any stray "
            "cell far from the table (Ctrl+End leads to it), or save the table as CSV.",
            "data",
        )
