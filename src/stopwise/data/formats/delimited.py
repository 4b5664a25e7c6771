"""Read delimited text. Files that begin alike are parsed together, which saves most of the time."""

import csv
import io
import re
from collections.abc import Iterator, Set
from contextlib import suppress
from itertools import islice

import numpy as np
import pandas as pd

from stopwise.arrays import Array
from stopwise.data.cells import NO_LABEL, NO_NUMBER, is_number, readings, row_list
from stopwise.data.formats.headers import DEPTH, SAMPLE, find_header, read_header
from stopwise.data.reading import FORMATS_SENTENCE, LIMITS, ColumnsToRead, Reading, check_limit
from stopwise.data.table import DataTable
from stopwise.errors import InputError

_NO_QUANTITY = re.compile(r"0[0-9]+|[0-9]{16,}")  # IDs that a float would change


def as_utf8(data: bytes, reading: Reading) -> bytes:
    """Return a text file as UTF-8, with a newline after each line."""
    try:
        text = io.TextIOWrapper(io.BytesIO(data), reading.codec).read().removeprefix("\ufeff")
    except UnicodeError:
        text = None
    if text is None or "\0" in text or text.startswith("%PDF"):
        problem = f"The file cannot be read. {FORMATS_SENTENCE} If it is text, it is not"
        fix = "give its `encoding` (Excel on Windows writes cp1252, and utf-16 for Unicode text)."
        raise InputError(f"{problem} {reading.encoding}: {fix}", "encoding")
    return text.rstrip("\n").encode() + b"\n"


def _rows(data: bytes, separator: str) -> Iterator[tuple[list[str], int]]:
    """Yield the cells of each row, and the position in `data` at which it ends."""
    csv.field_size_limit(LIMITS["bytes"])
    file = io.BytesIO(data)
    for row in csv.reader(map(bytes.decode, file), delimiter=separator, skipinitialspace=True):
        yield [cell.strip() for cell in row], file.tell()


def _outline(body: bytes, separator: bytes) -> bytes | None:
    """Return the separators and line ends between cells; None if quotation marks confuse them."""
    marks, text = separator + b'"\n', np.frombuffer(body, np.uint8)
    outline = body.translate(None, bytes(range(256)).translate(None, marks)).replace(b'""', b"")
    if b'"' not in outline:
        return outline
    before_opening = text[np.flatnonzero(text == ord('"'))[::2] - 1].tobytes()
    return None if before_opening.translate(None, marks) else re.sub(rb'"[^"\n]*"', b"", outline)


def _separator(top: bytes, request: ColumnsToRead) -> str:
    """Return the separator that reveals the wanted columns, or else the widest even table."""

    def merit(separator: str) -> tuple[bool, bool, int]:
        rows = [row for row, _ in _rows(top, separator)]
        at, named = find_header(rows, request.required)
        even = [0 <= len(row) - len(rows[at]) <= 1 for row in rows[at + 1 :] if row]
        return named, named or sum(even) >= len(even) / 2, len(rows[at])

    # The first of equals wins. No file has \x1f, so one column of 5,58 stays whole.
    merits = {s: merit(s) for s in "\x1f\t;,|" if s == "\x1f" or s.encode() in top}
    best = max(merits, key=merits.__getitem__)
    # Names hold spaces, so these separate cells only if nothing else does.
    return " " if merits[best] < (False, True, 2) and merit(" ") > (False, True, 1) else best


