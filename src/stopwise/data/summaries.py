"""Tell totals, means, footnotes and filled-down formulas from the rows of data around them.

A row is a summary only if its label and its numbers both say so. A word alone shows nothing:
"average" is also a rating and "Max" a name. Numbers alone show little: a value can equal the mean
of those above. Where the two disagree, the user decides.
"""

import re
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from stopwise.arrays import Array
from stopwise.data.cells import NO_LABEL, as_number, as_text, fold, is_number
from stopwise.data.table import DataTable
from stopwise.errors import InputError

FOOTNOTE = re.compile(r"[#*]|Notes?\. |\w+: |(\S+ ){3}")
_STATISTICS: dict[str, Callable[[Array], float]] = {
    "total|subtotal|sum": np.sum,
    "mean|average|avg|m|total|overall": np.mean,
    "median": np.median,
    "n|count": len,
    "sd|std|stdev|std dev|std deviation|standard deviation": lambda x: np.std(x, ddof=1),
    "sd|std|stdev": np.std,
    "se|sem|std error|standard error": lambda x: np.std(x, ddof=1) / len(x) ** 0.5,
    "var|variance": lambda x: np.var(x, ddof=1),
    "min|minimum": np.min,
    "max|maximum": np.max,
    "range": np.ptp,
}
_WORD = re.compile(
    rf"(?:.+ (?=total|mean|average|n$))?({'|'.join(_STATISTICS)})(?: (?:of |score|\().*)?"
)
_ID = re.compile(r"(?i:.*[\W_])?(?i:id|subject|participant)(?i:[\W_]?(?:id|nr|no|number))?")
_NOT_MEASURED = {"subject", "group", "order", "where", "within", "between", "trial", "game"}
_CLOSE, _EXACT = 0.03, 1e-3
"""How fine a match must be, as rounding step over spread, to count with a label or beside an ID."""
_LAST = 3
"""How many of a file's last rows are checked although they have no label."""


def summary_rows(table: DataTable) -> list[int]:
    """Return the rows that are summaries or footnotes, and refuse any that is in doubt."""
    return _Screen(table).run()


def _word(cell: object) -> str | None:
    """Return the statistic that a cell names: "mean" for "Group mean (kg):"."""
    if not isinstance(cell, str) or len(cell) > 60 or cell[-1:].isdigit():
        return None
    found = _WORD.fullmatch(re.sub(r"[.:=*]", "", fold(cell)).strip())
    return found[1] if found else None


def _step(x: float) -> float:
    """Return 0.01 for 5.58, and 1 for 1200."""
    return 10.0 ** -len(np.format_float_positional(x, 12, fractional=False).partition(".")[2])


