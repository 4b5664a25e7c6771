"""Find a table's header among titles, and the rows below it that describe the columns."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate

from stopwise.data.cells import NO_LABEL, fold, is_number, matches, row_list, squash
from stopwise.data.reading import ColumnsToRead
from stopwise.errors import InputError

Row = Sequence[str]
DEPTH, SAMPLE = 200, 40
"""How many rows may hold the header, and how many below it show what the columns hold."""


def read_header(
    rows: Sequence[Row], request: ColumnsToRead
) -> tuple[tuple[str, ...], int, list[str]]:
    """Return the column names, the number of `rows` before the data, and what these set aside."""
    stated, wanted = request.reading.header, request.required
    if not any(map(any, rows[max((stated or 0) - 1, 0) :])):
        raise InputError(f"The file is empty{' from row `header` on' * bool(stated)}.", "data")
    if stated == 0:
        return _names([""] * max(map(len, rows))), 0, []
    at, named = (stated - 1, True) if stated else find_header(rows, wanted)
    if not rows[at]:
        raise InputError(f"Row {at + 1} is empty. Set `header` to the row of names.", "header")
    below = rows[at + 1 : at + 1 + SAMPLE]
    if not stated and _is_data(rows[at], below, named):
        raise InputError(
            f"Row {at + 1} looks like data. Add a row of column names, or set `header` to 0 to "
            f"call them 'column 1', 'column 2' and so on. If it holds the names, set {at + 1}.",
            "header",
        )
    names = own = _names(rows[at])
    if len(set(both := _two_rows(rows, at))) == len(both):
        unclear = any(len(matches(name, own)) != 1 for name in wanted or own)
        names = both if unclear or (not wanted and sum(map(bool, rows[at - 1])) > 1) else own
    count = next((i + 1 for i, r in enumerate(below[:3]) if '{"ImportId":' in "".join(r)), 0)
    while count < min(2, len(below)) and _describes(below[count], below[count + 1 :]):
        if request.reading.lists("keep_rows", "", at + 2 + count):
            break
        count += 1
    above = [i + 1 for i in range(at - (names != own)) if any(rows[i])]
    aside = {"above the header": above, "describing the columns": range(at + 2, at + 2 + count)}
    return names, at + 1 + count, [f"{row_list(r)} ({why})" for why, r in aside.items() if r]


def _names(row: Row) -> tuple[str, ...]:
    return tuple(cell or f"column {j}" for j, cell in enumerate(row, 1))


def _two_rows(rows: Sequence[Row], at: int) -> tuple[str, ...]:
    """Read two rows as one header: a heading fills a gap below it, or tells like names apart."""
    upper, counts = [*(rows[at - 1] if at else ()), *[""] * len(rows[at])], Counter(rows[at])
    headings: Iterable[str] = accumulate(upper, lambda last, up: up or last)
    cells = zip(rows[at], upper, headings, strict=False)
    return _names([f"{h} {n}".strip() if n and counts[n] > 1 else n or up for n, up, h in cells])


def find_header(rows: Sequence[Row], wanted: Collection[str] = ()) -> tuple[int, bool]:
    """Return the header's row, and whether it names the `wanted` columns.

    It is the fullest row that does so before any data, or else the fullest row of text that
    starts a block, preferably one that numbers follow.
    """
    widths = [sum(map(bool, row)) for row in rows[:DEPTH]]
    best, columns = None, list[int]()
    for i, row in enumerate(rows[: DEPTH if wanted else 0]):
        if widths[i] > 1 and any(is_number(row[j]) for j in columns if j < len(row)):
            break
        if best is None or (widths[i] > widths[best] and not any(map(is_number, row))):
            for names in (_names(row), _two_rows(rows, i)):
                line = squash(" ".join(names))  # rules out most rows at once, however wide
                if all(squash(name) in line and matches(name, names) for name in wanted):
                    best, columns = i, [matches(name, names)[0] for name in wanted]
    if best is not None:
        return best, True

    def merit(i: int) -> tuple[bool, int, bool]:
        below = rows[i + 1 : i + 1 + SAMPLE]
        after = next((row for row in below if not any(row) or any(map(is_number, row))), ())
        return bool(below) and not _is_data(rows[i], below, False), widths[i], any(after)

    starts = [i for i, width in enumerate(widths) if width > (widths[i - 1] if i else 0)]
    return max(starts, key=merit, default=0), False


def _column(rows: Sequence[Row], j: int) -> list[str]:
    return [row[j] for row in rows if j < len(row) and row[j] not in NO_LABEL]


def _is_data(row: Row, below: Sequence[Row], named: bool) -> bool:
    """Whether `row` is like those below. Years may head columns, and any number that is `named`."""
    numbers = [cell for cell in row if is_number(cell)]
    words = [j for j, cell in enumerate(row) if cell not in NO_LABEL and not is_number(cell)]
    line = fold(",".join(row))  # the header comes again where files were joined
    others = [other for other in below if fold(",".join(other)).replace('"', "") != line]
    recurs = [row[j] in _column(others, j) for j in words]
    if len(row) == 1 and row in below and not any(map(is_number, _column(others, 0))):
        recurs = [True]
    if any(recurs) and (not named or (numbers and all(recurs))):
        return True
    years = words and numbers[1:] and all(re.fullmatch(r"(19|20)\d\d", n) for n in numbers)
    return bool(numbers) and not named and not years


def _describes(row: Row, below: Sequence[Row]) -> bool:
    """Whether `row` has words above numbers, and nothing like an ID, a group or a value."""
    cells = {j: cell for j, cell in enumerate(row) if cell not in NO_LABEL}
    above_numbers = set()
    for j, cell in cells.items():
        column = _column(below, j)
        if re.fullmatch(r"[^\w(\[]*\d.*|\w*\d", cell) or fold(cell) in map(fold, column):
            return False
        if sum(map(is_number, column)) > len(column) / 2:
            above_numbers.add(cell)
    # A lone word may be a mistyped number, or a participant's "absent".
    wordy = all(c[0] in "([" or c.count(" ") > 2 * (len(row) == 1) for c in cells.values())
    return bool(above_numbers) and (wordy or not row[0] or len(above_numbers) > 1)
