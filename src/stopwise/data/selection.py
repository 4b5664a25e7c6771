"""Which rows and participants are analysed, and an account of all the others."""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from stopwise.arrays import Array
from stopwise.data import categories
from stopwise.data.categories import quoted
from stopwise.data.factors import Factor
from stopwise.data.observations import summarised
from stopwise.data.table import DataTable, Labels
from stopwise.data.where import Comparison
from stopwise.errors import InputError, suggest
from stopwise.notation import parse_number

MISSING = "a missing value"
"""The reason for leaving out rows that lack a value or a group."""
_LIST = re.compile(r"[,;]|\s(?:or|and)\s", re.IGNORECASE)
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

    files: tuple[str, ...]
    rows_read: int
    participants_read: int | None
    """None if the rows were not grouped into participants."""
    exclusions: tuple[Exclusion, ...]

    @property
    def rows_used(self) -> int:
        return self.rows_read - sum(exclusion.rows for exclusion in self.exclusions)


class Selection:
    """The rows of a table that are still in the analysis."""

    def __init__(self, table: DataTable, subjects: Labels | None) -> None:
        self.table, self.subjects = table, subjects
        self.kept = np.ones(len(table), dtype=bool)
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
        for one in sorted(
            comparisons, key=lambda c: (not c.summary, c in once, c.operator not in "!=")
        ):
            if one in once:
                self._check_means_rows(one, names)
            is_analysed = bool(one.column) and self.table.name(one.column) in names
            meets = (self._participants_meeting if one.summary else self._rows_meeting)(
                one, is_analysed
            )
            self.leave_out(f"failed {one.text}", ~meets, report_none=True)
            if not self.kept.any():
                raise InputError(
                    f"No row is left after {one.text!r} in `where`. {self._contents(one)}", "where"
                )

    def _is_given_once(self, one: Comparison) -> bool:
        """Whether `one` compares rows on what participants have in one row each, such as age."""
        if one.summary or one.is_about_gaps or not self.subjects:
            return False
        filled = self.subjects.codes[~self.table.is_empty(self.table.name(one.column))]
        return max(2, 0.8 * len(self.subjects.names)) < len(filled) and bool(
            np.bincount(filled + 1).max() == 1
        )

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
        if one.operator not in ("=", "!="):
            limit = _limit(one)
            return compare(table.numbers(one.column, self.kept, analysed=analysed), limit)
        if one.is_about_gaps:
            return compare(table.labels(one.column, analysed=analysed).codes, -1)
        try:
            target = parse_number("where", one.value)
            return compare(table.numbers(one.column, self.kept, analysed=analysed), target)
        except InputError:
            labels = table.labels(one.column, [one.value], analysed=analysed)
        codes = categories.matching(labels, one.value)
        if not codes and one.operator == "!=":
            self._check_absent_value(one, labels)
        return compare(np.isin(labels.codes, codes), True)

    def _check_absent_value(self, one: Comparison, labels: Labels) -> None:
        """Refuse a `!=` that leaves out nothing because of a slip, and not for want of data."""
        advice = None
        if meant := categories.slip_for(one.value, labels.names):
            advice = f"Did you mean {meant!r}?"
        elif one.text.endswith(one.value) and (
            _LIST.search(one.value) or self.table.has(one.value)
        ):
            advice = "Compare with one value at a time, or put this one in double quotes."
        if advice:
            problem = f"`where` has {one.text!r}, but the column has no such value."
            raise InputError(f"{problem} {advice}", "where")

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
            values = categories.numbers(table, one.column, None, analysed=analysed)
        found = summarised(values, codes, len(self.subjects.names), one.summary)
        limit = parse_number("where", one.value)
        found[np.isclose(found, limit, rtol=1e-12, atol=0)] = limit  # 0.1 + 0.2 is 0.3
        meets = _OPERATORS[one.operator](found, limit) & ~np.isnan(found)
        return np.append(meets, True)[codes]

    def _contents(self, one: Comparison) -> str:
        if one.summary or one.operator != "=":
            return "Check the comparison and its units, or wait for more data."
        names = self.table.labels(one.column, analysed=False).names
        return suggest(one.value, [name[:40] for name in names[:1000]])

    def require_any(self) -> None:
        """Refuse data of which nothing is left."""
        if not self.kept.any():
            reasons = "; ".join(f"{one.rows:,} ({one.reason})" for one in self._exclusions)
            raise InputError(
                f"Too few rows: all {len(self.kept):,} were left out: {reasons}. Check the "
                "columns, or wait for more data.",
                "data",
            )

    def cells(
        self, argument: str, factors: Sequence[Factor], labels_of: Callable[[Factor], Labels]
    ) -> Array:
        """Return each row's cell, or -1 if it has none, and leave out the rows of other levels."""
        cell = np.zeros(len(self.table), dtype=np.int32)
        for factor in factors:
            labels = labels_of(factor)
            levels = categories.codes_of(labels, dict.fromkeys(factor.levels, argument))
            if argument == "between":
                categories.check_others(self.table, factor.column, labels, levels)
            level = self.leave_out_others(factor.column, labels, levels)
            cell = np.where((cell < 0) | (level < 0), -1, cell * len(levels) + level)
        return cell

    def leave_out_others(self, column: str, labels: Labels, chosen: Sequence[int]) -> Array:
        """Leave out rows with a label that is not `chosen`; return each row's place in it."""
        recode = np.full(len(labels.names) + 1, -1, dtype=np.int32)
        recode[chosen] = np.arange(len(chosen))
        codes = recode[labels.codes]
        others = self.kept & (codes < 0) & (labels.codes >= 0)
        if others.any():
            names = [labels.names[code] for code in np.unique(labels.codes[others])[:7]]
            self.leave_out(f"{self.table.name(column)} is {quoted(names, 'or')}", others)
        return codes

    @property
    def account(self) -> Account:
        participants = len(self.subjects.names) if self.subjects else None
        return Account(self.table.files, len(self.kept), participants, tuple(self._exclusions))


def _limit(one: Comparison) -> float:
    if re.search(r"\d[-/.:]\d+[-/.:]\d", one.value):
        raise InputError(f"`where` has {one.text!r}. Write a date as 2024-03-31.", "where")
    return parse_number("where", one.value)
