"""Find a table's header among titles, and the rows below it that describe the columns."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate

from stopwise.data.cells import NO_LABEL, as_number, fold, is_number, matches, readings, squash
from stopwise.data.parts import Request
from stopwise.errors import InputError

Row = Sequence[str]
DEPTH = 200
"""How many rows are searched for the header."""
SAMPLE = 40
"""How many rows below it show what the columns hold."""


@dataclass(frozen=True)
class Header:
    """The names of the columns, and where the data begin."""

    names: tuple[str, ...]
    start: int
    """How many rows come before the data."""
    set_aside: list[tuple[str, int]]
    """The other rows before the data that are not empty, each after its reason."""
    mark: str | None
    """The decimal mark, if the first rows of data show one."""


def read_header(rows: Sequence[Row], request: Request) -> Header:
    """Return the header of a table that begins with `rows` of stripped text."""
    stated, wanted = request.reading.header, request.required
    if not any(map(any, rows)):
        raise InputError("The file is empty.", "data")
    if stated is not None and stated > len(rows):
        raise InputError(f"`header` is {stated:,}, beyond the file's first rows.", "header")
    found = find_header(rows, wanted)
    at = stated - 1 if stated is not None else guess_header(rows) if found is None else found
    below = rows[at + 1 : at + 1 + SAMPLE]
    if stated is None and _is_data(rows[at], below, named=found is not None):
        raise InputError(
            f"Row {at + 1} looks like data, not like column names. Add a row of names, or set "
            f"`header` to 0 to call the columns 'column 1', 'column 2' and so on. If these are the "
            f"names, set it to {at + 1}.",
            "header",
        )
    own = _names(rows[at] if at >= 0 else [""] * max(map(len, below)))
    both = _two_rows(rows, at)
    stacked = (
        any(len(matches(name, own)) != 1 for name in wanted)
        if wanted
        else len(set(own)) < len(own) or sum(map(bool, rows[at - 1])) > 1
    )
    names = both if stacked and len(set(both)) == len(both) else own
    count = _count_descriptions(below) if at >= 0 else 0
    count = next(
        (i for i in range(count) if request.reading.lists("keep_rows", "", at + 2 + i)), count
    )
    set_aside = [("above the header", i + 1) for i in range(at - (names != own)) if any(rows[i])]
    set_aside += [("describing the columns", at + 2 + i) for i in range(count)]
    cells = {cell for row in below[count:] for cell in row if "." in cell or "," in cell}
    marks = {mark for found in map(readings, cells) if len(found) == 1 for mark in found}
    return Header(names, at + 1 + count, set_aside, marks.pop() if len(marks) == 1 else None)


def _names(row: Row) -> tuple[str, ...]:
    return tuple(cell or f"column {j}" for j, cell in enumerate(row, 1))


def _two_rows(rows: Sequence[Row], at: int) -> tuple[str, ...]:
    """Read two rows as one header: a heading fills a gap below it, or tells like names apart."""
    lower = rows[at]
    upper = [*(rows[at - 1] if at > 0 else ()), *[""] * len(lower)]
    headings, counts = accumulate(upper, lambda last, cell: cell or last), Counter(lower)
    return _names(
        [
            f"{heading} {name}".strip() if name and counts[name] > 1 else name or above
            for name, above, heading in zip(lower, upper, headings, strict=False)
        ]
    )


def _has(names: Row, wanted: Collection[str]) -> bool:
    line = squash(" ".join(names))  # rules out most rows at once, however wide they are
    return all(squash(name) in line and matches(name, names) for name in wanted)


def find_header(rows: Sequence[Row], wanted: Collection[str]) -> int | None:
    """Return the row that names all `wanted` columns: the fullest, as a title may name them too."""
    best, most = None, 0
    for i, row in enumerate(rows[: DEPTH if wanted else 0]):
        filled = sum(map(bool, row))
        if filled > most and (_has(_names(row), wanted) or _has(_two_rows(rows, i), wanted)):
            if best is None or not any(map(is_number, row)):
                best, most = i, filled
        elif best is not None and filled > 1:
            names = rows[best]
            columns = [j for name in wanted for j in matches(name, names) if j < len(row)]
            if any(is_number(row[j]) for j in columns) or (most > 1 and i > best + SAMPLE):
                break  # the data have begun
    return best


def guess_header(rows: Sequence[Row]) -> int:
    """Return the fullest row of text that starts a block, preferring one that numbers follow."""
    cells = [[cell for cell in row if cell] for row in rows[:DEPTH]]
    starts = [i for i, row in enumerate(cells) if len(row) > (len(cells[i - 1]) if i else 0)]

    def merit(i: int) -> tuple[bool, int, bool]:
        below = rows[i + 1 : i + 1 + SAMPLE]
        after = next((row for row in below if not any(row) or any(map(is_number, row))), ())
        return bool(below) and not _is_data(rows[i], below), len(cells[i]), any(after)

    return max(starts, key=merit, default=0)


def _column(rows: Sequence[Row], j: int) -> list[str]:
    return [row[j] for row in rows if j < len(row) and row[j] not in NO_LABEL]


def _is_data(row: Row, below: Sequence[Row], named: bool = False) -> bool:
    """Whether `row` is like those below. Years may head columns, and any number that is `named`."""
    others = [other for other in below if other != row]
    numbers = {j: as_number(cell) for j, cell in enumerate(row) if is_number(cell)}
    words = [j for j, cell in enumerate(row) if cell not in NO_LABEL and j not in numbers]
    if words and all(row[j] in _column(others, j) for j in words) and (numbers or not named):
        return True
    if named or not numbers:
        return (
            not named
            and len(row) == 1
            and row in below
            and not any(map(is_number, _column(others, 0)))
        )
    years = all(1900 < x < 2100 and x.is_integer() for x in numbers.values())
    return not words or not (years and len(numbers) > 1)


def _count_descriptions(rows: Sequence[Row]) -> int:
    """Return how many of the `rows` below a header hold questions or units."""
    for i, row in enumerate(rows[:3]):
        if any(cell.startswith('{"ImportId":') for cell in row):  # Qualtrics
            return i + 1
    return next(
        i for i in range(3) if i in (2, len(rows)) or not _describes(rows[i], rows[i + 1 :])
    )


def _describes(row: Row, below: Sequence[Row]) -> bool:
    """Whether `row` has words above numbers, and no cell that could be an ID, a group or a value."""
    above_numbers, others = [], []
    for j, cell in enumerate(row):
        if cell in NO_LABEL:
            continue
        column = _column(below, j)
        if (re.fullmatch(r"\W*\d.*|\S*\d\W*", cell) and cell[0] not in "([") or fold(cell) in map(
            fold, column
        ):
            return False
        numeric = sum(map(is_number, column)) > len(column) / 2
        (above_numbers if numeric else others).append(cell)
    # A lone word may be a mistyped number, or a participant's "absent".
    wordy = [cell[0] in "([" or " " in cell for cell in above_numbers + others]
    if len(row) == 1:
        return bool(above_numbers) and (row[0][0] in "([" or row[0].count(" ") > 2)
    return bool(above_numbers) and (all(wordy) or not row[0] or len(set(above_numbers)) > 1)