class _Screen:
    """One pass over the few rows of a table that might not be data."""

    def __init__(self, table: DataTable) -> None:
        self.table, self.data = table, np.ones(len(table), dtype=bool)
        self.first = {
            name: [as_text(c) for c in cells[:5]] for name, cells in table.columns.items()
        }
        self.id = self._id_column()
        self.asked = asked = table.arguments or dict.fromkeys(table.columns, "columns")
        self.measured = [n for n, by in asked.items() if by not in _NOT_MEASURED and n != self.id]
        self.no_id = np.zeros(len(table), dtype=bool)
        if self.id:
            self.no_id = self._where(self.id, lambda text: not re.search(r"\d", text), empty=True)

    def _id_column(self) -> str | None:
        """Return the column, if any, in which every row of data has a number or a code like P7."""
        leading = next((name for name, cells in self.first.items() if any(cells)), None)
        for name, cells in self.first.items():
            coded = [cell for cell in cells if re.search(r"\d", cell)]
            named = self.table.arguments.get(name) == "subject" or _ID.fullmatch(name)
            counts = (
                all(cell.isdigit() for cell in coded)
                and (np.diff([as_number(c) for c in coded]) == 1).all()
            )
            unique = len(set(coded)) == len(coded) and (counts or not any(map(is_number, coded)))
            spare = name == leading and name not in self.table.arguments and len(self.first) > 1
            if len(coded) > len(cells) / 2 and (named or (unique and spare)):
                return name
        return None

    def _where(self, name: str, test: Callable[[str], object], empty: bool = False) -> Array:
        """Return which rows have text that passes `test`, or are `empty`."""
        if (column := self.table.columns[name]).dtype == float:
            return np.isnan(column) & empty
        which, cells = self.table.distinct(name)
        passed = [
            isinstance(c, str) and not c[-1:].isdigit() and bool(test(c.strip())) for c in cells
        ]
        return np.array([*passed, empty])[which]

    @cached_property
    def values(self) -> Array:
        """The measured columns, with NaN for whatever is no number."""
        mark = self.table.reading.decimal or self.table.marks[1] or self.table.marks[0]
        values = np.full((len(self.measured), len(self.table)), np.nan)
        for row, name in zip(values, self.measured, strict=True):
            if (column := self.table.columns[name]).dtype == float:
                row[:] = column
            else:
                which, cells = self.table.distinct(name)
                numbers = [
                    c if isinstance(c, float) else as_number(as_text(c), mark) for c in cells
                ]
                row[:] = np.array([*numbers, np.nan])[which]
        values[~(np.abs(values) < 1e100)] = np.nan
        return values.T

    def _cell(self, name: str, i: int) -> str:
        text = as_text(self.table.columns[name][i])
        return "" if text in NO_LABEL else text

    def _span(self, i: int) -> list[int]:
        """Return the first row of the file of row `i`, and the first of the next."""
        return np.searchsorted(
            self.table.file, self.table.file[i] + np.arange(2, dtype=np.int32)
        ).tolist()

    def run(self) -> list[int]:
        table = self.table
        ends = np.flatnonzero(np.diff(table.file, append=-1))
        last = np.unique(np.maximum(ends[:, None] - np.arange(_LAST), 0))
        self._set_footnotes_aside(ends)
        words = self._words()
        filled = ~np.isnan(self.values).all(axis=1)
        bare = self.no_id & filled
        for name in table.columns.keys() - {*self.measured, self.id} if bare.any() else ():
            bare &= self._where(name, NO_LABEL.__contains__, empty=True)
        unnamed = np.flatnonzero(self.no_id & filled)
        # Where IDs are often absent, that says nothing about a row in the middle.
        suspects = {*words, *np.flatnonzero(bare).tolist(), *unnamed[:100].tolist()}
        suspects.update(last[filled[last] & (self.no_id[last] | (not self.id))].tolist())
        self._check_filled_down(ends)
        for i in sorted(suspects):
            if self.data[i] and not self._kept(i):
                closing = all(
                    k in words or not self.data[k] or self.no_id[k]
                    for k in range(i + 1, self._span(i)[1])
                )
                self.data[i] = not self._is_summary(i, words.get(i), bare, closing)
        return np.flatnonzero(~self.data).tolist()

    def _kept(self, i: int) -> bool:
        name = self.table.files[self.table.file[i]] if self.table.files else ""
        return self.table.reading.lists("keep_rows", name, int(self.table.file_rows[i]))

    def _set_footnotes_aside(self, ends: Array) -> None:
        """Set aside a file's last rows that open with a sentence and hold no number."""
        leading = next((name for name, cells in self.first.items() if any(cells)), None)
        if leading is None or FOOTNOTE.match(self.first[leading][0]):
            return
        # Among labels, a long one is no footnote.
        if self.table.arguments.get(leading) and not is_number(self.first[leading][0]):
            rest = [name for name in self.table.columns if name != leading]
        else:
            rest = []
        for i in ends.tolist():
            while i and FOOTNOTE.match(self._cell(leading, i)) and not self._kept(i):
                cells = [self._cell(name, i) for name in self.table.columns]
                alike = any(
                    self._cell(n, i) in self.first[n] for n in self.measured if self._cell(n, i)
                )
                if any(map(is_number, cells)) or alike or any(self._cell(n, i) for n in rest):
                    break
                self.data[i], i = False, i - 1

    def _words(self) -> dict[int, str]:
        """Return the rows that name a statistic, except where the word is a column's usual value."""
        words: dict[int, str] = {}
        for j, (name, column) in enumerate(self.table.columns.items()):
            if column.dtype != object:
                continue
            which, cells = self.table.distinct(name)
            for k in np.unique(which[self._where(name, _word)]):
                word, rows = _word(cells[k]) or "", np.flatnonzero(which == k)
                short = j > 0 and word in ("m", "n", "se", "var", "min", "max")
                data, self.data = self.data, self.data & (which != k)  # suppose that all are
                hits = [self._fit(i, word) < np.inf for i in rows[:8]] if len(rows) > 1 else [True]
                self.data = data
                if short or sum(hits) <= len(hits) / 2:
                    rows = rows[self.no_id[rows]]
                words = dict.fromkeys(rows.tolist(), word) | words
        return words

    def _scopes(self, i: int) -> Iterator[Array]:
        """Yield what row `i` might summarise: the last block, all rows above, or its group's."""
        start, stop = self._span(i)
        kept = self.data[start:i]
        above = start + np.flatnonzero(kept)
        if not above.size:
            yield np.arange(i + 1, stop)
            return
        if not kept[: above[-1] - start].all():
            yield above[np.flatnonzero(np.diff(above, prepend=-2) > 1)[-1] :]
        yield above
        for name, by in self.asked.items():
            if by in ("group", "between", "columns") and self.table.columns[name].dtype == object:
                which = self.table.distinct(name)[0]
                own = above[which[above] == which[i]]
                yield own if own.size else above[which[above] == which[above[-1]]]

    def _fit(self, i: int, word: str | None) -> float:
        """Return how coarsely row `i` equals a statistic: rounding step over spread, or infinity.

        The ratios of several columns multiply, and more decimals than the data have count too.
        """
        after_summary = i > 0 and not self.data[i - 1]
        named = word or ("" if after_summary else "total")
        statistics = [
            f for names, f in _STATISTICS.items() if not named or named in names.split("|")
        ]
        filled = np.flatnonzero(~np.isnan(self.values[i]))
        for scope in self._scopes(i) if filled.size else ():
            fit = 1.0
            for j in filled:
                x, above = self.values[i, j], self.values[scope, j]
                above, step = above[~np.isnan(above)], _step(x)
                if above.size < 2 or all(abs(f(above) - x) > 0.501 * step for f in statistics):
                    break
                finer = above.size > 4 * (not word) and step < min(map(_step, above[-30:]))
                spread = max(above.std(ddof=1), abs(x - above.mean()) if self._far(x, above) else 0)
                fit *= step / max(spread, step) * (_EXACT if finer or self._far(x, above) else 1)
            else:
                return fit
        return np.inf

    @staticmethod
    def _far(x: float, above: Array) -> bool:
        return above.size > 4 and bool(max(x - above.max(), above.min() - x) > np.ptp(above) > 0)

    def _is_summary(self, i: int, word: str | None, bare: Array, closing: bool) -> bool:
        table, no_id = self.table, self.no_id[i]
        if np.isnan(self.values[i]).all():
            return bool(word and no_id) and not any(self._cell(n, i) for n in self.measured)
        fit, after_summary = self._fit(i, word), i > 0 and not self.data[i - 1]
        if word and no_id:
            sure, doubtful = fit < np.inf, True
        elif no_id:
            sure = fit <= _CLOSE or (after_summary and fit < np.inf)
            doubtful = fit < np.inf or bare[i] or (after_summary and closing)
        elif self.id:
            sure, doubtful = False, fit <= _EXACT
        elif word:
            sure = fit <= (_CLOSE if closing or self._recurs(i) else _EXACT) or (
                fit < np.inf and (after_summary or self._names_group(i))
            )
            doubtful = (
                fit < np.inf or self._is_stale(i, word, closing) or (after_summary and closing)
            )
        else:
            after_gap = i > 0 and table.file_rows[i] > table.file_rows[i - 1] + 1
            limit = _CLOSE if after_gap or after_summary else _EXACT * _CLOSE
            sure, doubtful = False, bool(table.files) and fit <= limit
        if sure or not doubtful:
            return bool(sure)
        if fit < np.inf:
            raise self._doubt([i], "equals a statistic of the rows above, which may be chance")
        if word:
            raise self._doubt(
                [i], f"is labelled {word!r}, but is not that statistic of the rows above"
            )
        rows = np.flatnonzero(bare[i : self._span(i)[1]]) + i if bare[i] else [i]
        run = [k for n, k in enumerate(rows) if k == i + n]
        raise self._doubt(run, f"has values but no ID in column {self.id!r}")

    def _recurs(self, i: int) -> bool:
        labels = (cells for cells in self.table.columns.values() if _word(cells[i]))
        return any(np.sum(cells[: i + 1000][-2000:] == cells[i]) > 1 for cells in labels)

    def _names_group(self, i: int) -> bool:
        """Whether row `i` has Excel's label for a subtotal: "North Total" below "North"."""
        return any(
            fold(self._cell(name, i)).rpartition(" ")[0] == fold(self._cell(name, i - 1)) != ""
            for name in self.table.columns
        )

    def _is_stale(self, i: int, word: str, closing: bool) -> bool:
        """Whether row `i` could be a total or a mean from before the last rows were added."""
        start = self._span(i)[0]
        for x, column in zip(
            self.values[i], self.values[start:i][self.data[start:i]].T, strict=True
        ):
            above = column[~np.isnan(column)]
            if word in ("total", "subtotal", "sum") and self._far(x, above):
                return True
            if (
                word in ("mean", "average")
                and closing
                and above.size > 4
                and abs(x - above.mean()) < above.std() / 5
            ):
                return True
        return False

    def _check_filled_down(self, ends: Array) -> None:
        """Refuse last rows that repeat one value while the numbers beside it are all absent."""
        inputs = [
            name
            for name, cells in self.first.items()
            if name != self.id
            and name not in self.table.arguments
            and all(map(is_number, cells[:3]))
        ]
        if not inputs:
            return
        idle = ~np.isnan(self.values).all(axis=1)
        for name in inputs:
            idle &= self._where(name, NO_LABEL.__contains__, empty=True)
        for end in ends[idle[ends]].tolist():
            i = end
            while (
                i
                and idle[i - 1]
                and np.array_equal(self.values[i - 1], self.values[end], equal_nan=True)
            ):
                i -= 1
            zero = not np.nansum(np.abs(self.values[end]))
            rows = [k for k in range(i, end + 1) if not self._kept(k)]
            if rows and end - i + 1 >= (1 if zero else 3) + 2 * (len(inputs) < 2):
                raise self._doubt(
                    rows,
                    f"has nothing in column {inputs[0]!r}, as if a formula had been filled down",
                )

    def _doubt(self, rows: list[int], reason: str) -> InputError:
        table = self.table
        first, last = table.file_rows[[rows[0], rows[-1]]]
        entry = f"{first}-{last}" if last > first else f"{first}"
        if len(table.files) > 1:
            entry = f"{table.files[table.file[rows[0]]]}:{entry}"
        subject = "Each of" if len(rows) > 1 else "What is in"
        return InputError(
            f"{subject} {table.places(np.array(rows))} {reason}. Set `skip_rows` to {entry} if "
            f"that is not data, or `keep_rows` to {entry} if it is.",
            "skip_rows",
        )
