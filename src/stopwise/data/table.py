"""Columns of data, read as numbers, labels or an order on request."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from stopwise.arrays import Array
from stopwise.data import cells
from stopwise.data.cells import NO_LABEL, NO_NUMBER, OTHER_MARK, Numerals, Texts, fold
from stopwise.data.names import locate
from stopwise.errors import InputError, suggest

MAX_MAGNITUDE = 1e100
"""The largest size of a value: sums of squares of anything smaller stay finite."""
_MARK_NAMES = {".": "point", ",": "comma"}


@dataclass(frozen=True, eq=False)
class Labels:
    """A column of categories, numbered in order of first appearance; -1 is missing."""

    codes: Array
    names: tuple[str, ...]
    stored: tuple[str, ...] = ()
    """What the file holds for each name, where an SPSS or Stata value label stands for it."""

    def find(self, name: object, argument: str) -> int:
        """Return the code of the category that the user calls `name`."""
        if (code := self.get(name)) is None:
            raise InputError(
                f"`{argument}` names {name!r:.60}, which is not in the data. "
                + suggest(str(name), self.names),
                argument,
            )
        return code

    def first_row(self, code: int) -> int:
        return int(np.argmax(self.codes == code))

    def get(self, name: object) -> int | None:
        for case in (False, True):
            for known in (self.names, self.stored):
                keys = [fold(text, case=case) for text in known]
                if (key := fold(cells.as_text(name), case=case)) in keys:
                    return keys.index(key)
        return None


@dataclass(frozen=True, eq=False)
class DataTable:
    """The data rows of a file or a frame. `notes` says what was set aside or interpreted."""

    names: tuple[str, ...]
    """The names of all columns, including those that were not asked for."""
    columns: Mapping[str, Array | Texts] = field(repr=False)
    """Each column that was asked for: floats, or stripped text."""
    file_rows: Array | None = field(default=None, repr=False)
    """Where a spreadsheet program shows each data row, counted from 1."""
    notes: list[str] = field(default_factory=list)
    value_labels: Mapping[str, Mapping[object, str]] = field(default_factory=dict, repr=False)
    arguments: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The argument that asked for each column."""
    missing: Collection[str] = ()
    decimal: str | None = None
    """The decimal mark, if the user gave it."""
    likely_decimal: str | None = None
    """The decimal mark of the other columns."""
    points: bool = True
    """Whether this kind of file has decimal points as a rule."""
    apart: Array = field(default_factory=lambda: np.arange(0), repr=False)
    """The data rows that follow a gap, or look unlike the rest: a summary would be no surprise."""

    _labels: dict[tuple[str, ...], Labels] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return max(map(len, self.columns.values()), default=0)

    def name(self, name: str) -> str:
        """Return the column's name as the data spell it."""
        argument = self.arguments.get(name)
        if (found := self.names[locate(name, self.names, argument)]) not in self.columns:
            raise InputError(f"Column {found!r} was not read. Add it to `columns`.", argument)
        return found

    def place(self, index: int) -> str:
        """Say where data row `index` is."""
        if self.file_rows is None:
            return f"row {index + 1:,}"
        return f"row {self.file_rows[index]:,} of the file (data row {index + 1:,})"

    def places(self, indices: Array) -> str:
        """Say where the data rows `indices` are."""
        if self.file_rows is None:
            return row_list(np.asarray(indices) + 1)
        return f"{row_list(self.file_rows[indices])} of the file"

    def fault(self, name: str, index: int, problem: str, argument: str | None = None) -> InputError:
        """Return the error for one cell: its place, its content and the `problem`."""
        column = self.name(name)
        cell = cells.as_text(self.columns[column].tolist()[index])
        return InputError(
            f"Column {column!r} has {cell[:60]!r} in {self.place(index)}, {problem}",
            argument or self.arguments.get(name),
        )

    def numbers(self, name: str) -> Array:
        """Return a column as floats, with NaN where a value is missing."""
        column = self.columns[self.name(name)]
        values = self._parse(name, column) if isinstance(column, Texts) else column.copy()
        codes = list(self.missing)
        titles = self.value_labels.get(self.name(name), {})
        codes += [cells.as_text(code) for code, title in titles.items() if self._is_listed(title)]
        if codes := list(filter(cells.is_number, codes)):
            values[np.isin(values, Numerals(Texts.of(codes)).values(self.decimal or "."))] = np.nan
        if (huge := np.abs(values) > MAX_MAGNITUDE).any():
            problem = f"and the limit is ±{MAX_MAGNITUDE:g}. Correct it, or leave the cell empty."
            raise self.fault(name, int(huge.argmax()), problem)
        return values

    def _is_listed(self, text: str) -> bool:
        return bool(self.missing) and fold(text) in map(fold, self.missing)

    def _parse(self, name: str, column: Texts) -> Array:
        numerals, given = Numerals(column), np.ones(len(column), dtype=bool)
        if self.missing or numerals.first_misfit(".") is not None:
            given = column.not_in(NO_NUMBER.union(self.missing))
            numerals = Numerals(column.where(given))
        values = np.full(len(column), np.nan)
        if (present := np.flatnonzero(given)).size:
            mark = self._decimal_mark(name, numerals, present)
            values[present] = numerals.values(mark)
            if (first := numerals.first_with(OTHER_MARK[mark])) is not None:
                index = present[first]
                self._note(
                    f"In column {self.name(name)!r}, a {_MARK_NAMES[OTHER_MARK[mark]]} separates "
                    f"thousands: {column.tolist()[index]!r} was read as {values[index]:.15g}."
                )
        return values

    def _decimal_mark(self, name: str, numerals: Numerals, rows: Array) -> str:
        """Return the one decimal mark with which a column makes sense."""
        if numerals.first_with(".,") is None and numerals.first_misfit(".") is None:
            return "."
        misfits = {mark: numerals.first_misfit(mark) for mark in self.decimal or OTHER_MARK}
        fitting = [mark for mark, misfit in misfits.items() if misfit is None]
        if not fitting:
            if (text := numerals.first_misfit(None)) is not None:
                problem = "which is not a number. Correct it, or list it in `missing`."
                raise self.fault(name, rows[text], problem)
            raise self.fault(
                name,
                rows[max(misfit or 0 for misfit in misfits.values())],
                "whose decimal mark is not that of "
                + ("`decimal`" if self.decimal else "the rows above")
                + ". Use points or commas throughout.",
            )
        usual = "." if self.points else ","
        if len(fitting) == 1:
            # Against the file's custom, one 5,58 must not turn every 1.234 into thousands.
            separator, first = usual, numerals.first_with(usual)
            if self.decimal or fitting[0] == usual or first is None:
                return fitting[0]
            if numerals.prove_thousands(usual) or numerals.continue_into_thousands(usual):
                return fitting[0]
        else:
            first = numerals.first_with(".,") or 0
            separator = "." if numerals.first_with(".") == first else ","
            if mark := self._mark_from_elsewhere(numerals, separator):
                return mark
        raise self.fault(
            name,
            rows[first],
            f"which is ambiguous: the {_MARK_NAMES[separator]} may mark decimals or thousands. "
            f"Set `decimal` to '{separator}' for decimals, or to '{OTHER_MARK[separator]}' for "
            "thousands.",
            "decimal",
        )

    def _mark_from_elsewhere(self, numerals: Numerals, separator: str) -> str | None:
        """Decide a column of numbers like 1,234, if all other evidence agrees."""
        votes = {self.likely_decimal} - {None}
        if self.points and separator == ".":
            votes.add(".")
        if numerals.continue_into_thousands(separator):
            votes.add(OTHER_MARK[separator])
        one_separator = numerals.first_with(OTHER_MARK[separator]) is None
        return votes.pop() if len(votes) == 1 and one_separator else None

    def labels(self, name: str, expected: Sequence[str] = ()) -> Labels:
        """Return a column as categories, whose spacing and letter case do not matter.

        The `expected` names are never taken for missing ("NA"), nor for each other ("AA", "Aa").
        """
        if (key := (name, *expected)) not in self._labels:
            self._labels[key] = self._categorise(name, expected)
        return self._labels[key]

    def _categorise(self, name: str, expected: Sequence[str]) -> Labels:
        column = self.columns[self.name(name)]
        if not isinstance(column, Texts):
            column = np.where(np.isnan(column), None, column)  # type: ignore[call-overload]
        distinct: dict[object, int] = defaultdict(count().__next__)
        which = np.fromiter(map(distinct.__getitem__, column.tolist()), np.int32, len(column))
        titles = self.value_labels.get(self.name(name), {})
        absent = NO_LABEL.difference(expected)
        case = len({fold(text) for text in expected}) == len(set(expected))
        counts = dict(zip(distinct, np.bincount(which).tolist(), strict=True))
        spellings: dict[str, list[object]] = {}
        for value in counts:
            text = cells.as_text(value)
            key = fold(titles.get(value) or text, case=case)
            listed = self._is_listed(text) or self._is_listed(key)
            if key and text not in absent and not listed:
                spellings.setdefault(key, []).append(value)
        codes = dict.fromkeys(counts, -1)
        names, stored, merged = [], [], []
        for code, alike in enumerate(spellings.values()):
            codes |= dict.fromkeys(alike, code)
            usual = max(alike, key=counts.__getitem__)
            stored.append(cells.as_text(usual))
            names.append(" ".join((titles.get(usual) or stored[-1]).split()))
            merged += [f"{cells.as_text(v)!r} as {names[-1]!r}" for v in alike if v != usual]
        if merged:
            self._note(f"In column {self.name(name)!r}, read {', '.join(merged[:5])}.")
        numbered = np.array(list(codes.values()), dtype=np.int32)[which]
        return Labels(numbered, tuple(names), tuple(stored) if titles else ())

    def ranks(self, name: str) -> Array:
        """Return numbers that sort a column of numbers, dates, times or IDs such as P7."""
        column = self.columns[self.name(name)]
        if not isinstance(column, Texts):
            return self.numbers(name)
        given = column.not_in(NO_NUMBER.union(self.missing))
        present, texts = np.flatnonzero(given), column.where(given).tolist()
        if not texts or cells.is_number(texts[0]):
            return self.numbers(name)
        readings = cells.sort_keys(texts)
        if not readings:
            raise InputError(
                f"Column {self.name(name)!r} gives no order. It must hold only numbers, only "
                "dates and times of one form (2024-03-01 14:30), or only IDs such as P7.",
                self.arguments.get(name),
            )
        orders = np.argsort(readings, kind="stable")
        if (differs := (orders != orders[0]).any(axis=0)).any():
            raise self.fault(
                name,
                present[orders[0, differs.argmax()]],
                "which is ambiguous: the order depends on whether the day or the month comes "
                "first. Write dates like 2024-03-01.",
            )
        ranks = np.full(len(column), np.nan)
        ranks[present] = readings[0]
        return ranks

    def _note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)


def row_list(rows: Array) -> str:
    """Write rising row numbers as "rows 1–3, 7", cut short if there are many."""
    runs = np.flatnonzero(np.diff(rows, prepend=-1) != 1)
    lasts = np.append(runs[1:], len(rows)) - 1
    spans = [
        f"{rows[a]}" if a == b else f"{rows[a]}–{rows[b]}"
        for a, b in zip(runs[:10], lasts[:10], strict=True)
    ]
    rest = f" and {len(rows) - runs[10]:,} more" if len(runs) > 10 else ""
    return f"row{'s' * (len(rows) > 1)} {', '.join(spans)}{rest}"
