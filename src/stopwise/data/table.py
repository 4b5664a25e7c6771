"""Columns of data, read as numbers, labels or an order on request."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from stopwise import messages
from stopwise.arrays import Array
from stopwise.data import cells, order
from stopwise.data.cells import NO_LABEL, NO_NUMBER, as_number, as_text, fold, quoted, row_list
from stopwise.data.reading import ColumnsToRead
from stopwise.errors import InputError, suggest

MAX_MAGNITUDE = 1e100  # sums of squares of anything smaller stay finite
_CODES = [float(a * n + b) for n in range(1, 9) for a, b in ("99", "98", "97", "88", "77")]
_CODES += [99.9, 99.99, 999.9, 999.99]
_CODES += [-9, *(-code for code in _CODES)]
"""Numbers that often stand for a missing value: 99, -98, 888, 99999 and the like."""


@dataclass(frozen=True, eq=False)
class Labels:
    """A column of categories, numbered in order of first appearance; -1 is missing."""

    codes: Array
    names: tuple[str, ...]
    stored: tuple[str, ...] = ()
    """What the file holds for each name, where an SPSS or Stata value label stands for it."""

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.codes + 1)[1:]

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

    def find_all(self, arguments: Mapping[str, str]) -> list[int]:
        """Return the codes of different names, each given with the argument that holds it."""
        codes = [self.find(name, argument) for name, argument in arguments.items()]
        if len(set(codes)) < len(codes):
            problem = f"{quoted([*arguments])} name one level or group twice."
            raise InputError(problem, next(iter(arguments.values())))
        return codes

    def first_row(self, code: int) -> int:
        return int(np.argmax(self.codes == code))

    def only(self, chosen: Sequence[int]) -> "Labels":
        """Return these categories, numbered in this order. Rows of any other are missing."""
        recode = np.full(len(self.names) + 1, -1, dtype=np.int32)
        recode[chosen] = np.arange(len(chosen))
        names, stored = (tuple(x[k] for k in chosen if x) for x in (self.names, self.stored))
        return Labels(recode[self.codes], names, stored)

    def among(self, rows: Array) -> "Labels":
        """Return the categories of the mask `rows` alone."""
        codes = np.where(rows[: len(self.codes)], self.codes, -1)
        return replace(self, codes=codes).only(pd.unique(codes[codes >= 0]))

    def scored(self, score: Callable[[str], float]) -> Array:
        """Return the score of each row's name, or NaN."""
        return np.array([*map(score, self.names), np.nan])[self.codes]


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

    value_labels: Mapping[str, Mapping[object, str]] = {}
    marks: tuple[str, Set[str]] = (".", frozenset())
    """The decimal mark that this kind of file has as a rule, and those that its cells show."""
    sheet: str | None = None

    def __init__(
        self,
        names: Sequence[str],
        columns: dict[str, Array],
        by: ColumnsToRead,
        rows: dict[str, Array],
    ) -> None:
        self.names, self.columns, self.files = tuple(names), columns, tuple(filter(None, rows))
        self.reading, self.arguments = by.reading, by.arguments(names)
        self.file = np.repeat(np.arange(len(rows), dtype=np.int32), list(map(len, rows.values())))
        self.file_rows = np.concatenate(list(rows.values()), dtype=np.int32)
        self.notes, self.set_aside = list[str](), list[str]()
        self._distinct: dict[str, tuple[Array, Array]] = {}
        messages.keep(self.names)

    def __len__(self) -> int:
        return len(self.file_rows)

    def drop(self, rows: Array, reason: str) -> None:
        """Set aside the data rows with these indices."""
        if len(rows):
            where = self.places(rows) if self.files[1:] else row_list(self.file_rows[rows])
            self.set_aside.append(f"{where} ({reason})")
            self.columns = {k: np.delete(x, rows[rows < len(x)]) for k, x in self.columns.items()}
            self.file, self.file_rows = np.delete(self.file, rows), np.delete(self.file_rows, rows)
            self._distinct.clear()

    def has(self, name: str) -> bool:
        """Whether the data have a column called `name`."""
        return bool(cells.matches(name, self.names))

    def name(self, name: str) -> str:
        """Return the column's name as the data spell it."""
        if (found := self.names[cells.locate(name, self.names, None)]) not in self.columns:
            raise InputError(f"Column {found!r} was not read. Add it to `columns`.", "columns")
        return found

    def place(self, index: int) -> str:
        """Say where data row `index` is."""
        place = self.places(np.array([index]))
        return f"{place} (data row {index + 1:,})" if len(self.files) == 1 else place

    def places(self, indices: Array) -> str:
        """Say where the data rows `indices` are, cut short if there are many."""
        file, rows = self.file[indices], self.file_rows[indices]
        if len(self.files) < 2:
            return row_list(rows) + " of the file" * len(self.files)
        first = np.unique(file)[:3]
        shown = ", ".join(f"{row_list(rows[file == f])} of {self.files[f]}" for f in first)
        rest = np.sum(file > first[-1])
        return f"{shown} and {rest:,} more in other files" if rest else shown

    def fault(self, name: str, index: int, problem: str, argument: str | None = None) -> InputError:
        """Return the error for one cell: its place, its content and the `problem`."""
        cell = as_text(self.columns[name := self.name(name)][index])
        message = f"Column {name!r} has {cell[:60]!r} in {self.place(index)}, {problem}"
        return InputError(message, argument or self.arguments.get(name))

    def distinct(self, name: str) -> tuple[Array, Array]:
        """Return each row's index into a column's different cells (-1 if empty), and these."""
        if name not in self._distinct:
            try:
                self._distinct[name] = pd.factorize(column := self.columns[name])
            except TypeError:  # cells that hold lists
                self._distinct[name] = pd.factorize(np.array([*map(as_text, column)], object))
            if column.dtype == object:
                messages.keep(self._distinct[name][1])
        return self._distinct[name]

    def is_empty(self, name: str) -> Array:
        """Return which cells of a column are empty, or say NA or the like."""
        if (column := self.columns[name]).dtype != object:
            return np.isnan(column)
        which, distinct = self.distinct(name)
        return np.append(pd.Index(distinct, object).isin(NO_LABEL), True)[which]

    def _missing(self, name: str, analysed: bool, spared: Sequence[str] = ()) -> set[str | float]:
        """Return the user's codes for a missing value in a column, folded and as numbers."""
        found = set()
        for column, _, code in (entry.rpartition("=") for entry in self.reading.missing):
            bare = analysed and fold(code) not in map(fold, spared)
            if self.names.index(name) in cells.matches(column, self.names) if column else bare:
                found.add(fold(code))
        titles = self.value_labels.get(name, {})
        found |= {as_text(code) for code, title in titles.items() if fold(title) in found}
        numbers = [as_number(code) for code in found if abs(as_number(code)) < 1e30]
        return {*found, *numbers, *np.array(numbers, np.float32).tolist()}  # as Stata stores them

    def numbers(self, name: str, rows: Array | None = None, *, analysed: bool = True) -> Array:
        """Return a column as floats, with NaN for a missing value and outside the mask `rows`.

        Missing codes that name no column apply only if it is `analysed`.
        """
        column = self.columns[name := self.name(name)]
        missing = self._missing(name, analysed)
        codes = [code for code in missing if isinstance(code, float)]
        wanted = np.ones(len(column), dtype=bool) if rows is None else rows[: len(column)]
        values = column if column.dtype == float else self._parse(name, wanted, missing)
        values = np.where(wanted & ~np.isin(values, codes), values, np.nan)
        if (huge := np.abs(values) > MAX_MAGNITUDE).any():
            problem = f"and the limit is ±{MAX_MAGNITUDE:g}. Correct it, or leave the cell empty."
            raise self.fault(name, int(huge.argmax()), problem)
        return values

    def _parse(self, name: str, wanted: Array, missing: set[str | float]) -> Array:
        which, distinct = self.distinct(name)
        which, values = np.where(wanted, which, -1), np.full(len(distinct) + 1, np.nan)
        found: dict[int, dict[str, float]] = {}
        for k in np.flatnonzero(np.bincount(which + 1)[1:]).tolist():
            if isinstance(distinct[k], float):
                values[k] = distinct[k]
            elif (key := fold(text := as_text(distinct[k]))) in ("true", "false"):
                values[k] = key == "true"
            elif key not in missing and not {key, text} & NO_NUMBER:
                found[k] = cells.readings(text)
                if not found[k]:
                    fix = "Correct it, list it in `missing`, or list its row in `skip_rows`."
                    raise self.fault(name, (which == k).argmax(), f"which is not a number. {fix}")
        mark, culprit = cells.decimal_mark(found, self.reading.decimal, *self.marks)
        if culprit is not None:
            problem = "whose decimal mark is ambiguous, or unlike the others. Use one throughout, "
            problem += "or set `decimal` to '.' or ','; the other then separates thousands."
            raise self.fault(name, (which == culprit).argmax(), problem, "decimal")
        values[list(found)] = [numbers[mark] for numbers in found.values()]
        for k in [k for k in found if cells.OTHER_MARK[mark] in str(distinct[k])][:1]:
            self._note(f"In column {name!r}, {distinct[k]!r} was read as {values[k]:.15g}.")
        return values[which]

    def measurements(self, name: str, rows: Array | None = None) -> Array:
        """Like `numbers`, but refuse a value such as -99 or 888 that lies far from all others."""
        values = self.numbers(name, rows)
        suspects = np.setdiff1d(_CODES, [*map(as_number, self.reading.keep_values)])
        ends = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
        if not np.isin(ends, suspects).any():
            return values
        coded = np.isin(values, suspects)
        if (rest := values[~coded & ~np.isnan(values)]).size:
            low, high = rest.min(), rest.max()
            reach = (high - low) * max(1, 20 / rest.size)  # few values show little of their range
            least = -10 if low >= 0 and rest.size > 4 else -np.inf  # times are never -99
            below = values < max(low - max(reach, abs(low) * (rest.size < 5)), least)
            # Long tails are common: 999 may well be a reaction time among those up to 600.
            if (far := coded & (below | (values > high + max(reach, abs(high))))).any():
                codes = ",".join(map(as_text, np.unique(values[far])))
                problem = f"far from its other values ({low:g} to {high:g}). Set `missing` to "
                problem += f"{codes} if that is no value, or `keep_values` to {codes} if it is."
                raise self.fault(name, int(far.argmax()), problem, "missing")
        return values

    def labels(self, name: str, expected: Sequence[str] = (), *, analysed: bool = True) -> Labels:
        """Return a column as categories, whose spacing and letter case do not matter.

        The `expected` names are never taken for missing ("NA"), nor for each other ("AA", "Aa").
        """
        which, distinct = self.distinct(name := self.name(name))
        titles, texts = self.value_labels.get(name, {}), list(map(as_text, distinct))
        shown = [titles.get(cell) or text for cell, text in zip(distinct, texts, strict=True)]
        messages.keep(titles.values())
        missing = self._missing(name, analysed, spared=expected)
        absent = NO_LABEL.difference(expected)
        case = len(set(map(fold, expected))) == len(set(expected))
        known: dict[str, int] = {}
        firsts, numbered, merged = list[int](), [-1] * (len(texts) + 1), []
        for k, text in enumerate(texts):
            listed = missing and (fold(text) in missing or as_number(text) in missing)
            if (key := fold(shown[k], case=case)) and text not in absent and not listed:
                numbered[k] = known.setdefault(key, len(known))
                if len(firsts) < len(known):
                    firsts.append(k)
                elif text != (usual := texts[firsts[numbered[k]]]):
                    merged.append(f"{text!r} as {usual!r}")
        if merged:
            self._note(f"In column {name!r}, read {', '.join(merged[:5])}.")
        names = tuple(" ".join(shown[k].split()) for k in firsts)
        stored = [{"True": "1", "False": "0"}.get(texts[k], texts[k]) for k in firsts]
        return Labels(np.array(numbered, dtype=np.int32)[which], names, tuple(stored))

    def ids(self, name: str) -> Labels:
        """Like `labels`, for IDs: only missing codes that name this column apply."""
        return self.labels(name, analysed=False)

    def ranks(self, name: str) -> Array:
        """Return numbers that sort a column of numbers, dates, times or IDs such as P7."""
        return self._sort_keys(name, lambda keys: np.argsort(np.argsort(keys, kind="stable")))

    def time_after(self, name: str, moment: float, unit: float) -> Array:
        """Return how far each date is after `moment`, in whole `unit`s of seconds."""
        seconds = self._sort_keys(name, lambda keys: np.sign((keys - moment) // unit))
        dated = "%y" in (self.reading.date_format or "%y").lower()
        if (undated := (np.abs(seconds) < 1e7) | self._has_numbers(name) | (not dated)).any():
            raise self.fault(name, int(undated.argmax()), "which is no date with a year.")
        return (seconds - moment) // unit

    def _has_numbers(self, name: str) -> bool:
        first = next((c for c in self.columns[self.name(name)] if as_text(c) not in NO_NUMBER), 0.0)
        return cells.is_number(as_text(first)) and not self.reading.date_format

    def _sort_keys(self, name: str, outcome: Callable[[Array], Array]) -> Array:
        """Return numbers that sort a column, if each way to read it has the same `outcome`."""
        column, form = self.columns[name := self.name(name)], self.reading.date_format
        if numeric := self._has_numbers(name):
            values = self.numbers(name, analysed=False)
            rows = np.flatnonzero(~np.isnan(values))
            keys = order.numeric_keys(values[rows])[: 1 if self.reading.decimal else 2]
        else:
            labels = self.ids(name)
            rows, texts = np.flatnonzero(labels.codes >= 0), labels.names or ("",)
            first = column[rows[0]] if rows.size else ""
            if isinstance(first, float) and "." in (form or ""):  # 20.10 has lost its last zero
                texts = tuple(f"{as_number(text):.2f}" for text in texts)
            form = form if isinstance(first, str | float) else None  # stored dates need none
            keys = [key[labels.codes[rows]] for key in order.sort_keys(texts, form)]
        fix = "Give `date_format` for dates, as in %d.%m or %m/%d/%Y %H:%M"
        if not (whole := [key for key in keys if not np.isnan(key).any()]):
            problem = "which gives no order: the cells must be all numbers, IDs like P7, or dates."
            problem = f"which is not written as {form}." if form else f"{problem} {fix}."
            raise self.fault(name, rows[max(np.isnan(key).argmax() for key in keys)], problem)
        for other in whole[1:]:
            if (differs := outcome(other) != outcome(whole[0])).any():
                problem = f"whose place depends on which part is the day or the month. {fix}"
                problem += ", or set `decimal` for numbers." if numeric else "."
                raise self.fault(name, rows[differs.argmax()], problem, "date_format")
        ranks = np.full(len(column), np.nan)
        ranks[rows] = whole[0]
        return ranks

    def _note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)
