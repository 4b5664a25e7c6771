"""Which rows and participants are analysed, and an account of all the others."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

import numpy as np
import pandas as pd

from stopwise.arrays import Array
from stopwise.data.cells import YES_NO, fold, is_yes_no, quoted
from stopwise.data.spec import BY_FILE, INDEPENDENT
from stopwise.data.table import DataTable, Labels
from stopwise.data.where import Comparison
from stopwise.errors import InputError, suggest
from stopwise.notation import parse_number

MISSING = "a missing value"
"""The reason for leaving out rows that lack a value or a group."""
_LIST = re.compile(r"[,;]|\s(?:or|and)\s", re.IGNORECASE)
_TAGS = re.compile(r"\d+|(?<![^\W_])\w\b|[-+]$")
_OPERATORS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


@dataclass(frozen=True)
class Exclusion:
    """The rows left out for one reason, and the participants who lost their last row to it."""

    reason: str
    rows: int
    participants: tuple[str, ...] = ()


@dataclass(frozen=True)
class Account:
    """What was read, and what became of it. Each row is used, or left out for one reason."""

    files: tuple[str, ...] = ()
    rows_read: int = 0
    participants_read: int | None = None
    """None if the rows were not grouped into participants."""
    exclusions: tuple[Exclusion, ...] = ()

    @property
    def rows_used(self) -> int:
        return self.rows_read - sum(exclusion.rows for exclusion in self.exclusions)


class Selection:
    """The rows of a table that are still in the analysis, and `notes` on how they were taken."""

    def __init__(self, table: DataTable, subjects: Labels | None) -> None:
        self.table, self.subjects = table, subjects
        self.kept = np.ones(len(table), dtype=bool)
        self.notes: list[str] = []
        self._exclusions: list[Exclusion] = []
        self._present = np.ones(len(subjects.names) if subjects else 0, dtype=bool)

    def leave_out(self, reason: str, rows: Array, *, report_none: bool = False) -> int:
        """Leave out the kept rows that the mask `rows` marks, and return their number."""
        count = int(np.count_nonzero(self.kept & rows))
        lost: tuple[str, ...] = ()
        self.kept = self.kept & ~rows
        if count and self.subjects:
            names = self.subjects.names
            present = np.bincount(self.subjects.codes[self.kept] + 1, minlength=len(names) + 1)[1:]
            lost = tuple(names[code] for code in np.flatnonzero(self._present & (present == 0)))
            self._present = present > 0
        if count or report_none:
            self._exclusions.append(Exclusion(reason, count, lost))
        return count

    def apply(self, comparisons: Sequence[Comparison], analysed: Sequence[str]) -> None:
        """Keep what meets `comparisons`. Bare missing codes count in the `analysed` columns."""
        names = [self.table.name(name) for name in analysed]
        once = [one for one in comparisons if self._is_given_once(one)]
        # Comparisons of labels come first, so that the rows they remove need not hold numbers.
        for one in sorted(comparisons, key=lambda c: (not c.summary, c in once, not c.is_equality)):
            if one in once:
                self._check_means_rows(one, names)
            is_analysed = bool(one.column) and self.table.name(one.column) in names
            meeting = self._participants_meeting if one.summary else self._rows_meeting
            self.leave_out(f"failed {one.text}", ~meeting(one, is_analysed), report_none=True)
            if not self.kept.any():
                fix = "Check the comparison and its units, or wait for more data."
                if one.operator == "=" and not one.summary:
                    values = self.table.labels(one.column, analysed=False).names[:1000]
                    fix = suggest(one.value, [value[:40] for value in values])
                    fix = fix if values else "That column is empty."
                raise InputError(f"No row is left after {one.text!r} in `where`. {fix}", "where")

    def _is_given_once(self, one: Comparison) -> bool:
        """Whether `one` compares rows on what participants have in one row each, such as age."""
        if one.summary or one.is_about_gaps or not self.subjects:
            return False
        filled = self.subjects.codes[~self.table.is_empty(self.table.name(one.column))]
        in_most = len(filled) > max(2, 0.8 * len(self.subjects.names))
        return in_most and bool(np.bincount(filled + 1).max() == 1)

    def _check_means_rows(self, one: Comparison, measured: Sequence[str]) -> None:
        table, column = self.table, self.table.name(one.column)
        unjudged = self.kept & table.is_empty(column)
        if any((unjudged & ~table.is_empty(name)).any() for name in measured):
            raise InputError(
                f"`where` has {one.text!r}, but column {column!r} is filled in only once for each "
                f"participant. Write 'first({column}) {one.operator} {one.value}' to keep "
                f"participants, or add '{column} != NA' to keep only those rows.",
                "where",
            )

    def _rows_meeting(self, one: Comparison, analysed: bool) -> Array:
        """A missing cell equals NA and nothing else, and is neither above nor below a number."""
        table, compare = self.table, _OPERATORS[one.operator]
        if moment := one.moment:
            return compare(table.time_after(one.column, *moment), 0)
        if not one.is_equality:
            if re.search(r"\d[-/.:]\d+[-/.:]\d", one.value):
                raise InputError(f"`where` has {one.text!r}. Write a date as 2024-03-31.", "where")
            limit = parse_number("where", one.value)
            return compare(table.numbers(one.column, self.kept, analysed=analysed), limit)
        if one.is_about_gaps:
            return compare(table.labels(one.column, analysed=analysed).codes, -1)
        try:
            target = parse_number("where", one.value)
            return compare(table.numbers(one.column, self.kept, analysed=analysed), target)
        except InputError:
            labels = table.labels(one.column, [one.value], analysed=analysed)
        if is_yes_no([*labels.names, one.value]):  # TRUE is 1
            meets = labels.scored(lambda name: YES_NO[fold(name)]) == YES_NO[fold(one.value)]
        else:
            meets = np.isin(labels.codes, [] if (code := labels.get(one.value)) is None else code)
        if one.operator == "!=" and not meets.any():
            self._check_absent_value(one, labels)
        return compare(meets, True)

    def _check_absent_value(self, one: Comparison, labels: Labels) -> None:
        """Refuse a `!=` that leaves out nothing because of a slip, and not for want of data."""
        problem = f"`where` has {one.text!r}, but the column has no such value."
        if meant := slip_for(one.value, labels.names):
            raise InputError(f"{problem} Did you mean {meant!r}?", "where")
        if one.text.endswith(one.value) and (_LIST.search(one.value) or self.table.has(one.value)):
            fix = "Compare with one value at a time, or put this one in double quotes."
            raise InputError(f"{problem} {fix}", "where")

    def _participants_meeting(self, one: Comparison, analysed: bool) -> Array:
        assert self.subjects is not None
        assert one.summary is not None
        codes, table = self.subjects.codes, self.table
        if one.summary == "first":
            rows = np.where(table.is_empty(table.name(one.column)), np.nan, np.arange(len(codes)))
            first = summarised(rows, codes, len(self.subjects.names), "min")
            own = np.where(np.isnan(first[codes]), np.arange(len(codes)), first[codes]).astype(int)
            return self._rows_meeting(one, analysed)[own] | (codes < 0)
        if not one.column:
            values = np.zeros(len(codes))
        elif one.summary == "count":
            values = np.where(table.labels(one.column, analysed=analysed).codes < 0, np.nan, 0)
        else:
            values = averageable(table, one.column, None, analysed)
        found = summarised(values, codes, len(self.subjects.names), one.summary)
        limit = parse_number("where", one.value)
        found[np.isclose(found, limit, rtol=1e-12, atol=0)] = limit  # 0.1 + 0.2 is 0.3
        meets = _OPERATORS[one.operator](found, limit) & ~np.isnan(found)
        return np.append(meets, True)[codes]

    def require_any(self) -> None:
        """Refuse data of which nothing is left."""
        if not self.kept.any():
            reasons = "; ".join(f"{one.rows:,} ({one.reason})" for one in self._exclusions)
            problem = f"Too few rows: all {len(self.kept):,} were left out: {reasons}."
            raise InputError(f"{problem} Check the columns, or wait for more data.", "data")

    def label_each(self, column: str, expected: Sequence[str], rows: Array, fix: str) -> Labels:
        """Return a column in which a participant has the one label of their `rows`, or of any."""
        labels = self.table.labels(column, expected)
        if not (subjects := self.subjects):
            return labels
        own = np.full(len(subjects.names) + 1, -1, dtype=np.int32)
        known = (labels.codes >= 0) & (subjects.codes >= 0)
        at = np.flatnonzero(known)
        at = at[np.argsort(~rows[at], kind="stable")][::-1]  # the last assignment stands
        own[subjects.codes[at]] = labels.codes[at]
        codes = own[subjects.codes]
        if (differs := known & rows & (codes != labels.codes)).any():
            i = int(differs.argmax())
            person, label = subjects.names[subjects.codes[i]], labels.names[codes[i]]
            problem = f"but participant {person!r:.60} has {label!r:.60} above. {fix}"
            raise self.table.fault(column, i, problem)
        return replace(labels, codes=codes)

    def leave_out_others(self, column: str, labels: Labels, chosen: Sequence[int]) -> Array:
        """Leave out rows with a label that is not `chosen`; return each row's place in it."""
        codes = labels.only(chosen).codes
        if (others := self.kept & (codes < 0) & (labels.codes >= 0)).any():
            names = [labels.names[code] for code in np.unique(labels.codes[others])[:7]]
            self.leave_out(f"{self.table.name(column)} is {quoted(names, 'or')}", others)
        return codes

    @property
    def account(self) -> Account:
        participants = len(self.subjects.names) if self.subjects else None
        return Account(self.table.files, len(self.kept), participants, tuple(self._exclusions))