class Batch:
    """Text files whose lines above the data, the `opening`, are those of `data`."""

    def __init__(self, data: bytes, request: ColumnsToRead) -> None:
        depth = max(DEPTH, request.reading.header or 0) + SAMPLE
        stated = re.match(rb'"?sep=([\t;,| ])', data, re.IGNORECASE)
        lines = b"".join(islice(io.BytesIO(data), depth))
        self.separator = stated[1].decode() if stated else _separator(lines, request)
        rows, ends = zip(*islice(_rows(data, self.separator), depth), strict=True)
        self.names, self.start, self.set_aside = read_header(rows, request)
        self.request, self.used = request, request.positions(self.names)
        self.opening, self.sample = data[: (0, *ends)[self.start]], rows[self.start :][:SAMPLE]
        self.arguments = request.arguments(self.names)
        self.bodies, self.rows, self.notes = list[bytes](), dict[str, Array](), list[str]()

    def add(self, data: bytes, name: str) -> None:
        """Take in the file `name`."""
        separator = self.separator.encode()
        blocks = re.split(rb'\n[%b \t"]*+(?=\n)' % separator, b"\n" + data[len(self.opening) :])
        counts = [block.count(b"\n") for block in blocks]  # the lines between empty ones
        counts[-1] -= 1
        check_limit("rows", count := sum(counts))
        body, row = b"".join(blocks)[1:], separator * (len(self.names) - 1) + b"\n"
        if separator != b" " and _outline(body, separator) == row * count:
            empty_above = np.repeat(np.arange(len(blocks)), counts)
            self.rows[name] = np.arange(count) + empty_above + self.start + 1
        else:
            body, self.rows[name] = self._evened(data, name)
        self.bodies.append(body)

    def _evened(self, data: bytes, name: str) -> tuple[bytes, Array]:
        """Return the rows that are not empty, each with the header's width, and their numbers."""
        edge, width = re.escape(self.separator.encode()) + rb"\n", len(self.names)
        quoted = rb'(?<![^%b]) *"(?:[^"]++|"")*+(" *(?![^%b]))?' % (edge, edge)
        for cell in re.finditer(quoted, data) if b'"' in data else ():
            if not cell[1] and b"\n" in cell[0]:
                line = data.count(b"\n", 0, cell.start()) + 1
                problem = f"Line {line:,} has an unclosed quotation mark."
                raise InputError(f"{problem} Remove it.", "data")
        # A separator may close every row, but in just one it may have cut a number in two.
        usual = min(map(len, filter(any, self.sample)), default=0) + (self.separator == " ")
        text = io.StringIO()
        writer = csv.writer(text, delimiter=self.separator, quoting=csv.QUOTE_ALL)
        numbers, short = [], []
        for number, (row, _) in islice(enumerate(_rows(data, self.separator), 1), self.start, None):
            long = any(row[width:]) or (len(row) > max(width, usual) and any(row))
            if long and not self.request.reading.lists("skip_rows", name, number):
                raise InputError(
                    f"Row {number:,} of the file has {len(row)} cells and the header has {width}. "
                    "Name every column (R needs row.names = FALSE), put quotes around a cell that "
                    'holds the separator, as in "5,58", or list the row in `skip_rows`.',
                    "data",
                )
            if any(row):
                writer.writerow(row[:width] + [""] * (width - len(row)))
                numbers.append(number)
                short += [number] * (1 < len(row) < width)
        if short:
            where = f"{row_list(short)} of {'the file' if name == '-' else name}"
            self.notes.append(f"The header has more cells than {where}; the last count as empty.")
        return text.getvalue().encode(), np.array(numbers, dtype=int)

    def _absent(self, j: int) -> Set[str]:
        """Return the words for no value in a column of numbers; none, if it must stay text."""
        by, reading = self.arguments.get(self.names[j]), self.request.reading
        if by in ("subject", "group") or (by == "order" and reading.date_format):
            return set()
        cells = {row[j] for row in self.sample if j < len(row)} - NO_LABEL
        words = NO_LABEL
        if by in ("value", "x", "y") and any("." in cell or "," in cell for cell in cells):
            words = NO_NUMBER.union(["None", "NULL"], filter(str.isalpha, reading.missing))
        numbers = all(is_number(c) and not _NO_QUANTITY.fullmatch(c) for c in cells - words)
        return words if numbers else set()

    def table(self) -> DataTable:
        """Return the rows of all files. Only numbers that cannot be misread become floats here."""
        shown = [readings(c) for c in {c for r in self.sample for c in r if "." in c or "," in c}]
        marks = {mark for found in shown if len(found) == 1 for mark in found}
        usual = "," if self.separator == ";" else "."
        mark = min(marks) if len(marks) == 1 and self.separator != "," else usual
        columns = self._columns(self.request.reading.decimal or mark)
        if len(columns[self.names[0]]) != sum(map(len, self.rows.values())):
            raise InputError("The data have a stray quotation mark. Remove it.", "data")
        table = DataTable(self.names, columns, self.request, self.rows)
        table.set_aside, table.notes, table.marks = self.set_aside, self.notes[:3], (usual, marks)
        return table

    def _columns(self, mark: str) -> dict[str, Array]:
        """Return each column as floats if its cells are plain numbers or absent, or as text."""
        absent = {j: self._absent(j) for j in self.used}
        pieces = {j: [np.empty(0)] for j in self.used}
        with suppress(pd.errors.ParserError):  # too few rows then show a stray quotation mark
            for chunk in pd.read_csv(
                io.BytesIO(b"".join(self.bodies)),
                sep=self.separator,
                names=range(len(self.names)),
                usecols=self.used,
                dtype={j: object for j in self.used if not absent[j]},
                decimal=mark,
                keep_default_na=False,
                na_values={j: absent[j] or [""] for j in self.used},
                skipinitialspace=True,
                low_memory=False,
                chunksize=1000 + 250_000 // len(self.names),
            ):
                for j, cells in chunk.items():
                    pieces[j].append(cells.to_numpy(float if cells.dtype.kind in "iuf" else object))
        return {self.names[j]: np.concatenate(pieces.pop(j)) for j in self.used}
