"""Turn rows of text, from a delimited file or a worksheet, into a table."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from operator import itemgetter

import numpy as np

from stopwise.arrays import Array
from stopwise.data import headers
from stopwise.data.cells import Row, Texts, filled, fold, is_number, proven_mark
from stopwise.data.names import Request
from stopwise.data.summaries import Pattern, may_hold_subtotals
from stopwise.data.table import DataTable, row_list
from stopwise.errors import InputError

MAX_BYTES = 1_000_000_000
MAX_ROWS = 10_000_000
MAX_COLUMNS = 20_000
_CHUNK = 500
_SAMPLE = 60
"""How many rows, at either end, show what the data look like."""
_EMPTY, _DESCRIPTION = "empty", "describing the columns"
_SUMMARY, _HEADER = "summary or footnote", "the header again"
_TOO_LONG, _APART = "too long", "apart"


@dataclass(frozen=True)
class _Body:
    """The rows below the header, down to the last that is not empty."""

    columns: dict[int, Texts]
    widths: Array
    """How many cells each row has."""
    marked: Mapping[str, list[int]]
    """The rows that each reason sets aside, and those that are `_TOO_LONG` or stand `_APART`."""

    def mask(self, kind: str) -> Array:
        return np.isin(np.arange(len(self.widths)), self.marked[kind])


def from_rows(source: Iterable[Row], wanted: Request, points: bool) -> DataTable:
    """Find the table among rows of text, and keep the `wanted` columns.

    With `points`, 1.234 is a decimal unless its own column says otherwise.
    """
    rows = iter(source)
    top = list(islice(rows, headers.HEADER_DEPTH + _SAMPLE))
    if max(map(len, top), default=0) > MAX_COLUMNS:
        raise InputError(
            f"The file has more than {MAX_COLUMNS:,} columns, which is the limit. "
            "Save only those that you need.",
            "data",
        )
    at = headers.find_header(top, wanted.required)
    if at is None and (at := headers.guess_header(top)) is None:
        raise InputError("The file is empty.", "data")
    names = tuple(headers.column_names(top, at, wanted.required))
    if all(map(is_number, filled(top[at]))) and not any(map(is_number, wanted.required)):
        raise InputError(f"Row {at + 1} holds only numbers. Add a row of column names.", "data")
    named = [j for j, cell in enumerate(top[at]) if cell.strip()]
    used = wanted.positions(names)
    head = top[at + 1 : at + 1 + _SAMPLE]
    descriptions = headers.count_descriptions(head)
    pattern = Pattern(head[descriptions:], used if wanted.required else ())
    body = _gather(chain(top[at + 1 :], rows), used, top[at], pattern)
    body.marked[_DESCRIPTION].extend(range(descriptions))

    file_rows = np.arange(len(body.widths)) + at + 2
    above = [i + 1 for i, row in enumerate(top[:at]) if filled(row)]
    aside = [f"{row_list(np.array(above))} (above the header)"] if above else []
    keep = np.ones(len(file_rows), dtype=bool)
    for reason in (_EMPTY, _DESCRIPTION, _HEADER, _SUMMARY):
        if (mask := body.mask(reason) & keep).any():
            aside.append(f"{row_list(file_rows[mask])} ({reason})")
            keep &= ~mask
    notes = [f"Set aside {'; '.join(aside)}."] if aside else []

    apart = body.mask(_APART) | np.append(False, ~keep[:-1])
    widths, file_rows = body.widths[keep], file_rows[keep]
    _check_widths(widths, body.mask(_TOO_LONG)[keep], file_rows, len(names))
    if (short := widths <= named[-1]).any():
        notes.append(
            f"The header has more cells than {row_list(file_rows[short])} of the file; "
            "the last cells there were taken as empty."
        )
    sample = chain.from_iterable(row for row, kept in zip(head, keep, strict=False) if kept)
    return DataTable(
        names if wanted.required else names[: named[-1] + 1],
        {names[j]: body.columns[j].where(keep) for j in used if wanted.required or j <= named[-1]},
        file_rows,
        notes,
        likely_decimal=proven_mark(set(islice(sample, 100 * _SAMPLE))),
        points=points,
        apart=np.flatnonzero(apart[keep]),
    )


def _gather(rows: Iterator[Row], used: Sequence[int], header: Row, pattern: Pattern) -> _Body:
    """Collect the `used` columns, a chunk of rows at a time so that the others take no memory."""
    parts: dict[int, list[str]] = {j: [] for j in used}
    marked: dict[str, list[int]] = defaultdict(list)
    widths: list[int] = []
    recent: list[Row] = []
    tail: list[Row] = []
    width, end = len(header), 0
    chunks = iter(lambda: list(islice(rows, _CHUNK)), [])
    for chunk, coming in pairwise(chain(chunks, [[]])):
        start = len(widths)
        check_rows(start + len(chunk))
        widths += (lengths := list(map(len, chunk)))
        ragged = lengths.count(width) < len(chunk)
        even = [[*row, *[""] * (width - len(row))] for row in chunk] if ragged else chunk
        for j, part in parts.items():
            cells = list(map(str.strip, map(itemgetter(j), even)))
            part.append(Texts.of(cells).lines)
        labels = "".join(
            parts[j][-1] if j in parts else "\n".join(map(itemgetter(j), even))
            for j in pattern.label_columns
            if j < width
        )
        if may_hold_subtotals(labels):
            found = pattern.summaries(recent + chunk + coming[:_SAMPLE])
            places = range(len(recent) - _SAMPLE // 2, len(recent) + len(chunk) + _SAMPLE // 2)
            marked[_SUMMARY] += [start - len(recent) + i for i in found if i in places]
        last = len(chunk)
        if ragged or header in chunk or "\ufeff" in labels or not all(cells):
            kinds = [_kind(row, header) for row in chunk]
            for i, kind in enumerate(kinds, start):
                if kind:
                    marked[kind].append(i)
            while last and kinds[last - 1] == _EMPTY:
                last -= 1
        if last:
            tail, end = recent + chunk[:last], start + last
        recent = chunk[-_SAMPLE:]
    first = end - len(tail)
    marked[_SUMMARY] += [first + i for i in pattern.summaries(tail, at_end=True)]
    last_rows = range(max(first, end - _SAMPLE), end)
    marked[_APART] = [i for i in last_rows if pattern.stands_apart(tail[i - first])]
    columns = {j: Texts("\n".join(part), len(widths)) for j, part in parts.items()}
    return _Body(columns, np.array(widths[:end], dtype=np.int32), marked)


def _kind(row: Row, header: Row) -> str | None:
    if not "".join(row).strip():
        return _EMPTY
    if len(row) > len(header) and "".join(row[len(header) :]).strip():
        return _TOO_LONG
    # A lone column of labels may rightly hold its own name.
    again = len(row) > 1 and row[1:] == header[1:] and fold(row[0]).strip('"') == fold(header[0])
    return _HEADER if again else None


def _check_widths(widths: Array, overflows: Array, file_rows: Array, width: int) -> None:
    """Refuse rows longer than the header, unless each just ends in the same empty cells."""
    long = widths > width
    if overflows.any() or (long.any() and np.ptp(widths)):
        i = overflows.argmax() if overflows.any() else long.argmax()
        raise InputError(
            f"Row {file_rows[i]:,} of the file has {widths[i]} cells and the header has {width}, "
            "so its columns cannot be told apart. Name every column (R needs row.names = FALSE), "
            'and put quotes around any cell that holds the separator, as in "5,58".',
            "data",
        )


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"The file holds more than {MAX_BYTES / 1e6:,.0f} MB, which is the limit. "
            "Save only the columns that you need.",
            "data",
        )


def check_rows(count: int) -> None:
    if count > MAX_ROWS:
        raise InputError(
            f"The data have more than {MAX_ROWS:,} rows, which is the limit. "
            "Keep only the rows of one study.",
            "data",
        )