def subjects_of(table: DataTable, subject: str | None) -> Labels | None:
    """Return the participant of each row, numbered in the order of their first rows."""
    if subject is None or subject == INDEPENDENT:
        return None
    if subject == BY_FILE and not table.files:
        fix = "Name the column of participants' IDs."
        raise InputError(f"`subject=file` needs files. {fix}", "subject")
    return Labels(table.file, table.files) if subject == BY_FILE else table.ids(subject)


def summarised(values: Array, codes: Array, count: int, summary: str) -> Array:
    """Return a `summary` of the `values` for each of `count` codes, without NaN and the code -1."""
    keys = pd.Categorical.from_codes(codes, pd.RangeIndex(count), validate=False)
    grouped = pd.Series(values, copy=False).groupby(keys, observed=False)
    return grouped.agg("std" if summary == "sd" else summary).to_numpy(dtype=float, copy=True)


def averageable(table: DataTable, column: str, rows: Array | None, analysed: bool = True) -> Array:
    """Return a column in which yes is 1 and no is 0: the measurements in `rows`, or all numbers."""
    try:
        if rows is None:
            return table.numbers(column, analysed=analysed)
        return table.measurements(column, rows)
    except InputError:
        labels = table.labels(column, analysed=analysed)
        labels = labels if rows is None else labels.among(rows)
        if not is_yes_no(labels.names):
            raise
    return labels.scored(lambda name: YES_NO[fold(name)])


def slip_for(name: str, known: Sequence[str]) -> str | None:
    """Return the `known` name that `name` nearly is, unless their numbers or letters differ."""
    near = get_close_matches(name, known[:1000], cutoff=0.8)
    return next((meant for meant in near if _TAGS.findall(name) == _TAGS.findall(meant)), None)
