"""Columns of data, read as numbers, labels or an order on request."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from stopwise.arrays import Array
from stopwise.data import dates
from stopwise.data.cells import (
    NO_LABEL,
    NO_NUMBER,
    OTHER_MARK,
    as_number,
    as_text,
    fold,
    is_number,
    locate,
    matches,
    readings,
)
from stopwise.data.reading import Reading
from stopwise.errors import InputError, suggest

MAX_MAGNITUDE = 1e100
"""The largest size of a value: sums of squares of anything smaller stay finite."""
_MARK_NAMES = {".": "point", ",": "comma"}
_TRUTHS = {"true": 1.0, "false": 0.0}
_CODES = [-9, 99.9, 99.99, 999.9, 999.99, -99.9, -99.99, -999.9, -999.99] + [
    sign * int(digit * length + last)
    for sign in (1, -1)
    for length in range(1, 9)
    for digit, last in ("99", "98", "97", "88", "77", "66")
]
"""Numbers that often stand for a missing value: 99, -98, 888, 99999 and the like."""


@dataclass(frozen=True, eq=False)
class Labels:
    """A column of categories, numbered in order of first appearance; -1 is missing."""

    codes: Array
    names: tuple[str, ...]
    stored: tuple[str, ...] = ()
    """What the file holds for each name, where an SPSS or Stata value label stands for it."""

    def get(self, name: object) -> int | None:
        """Return the code of the category that the user calls `name`, if there is one."""
        for case in (False, True):
            for known in (self.names, self.stored):
                keys = [fold(text, case=case) for text in known]
                if (key := fold(as_text(name), case=case)) in keys:
                    return keys.index(key)
        return None

    def find(self, name: object, argument: str) -> int:
        """Like `get`, but blame `argument` if there is none."""
        if (code := self.get(name)) is None:
            problem = f"`{argument}` names {name!r:.60}, which is not in the data."
            raise InputError(f"{problem} {suggest(str(name), self.names)}", argument)
        return code

    def first_row(self, code: int) -> int:
        """Return the first row of a category."""
        return int(np.argmax(self.codes == code))


@dataclass(frozen=True, eq=False)
class DataTable:
    """The data rows of files or of a data frame, as `read_table` returns them.

    Attributes
    ----------
    names : tuple of str
        The names of all columns, including those that were not read.
    files : tuple of str
        The names of the files, in the order of their rows; empty for a data frame.
    file, file_rows : numpy.ndarray
        Each row's index into `files`, and its number there as a spreadsheet program shows it.
    notes : list of str
        What was set aside or interpreted.
    """

    names: tuple[str, ...]
    columns: Mapping[str, Array] = field(repr=False)
    files: tuple[str, ...] = field(repr=False)
    file: Array = field(repr=False)
    file_rows: Array = field(repr=False)
    reading: Reading = field(repr=False)
    arguments: Mapping[str, str] = field(repr=False)
    """The argument that asked for each column."""
    value_labels: Mapping[str, Mapping[object, str]] = field(repr=False)
    marks: tuple[str, str | None] = field(repr=False)
    """The decimal mark that this kind of file has as a rule, and the one that its cells show."""
    notes: list[str] = field(default_factory=list)
    _distinct: dict[str, tuple[Array, Array]] = field(default_factory=dict, init=False, repr=False)

    apart = ()

    def __len__(self) -> int:
        return len(self.file_rows)

    def has(self, name: str) -> bool:
        """Whether the data have a column called `name`."""
        return bool(matches(name, self.names))

    def name(self, name: str) -> str:
        """Return the column's name as the data spell it."""
        if (found := self.names[locate(name, self.names, None)]) not in self.columns:
            raise InputError(f"Column {found!r} was not read. Add it to `columns`.", "columns")
        return found

    def place(self, index: int) -> str:
        """Say where data row `index` is."""
        counted = f" (data row {index + 1:,})" if len(self.files) == 1 else ""
        return self.places(np.array([index])) + counted

    def places(self, indices: Array) -> str:
        """Say where the data rows `indices` are."""
        return self.rows_of_files(self.file[indices], self.file_rows[indices])

    def rows_of_files(self, file: Array, rows: Array) -> str:
        """Name `rows` of the files with the indices `file`, cut short if there are many."""
        if len(self.files) < 2:
            return row_list(rows) + " of the file" * len(self.files)
        first = np.unique(file)[:3]
        shown = ", ".join(f"{row_list(rows[file == f])} of {self.files[f]}" for f in first)
        rest = np.sum(file > first[-1])
        return f"{shown} and {rest:,} more in other files" if rest else shown

    def fault(self, name: str, index: int, problem: str, argument: str | None = None) -> InputError:
        """Return the error for one cell: its place, its content and the `problem`."""
        column = self.name(name)
        cell = as_text(self.columns[column][index])
        return InputError(
            f"Column {column!r} has {cell[:60]!r} in {self.place(index)}, {problem}",
            argument or self.arguments.get(column),
        )

    def distinct(self, name: str) -> tuple[Array, Array]:
        """Return each row's index into a column's different cells (-1 if empty), and these."""
        import pandas as pd

        if (name := self.name(name)) not in self._distinct:
            try:
                self._distinct[name] = pd.factorize(self.columns[name])
            except TypeError:  # cells that hold lists
                self._distinct[name] = pd.factorize(
                    np.frompyfunc(as_text, 1, 1)(self.columns[name])
                )
        return self._distinct[name]

    def _missing(self, name: str, analysed: bool) -> tuple[set[str], list[float]]:
        """Return the user's codes for a missing value in a column, as text and as numbers."""
        entries = (entry.rpartition("=") for entry in self.reading.missing)
        codes = [
            code.strip()
            for column, _, code in entries
            if (self.names[locate(column, self.names, "missing")] == name if column else analysed)
        ]
        texts = set(map(fold, codes))
        titles = self.value_labels.get(name, {})
        codes += [as_text(code) for code, title in titles.items() if fold(title) in texts]
        return texts, [as_number(code) for code in codes if is_number(code)]

    def numbers(self, name: str, rows: Array | None = None, *, analysed: bool = True) -> Array:
        """Return a column as floats, with NaN for a missing value and outside the mask `rows`.

        Missing codes that name no column apply only if it is `analysed`.
        """
        column = self.columns[name := self.name(name)]
        texts, codes = self._missing(name, analysed)
        values = column.copy() if column.dtype == float else self._parse(name, rows, texts)
        if rows is not None:
            values[~rows[: len(values)]] = np.nan
        values[np.isin(values, codes)] = np.nan
        if (huge := np.abs(values) > MAX_MAGNITUDE).any():
            problem = f"and the limit is ±{MAX_MAGNITUDE:g}. Correct it, or leave the cell empty."
            raise self.fault(name, int(huge.argmax()), problem)
        return values

    def _parse(self, name: str, rows: Array | None, missing: set[str]) -> Array:
        which, cells = self.distinct(name)
        if rows is not None:
            which = np.where(rows[: len(which)], which, -1)
        values = np.full(len(cells) + 1, np.nan)
        found: dict[int, dict[str, float]] = {}
        for k in np.flatnonzero(np.bincount(which + 1)[1:]).tolist():
            if isinstance(cell := cells[k], float):
                values[k] = cell
            elif not isinstance(cell, str) and is_number(as_text(cell)):
                values[k] = float(cell)
            elif (key := fold(text := as_text(cell))) in missing or {key, text} & NO_NUMBER:
                continue
            elif key in _TRUTHS:
                values[k] = _TRUTHS[key]
            elif not found.setdefault(k, readings(text)):
                problem = "which is not a number. Correct it, or list it in `missing` or its row in `skip_rows`."
                raise self.fault(name, int(np.argmax(which == k)), problem)
        mark = self._decimal_mark(name, which, found)
        values[list(found)] = [numbers[mark] for numbers in found.values()]
        if (k := next((k for k in found if OTHER_MARK[mark] in cells[k]), -1)) >= 0:
            self._note(
                f"In column {name!r}, a {_MARK_NAMES[OTHER_MARK[mark]]} separates thousands: "
                f"{cells[k]!r} was read as {values[k]:.15g}."
            )
        return values[which]

    def _decimal_mark(self, name: str, which: Array, found: dict[int, dict[str, float]]) -> str:
        """Return the one decimal mark that all evidence allows.

        More rows only add evidence, so they can lead to a refusal but not to another reading.
        """
        usual, shown = self.marks
        proofs = [
            (k, mark) for k, numbers in found.items() if len(numbers) == 1 for mark in numbers
        ]
        proven = self.reading.decimal or (proofs[0][1] if proofs else None)
        for k in (k for k, mark in proofs if mark != proven):
            source = "`decimal`" if self.reading.decimal else "the rows above"
            problem = (
                f"whose decimal mark is not that of {source}. Use points or commas throughout."
            )
            raise self.fault(name, int(np.argmax(which == k)), problem)
        doubtful = {
            k: max(n, key=lambda m: -abs(n[m]))
            for k, n in found.items()
            if len(set(n.values())) > 1
        }
        if self.reading.decimal or not doubtful:
            return proven or usual
        by_custom = usual if usual in doubtful.values() else None
        marks = {proven, by_custom, None if proven == usual == by_custom else shown} - {None}
        if len(marks) == 1:
            return marks.pop() or usual
        k, mark = next(iter(doubtful.items()))
        raise self.fault(
            name,
            int(np.argmax(which == k)),
            f"which is ambiguous: the {_MARK_NAMES[mark]} may mark decimals or thousands. Set "
            f"`decimal` to '{mark}' for decimals, or to '{OTHER_MARK[mark]}' for thousands.",
            "decimal",
        )

    def measurements(self, name: str, rows: Array | None = None) -> Array:
        """Like `numbers`, but refuse a value such as -99 or 888 that lies far from all others."""
        values = self.numbers(name, rows)
        real = [as_number(text) for text in self.reading.keep_values]
        coded = np.isin(values, np.setdiff1d(_CODES, real))
        if not coded.any() or (rest := values[~coded & ~np.isnan(values)]).size < 2:
            return values
        low, high = rest.min(), rest.max()
        reach = (high - low or abs(high)) * max(
            1, 20 / rest.size
        )  # few values show less of their range
        far = coded & (
            (values < low - reach)
            | (values > high + reach)
            | ((values < -9) & (low >= 0) & (rest.size > 4))
        )
        if not far.any():
            return values
        codes = ",".join(map(as_text, np.unique(values[far])))
        raise self.fault(
            name,
            int(far.argmax()),
            f"far from its other values ({low:g} to {high:g}). Set `missing` to {codes} if that "
            f"stands for no value, or `keep_values` to {codes} if it is real.",
            "missing",
        )

    def labels(self, name: str, expected: Sequence[str] = (), *, analysed: bool = True) -> Labels:
        """Return a column as categories, whose spacing and letter case do not matter.

        The `expected` names are never taken for missing ("NA"), nor for each other ("AA", "Aa").
        """
        which, cells = self.distinct(name := self.name(name))
        titles = self.value_labels.get(name, {})
        missing, codes = self._missing(name, analysed)
        absent = NO_LABEL.difference(expected)
        case = len(set(map(fold, expected))) == len(set(expected))
        texts = list(map(as_text, cells))
        shown = [titles.get(c) or t for c, t in zip(cells, texts, strict=True)] if titles else texts
        spellings: dict[str, list[int]] = {}
        for k, text in enumerate(texts):
            listed = missing and (fold(shown[k]) in missing or as_number(text) in codes)
            if (key := fold(shown[k], case=case)) and text not in absent and not listed:
                spellings.setdefault(key, []).append(k)
        counts = np.bincount(which + 1)[1:].tolist()
        numbered, usual, merged = [-1] * (len(cells) + 1), [], []
        for code, alike in enumerate(spellings.values()):
            usual.append(commonest := max(alike, key=counts.__getitem__))
            for k in alike:
                numbered[k] = code
                if texts[k] != texts[commonest]:
                    merged.append(f"{texts[k]!r} as {shown[commonest]!r}")
        if merged:
            self._note(f"In column {name!r}, read {', '.join(merged[:5])}.")
        names = tuple(" ".join(shown[k].split()) for k in usual)
        stored = tuple(texts[k] for k in usual) if titles else ()
        return Labels(np.array(numbered, dtype=np.int32)[which], names, stored)

    def ids(self, name: str) -> Labels:
        """Like `labels`, for IDs: only missing codes that name this column apply."""
        return self.labels(name, analysed=False)

    def ranks(self, name: str) -> Array:
        """Return numbers that sort a column of numbers, dates, times or IDs such as P7."""
        name, form = self.name(name), self.reading.date_format
        if self.columns[name].dtype == float and not form:
            return self._numeric_ranks(name)
        which, cells = self.distinct(name)
        absent = self._missing(name, analysed=False)[0] | NO_NUMBER
        # As a number, 20.10 has lost its last zero.
        dotted = [f"{c:.2f}" if isinstance(c, float) and c % 1 and form else c for c in cells]
        given = {k: t for k, t in enumerate(map(as_text, dotted)) if not {t, fold(t)} & absent}
        texts = list(given.values())
        if not texts or (is_number(texts[0]) and not form):
            return self._numeric_ranks(name)
        typed = not any(isinstance(cells[k], str | float) for k in given)
        if not form and (first := re.fullmatch(r"(\D*)[0-9]{1,15}(\D*)", texts[0])):
            pattern = re.compile(f"{re.escape(first[1])}([0-9]{{1,15}}){re.escape(first[2])}", re.I)
            found = [
                np.array([float(m[1]) if m else np.nan for m in map(pattern.fullmatch, texts)])
            ]
        else:
            found = dates.date_readings(texts, None if typed else form)
        rows = np.unique(which, return_index=True)[1][-len(cells) :][list(given)]
        if not (whole := [keys for keys in found if not np.isnan(keys).any()]):
            problem = (
                f"which is not written as `date_format` says ({form})."
                if form
                else "which gives no order with the other cells: they must be all numbers, all IDs "
                "such as P7, or all dates. For unusual dates, give `date_format`, as in %d.%m.%Y."
            )
            raise self.fault(name, rows[max(np.isnan(keys).argmax() for keys in found)], problem)
        orders = np.argsort(whole, kind="stable")
        if (differs := (orders != orders[0]).any(axis=0)).any():
            problem = (
                "which is ambiguous: the order depends on whether the day or the month comes "
                "first. Give `date_format`, such as %d/%m/%Y or %m/%d/%Y %H:%M."
            )
            raise self.fault(name, rows[orders[0, differs.argmax()]], problem, "date_format")
        ranks = np.full(len(cells) + 1, np.nan)
        ranks[list(given)] = whole[0]
        return ranks[which]

    def _numeric_ranks(self, name: str) -> Array:
        values = self.numbers(name, analysed=False)
        given = np.flatnonzero(~np.isnan(values))
        days = None if self.reading.decimal else dates.as_day_and_month(values[given])
        if (
            days is not None
            and (np.argsort(days, kind="stable") != np.argsort(values[given], kind="stable")).any()
        ):
            problem = (
                "which may be a number, or a day and a month. Set `date_format` to %d.%m for "
                "dates, or `decimal` to '.' for numbers."
            )
            raise self.fault(name, given[0], problem, "date_format")
        return values

    def _note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)


def row_list(rows: Array) -> str:
    """Write rising row numbers as "rows 1–3, 7", cut short if there are many."""
    runs = np.split(rows, np.flatnonzero(np.diff(rows) != 1)[:10] + 1)
    spans = [f"{run[0]}–{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs[:10]]
    rest = f" and {len(runs[10]):,} more" if len(runs) > 10 else ""
    return f"row{'s' * (len(rows) > 1)} {', '.join(spans)}{rest}"
