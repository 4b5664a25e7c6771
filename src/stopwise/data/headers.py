"""Find a table's header among titles, and the rows below it that describe the columns."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate

from stopwise.data.cells import NO_LABEL, Row, filled, fold, is_number, squash
from stopwise.data.names import matches

HEADER_DEPTH = 200
"""How far down the header may be."""


def column_names(rows: Sequence[Row], at: int, wanted: Collection[str]) -> Row:
    """Return the names in row `at`, completed by the row above if they lack a `wanted` one."""
    names = _own_names(rows, at)
    if at and not all(len(matches(name, names)) == 1 for name in wanted):
        stacked = _stacked_names(rows, at)
        return stacked if len(set(stacked)) == len(stacked) else names
    return names


def _own_names(rows: Sequence[Row], at: int) -> Row:
    """A column without a name is "column 3", by its position."""
    return [cell.strip() or f"column {i}" for i, cell in enumerate(rows[at], 1)]


def _stacked_names(rows: Sequence[Row], at: int) -> Row:
    """Read two rows as one header: a heading fills a gap below it, or tells like names apart."""
    upper = [cell.strip() for cell in rows[at - 1]] if at else []
    lower = [cell.strip() for cell in rows[at]]
    upper += [""] * (len(lower) - len(upper))
    headings: Iterable[str] = accumulate(upper, lambda last, cell: cell or last)
    counts = Counter(lower)
    names = [
        f"{heading} {name}" if name and counts[name] > 1 else name or above
        for name, above, heading in zip(lower, upper, headings, strict=False)
    ]
    return _own_names([names], 0)


def find_header(rows: Sequence[Row], wanted: Collection[str]) -> int | None:
    """Return the fullest row that names all `wanted` columns: a title may repeat one of them."""
    if not wanted:
        return guess_header(rows)
    best, most = None, 0
    for names in (_own_names, _stacked_names):
        for i, row in enumerate(rows[:HEADER_DEPTH]):
            cells = filled(row)
            if len(cells) > most and _has_names(names(rows, i), wanted):
                below_data = i and len(filled(rows[i - 1])) >= len(cells)
                if not (any(map(is_number, cells)) and (below_data or best is not None)):
                    best, most = i, len(cells)
        if best is not None:
            break
    return best


def _has_names(names: Row, wanted: Collection[str]) -> bool:
    line = squash(" ".join(names))  # rules out most rows at once, however wide they are
    return all(squash(name) in line and matches(name, names) for name in wanted)


def guess_header(rows: Sequence[Row]) -> int | None:
    """Return the fullest row of text that starts a block, preferring one that numbers follow."""
    cells = [filled(row) for row in rows[:HEADER_DEPTH]]
    numeric = [any(map(is_number, row)) for row in cells]
    starts = [i for i, row in enumerate(cells) if len(row) > (len(cells[i - 1]) if i else 0)]

    def merit(i: int) -> tuple[bool, int, bool]:
        below = next((j for j in range(i + 1, len(cells)) if numeric[j] or not cells[j]), i)
        return not numeric[i] and i < len(cells) - 1, len(cells[i]), numeric[below]

    return max(starts, key=merit, default=None)


def count_descriptions(rows: Sequence[Row]) -> int:
    """Return how many of the `rows` below a header describe the columns: questions or units."""
    for i, row in enumerate(rows[:3]):
        if any(cell.startswith('{"ImportId":') for cell in row):  # Qualtrics
            return i + 1
    count = 0
    while count < min(2, len(rows)) and _describes(rows[count], rows[count + 1 :]):
        count += 1
    return count


def _describes(row: Row, below: Sequence[Row]) -> bool:
    """Whether `row` is text of its own above columns of numbers."""
    above_numbers = []
    for j, cell in enumerate(map(str.strip, row)):
        if cell in NO_LABEL:
            continue
        column = _column(below, j)
        if is_number(cell) or fold(cell) in column:
            return False
        if _mostly_numbers(column):
            above_numbers.append(cell)
    if len(above_numbers) != 1:
        return bool(above_numbers)
    # One cell may be a mistyped number, which must not pass for a unit.
    cell = above_numbers[0]
    if len(cells := filled(row)) > 1:
        return cell[0] in "([" or sum(" " in text for text in cells) > 1
    return cell[0] in "([" or cell.count(" ") > 2 or (len(row) > 1 and not re.search(r"\d", cell))


def _column(rows: Sequence[Row], j: int) -> list[str]:
    return [fold(row[j]) for row in rows if j < len(row) and row[j].strip() not in NO_LABEL]


def _mostly_numbers(column: Sequence[str]) -> bool:
    return sum(map(is_number, column)) > len(column) / 2
