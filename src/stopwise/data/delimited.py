"""Read delimited text. Files that begin alike are parsed together, which saves most of the time."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from stopwise.arrays import Array
from stopwise.data import headers
from stopwise.data.cells import NO_LABEL, is_number
from stopwise.data.parts import FORMATS, LIMITS, Part, Request, check_limit
from stopwise.data.summaries import FOOTNOTE
from stopwise.errors import InputError

SHORT = "short"
"""The remark on a row with fewer cells than the header."""
_SEPARATORS = "\x1f\t;,|"
"""Where several fit the first wins. No file has the very first, so a lone 5,58 stays whole."""
_NOT_A_QUANTITY = re.compile(r"0[0-9]+|[0-9]{16,}")


def as_utf8(data: bytes, encoding: str) -> bytes:
    """Return a text file as UTF-8, with a newline after each line."""
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding).read().removeprefix("\ufeff")
    except LookupError:
        advice = "Try utf-8, cp1252 or utf-16."
        raise InputError(f"Unknown `encoding` {encoding!r:.40}. {advice}", "encoding") from None
    except UnicodeError:
        text = "\0"
    if "\0" in text or text.startswith("%PDF"):
        raise InputError(
            f"The file cannot be read. {FORMATS} If it is text, it is not {encoding}: give its "
            "`encoding` (Excel on Windows writes cp1252, and utf-16 for Unicode text).",
            "encoding",
        )
    return text.rstrip("\n").encode() + b"\n"


def _split(lines: Iterator[str] | Sequence[str], separator: str) -> Iterator[tuple[list[str], int]]:
    """Yield the cells of each row, and the number of lines so far."""
    csv.field_size_limit(LIMITS["bytes"])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return (([cell.strip() for cell in row], reader.line_num) for row in reader)


def _lines(data: bytes) -> Iterator[str]:
    return map(bytes.decode, io.BytesIO(data))


def _separator(lines: Sequence[str], request: Request) -> str:
    """Return the separator that reveals the wanted columns, or else the widest even table."""

    def merit(separator: str) -> tuple[bool, bool, int]:
        rows = [row for row, _ in _split(lines, separator)]
        found = headers.find_header(rows, request.required)
        at = headers.guess_header(rows) if found is None else found
        width = len(rows[at])
        even = [0 <= len(row) - width <= 1 for row in rows[at + 1 :] if row]
        return found is not None, found is not None or sum(even) >= len(even) / 2, width

    text = "".join(lines)
    merits = {s: merit(s) for s in _SEPARATORS if s in text or s == _SEPARATORS[0]}
    best = max(merits, key=merits.__getitem__)
    if merits[best][0] or merits[best][2] > 1 or " " not in text:
        return best
    # Names hold spaces, so these separate cells only if nothing else does.
    found, even, width = merit(" ")
    last = lines[-1].split()
    return " " if found or (even and len(last) == width and any(map(is_number, last))) else best


@dataclass
class Batch:
    """Text files with the same lines above their data."""

    request: Request
    separator: str
    opening: bytes
    header: headers.Header
    sample: Sequence[headers.Row]
    bodies: list[bytes] = field(default_factory=list)
    rows: list[Array] = field(default_factory=list)
    remarks: list[tuple[str, int, int]] = field(default_factory=list)

    @classmethod
    def like(cls, data: bytes, request: Request) -> "Batch":
        """Return an empty batch for files that begin as `data` does."""
        depth = max(headers.DEPTH, request.reading.header or 0) + headers.SAMPLE
        lines = list(islice(_lines(data), 2 * depth))
        declared = re.match(r'"?sep=([\t;,| ])', lines[0], re.IGNORECASE)
        separator = declared[1] if declared else _separator(lines[:depth], request)
        top = list(islice(_split(_lines(data), separator), depth))
        rows = [row for row, _ in top]
        check_limit("columns", max(map(len, rows)))
        rows[0] = ["sep"] if declared else rows[0]
        header = headers.read_header(rows, request)
        request.arguments(header.names)
        opening = b"".join(
            islice(io.BytesIO(data), top[header.start - 1][1] if header.start else 0)
        )
        _check_quotes(opening, separator, 1)
        return cls(request, separator, opening, header, rows[header.start :][: headers.SAMPLE])

    def add(self, data: bytes, name: str) -> None:
        """Take in the file `name`, whose `data` begin with the batch's opening."""
        body, file = data[len(self.opening) :], len(self.rows)
        check_limit("rows", count := body.count(b"\n"))
        self.remarks += [(reason, file, row) for reason, row in self.header.set_aside]
        if self._is_even(body, count):
            rows = np.arange(count) + self.header.start + 1
        else:
            body, rows = self._evened(body, name)
        self.bodies.append(body)
        self.rows.append(rows)

    def _is_even(self, body: bytes, count: int) -> bool:
        """Whether each of the `count` lines is one row, with the header's width and some content."""
        separator = self.separator.encode()
        outline = body.translate(None, bytes(set(range(256)) - set(separator + b'"\n')))
        if b'"' in outline:
            outline = re.sub(rb'"[^"\n]*"', b"", outline.replace(b'""', b""))
        blank = re.search(rb'\n[%b \t"]*+\n' % separator, b"\n" + body)
        even = outline == (separator * (len(self.header.names) - 1) + b"\n") * count
        return even and not blank and separator != b" "

    def _evened(self, body: bytes, name: str) -> tuple[bytes, Array]:
        """Write `body` again without empty rows, and with as many cells in each as the header."""
        file, width, start = len(self.rows), len(self.header.names), self.header.start
        _check_quotes(body, self.separator, self.opening.count(b"\n") + 1)
        named = max(j for j, n in enumerate(self.header.names, 1) if n != f"column {j}" or j == 1)
        text = io.TextIOWrapper(evened := io.BytesIO(), "utf-8", newline="")
        writer = csv.writer(text, delimiter=self.separator, lineterminator="\n")
        numbers, shortest, last = [], min(filter(None, map(len, self.sample)), default=0), start
        for number, (row, _) in enumerate(_split(_lines(body), self.separator), start + 1):
            if not any(row):
                continue
            # A separator may close every row, but in one row it may have cut a number in two.
            long = len(row) > width and (
                any(row[width:]) or (len(row) > shortest and self.separator != " ")
            )
            footnote = long and FOOTNOTE.match(row[0]) and not any(map(is_number, row))
            if long and not footnote and not self.request.reading.lists("skip_rows", name, number):
                raise InputError(
                    f"Row {number:,} of the file has {len(row)} cells and the header has {width}, "
                    "so its columns cannot be told apart. Name every column (R needs row.names = "
                    'FALSE), and put quotes around any cell that holds the separator, as in "5,58"'
                    f". If the row is not data, list it in `skip_rows`.",
                    "data",
                )
            self.remarks += [("empty", file, gap) for gap in range(last + 1, number)]
            self.remarks += [(SHORT, file, number)] * (len(row) < named)
            writer.writerow(row[:width] + [""] * (width - len(row)))
            numbers.append(last := number)
        text.flush()
        return evened.getvalue(), np.array(numbers, dtype=int)

    def parse(self) -> Part:
        """Return the rows of all files. Only numbers that cannot be misread become floats here."""
        import pandas as pd

        names, reading = self.header.names, self.request.reading
        usual = "," if self.separator == ";" else "."
        as_text = {"subject", "group", *["order"] * bool(reading.date_format)}
        arguments, used = self.request.arguments(names), self.request.positions(names)
        texts = {j for j in used if arguments.get(j) in as_text or not self._holds_numbers(j)}
        pieces: dict[int, list[Array]] = {j: [np.empty(0)] for j in used}
        if data := b"".join(self.bodies):
            with pd.read_csv(
                io.BytesIO(data),
                sep=self.separator,
                names=range(len(names)),
                usecols=used,
                dtype=dict.fromkeys(texts, object),
                decimal=reading.decimal or (self.separator != "," and self.header.mark) or usual,
                keep_default_na=False,
                na_values={j: [""] if j in texts else NO_LABEL for j in used},
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
                chunksize=max(1_000_000 // len(names), 1000),
            ) as chunks:
                for chunk in chunks:
                    for j, cells in chunk.items():
                        pieces[j].append(
                            cells.to_numpy(float if cells.dtype.kind in "iuf" else object)
                        )
        columns = {names[j]: np.concatenate(pieces.pop(j)) for j in used}
        return Part(names, columns, self.rows, self.remarks, marks=(usual, self.header.mark))

    def _holds_numbers(self, j: int) -> bool:
        cells = [row[j] for row in self.sample if j < len(row) and row[j] not in NO_LABEL]
        return all(is_number(cell) and not _NOT_A_QUANTITY.fullmatch(cell) for cell in cells)


def _check_quotes(data: bytes, separator: str, first_line: int) -> None:
    """Refuse a stray quotation mark, which would take the rows below it into one cell."""
    edge = re.escape(separator.encode()) + rb"\n"
    cells = re.finditer(rb'(?<![^%b]) *"(?:[^"]++|"")*+(" *(?![^%b]))?' % (edge, edge), data)
    for cell in cells if b'"' in data else ():
        if not cell[1] and b"\n" in cell[0]:
            line = first_line + data.count(b"\n", 0, cell.start())
            raise InputError(
                f"Line {line:,} has a stray or unclosed quotation mark. Remove it.", "data"
            )
