"""Tell totals, means, footnotes and other rows that are not data from the rows around them.

A row is a summary only if its label and its numbers both say so. A word alone shows nothing:
"average" is also a rating and "Max" a name. Numbers alone show little: a value can equal the mean
of those above. Where the signs are weak or disagree, the user decides.
"""

import re
from collections.abc import Callable, Iterator

import numpy as np

from stopwise.arrays import Array
from stopwise.data.cells import NO_LABEL, as_number, as_text, fold, is_number
from stopwise.data.table import DataTable
from stopwise.errors import InputError, choice

_SUMS = ("total", "subtotal", "sum")
_STATISTICS: dict[str, Callable[[Array], float]] = {
    "|".join(_SUMS): np.sum,
    "mean|average|avg|m|total|overall": np.mean,
    "median": np.median,
    "n|count": len,
    "sd|std|stdev|std dev|standard deviation": lambda x: float(np.std(x, ddof=1)),
    "se|sem|standard error": lambda x: np.std(x, ddof=1) / len(x) ** 0.5,
    "min|minimum": np.min,
    "max|maximum": np.max,
}
_WORD = re.compile(rf"(?:.+ )?(total|mean|average)(?: .+)?|({'|'.join(_STATISTICS)})(?: \(.*)?")
_FOOTNOTE = re.compile(r"[#*`]|Notes?\. |\w+: |(\S+ ){3}")
_ID = re.compile(r"(.*[\W_])?(id|subject|participant)[\W_]?(id|nr|no|number)?", re.IGNORECASE)
_DIGITS = re.compile(r"\d+")
_NOT_MEASURED = {"subject", "group", "order", "where", "within", "between", "trial", "game"}
_GROUPING = {"group", "between", "columns"}
_COARSE, _CLOSE, _EXACT = 0.4, 0.03, 1e-3
"""Grades of a match, as rounding step over spread. Real values seldom match so finely."""


def set_aside_rows(table: DataTable) -> None:
    """Drop the rows that are not data, and say in the table's notes which they were."""
    if count := np.sum(np.diff(table.file_rows)[np.diff(table.file) == 0] - 1):
        table.set_aside.append(f"{count:,} empty row{'s' * int(count > 1)}")
    skipped = np.zeros(len(table), dtype=bool)
    for name, first, last in table.reading.spans("skip_rows"):
        file = table.files.index(choice("file", name, table.files)) if name else table.file
        skipped |= (table.file == file) & (table.file_rows >= first) & (table.file_rows <= last)
    table.drop(np.flatnonzero(skipped), "as `skip_rows` says")
    if all(len(cells) == len(table) for cells in table.columns.values()):  # unlike two samples
        table.drop(_repeated_headers(table), "the header again")
        if len(table):
            table.drop(_Screen(table).summaries(), "summary or footnote")
    if not len(table):
        raise InputError("The table has no rows of data below its column names.", "data")
    if table.set_aside:
        table.notes.append(f"Set aside {'; '.join(table.set_aside)}.")


def _repeated_headers(table: DataTable) -> Array:
    """Return the rows that repeat the header, where files were joined."""
    named = [name for name in table.columns if not re.fullmatch(r"column \d+", name)]
    if not named or any(table.columns[name].dtype != object for name in named):
        return np.arange(0)
    again = np.ones(len(table), dtype=bool)
    for name in named:
        which, cells = table.distinct(name)
        again &= np.isin(which, [k for k, c in enumerate(cells) if str(c).strip('\ufeff"') == name])
    # A lone column of labels may rightly hold its own name.
    return np.flatnonzero(again & (len(named) > 1 or again.sum() < len(table) / 10))


def _word(cell: object) -> str | None:
    """Return the statistic that a cell names: "mean" for "Group mean (kg):"."""
    found = _WORD.fullmatch(re.sub(r"[.:=*]", "", fold(as_text(cell)[:60])).strip())
    return found[1] or found[2] if found else None


def _step(x: float) -> float:
    """Return 0.01 for 5.58, and 1 for 1200."""
    return 10.0 ** -len(np.format_float_positional(x, 12, fractional=False).partition(".")[2])


def _is_outlier(x: float, others: Array) -> bool:
    """Whether `x` is further from all `others` than they are from each other."""
    return others.size > 4 and bool(max(x - others.max(), others.min() - x) > np.ptp(others) > 0)


def _is_weighted_sum(y: Array, inputs: list[Array]) -> bool:
    """Whether `inputs` explain `y` but for rounding, in the first rows that have them all."""
    known = np.column_stack([*inputs, y])
    if len(known := known[~np.isnan(known).any(axis=1)][:200]) < len(inputs) + 3:
        return False
    known = (known - known.mean(axis=0)) / (known.std(axis=0) + 1e-100)
    weights = np.linalg.lstsq(known[:, :-1], known[:, -1])[0]
    return bool(np.std(known[:, :-1] @ weights - known[:, -1]) < 0.01 * known[:, -1].std())


def _texts(table: DataTable, name: str) -> list[tuple[int, str]]:
    """Return a column's different texts, numbered, without the many numbers, dates and IDs."""
    cells = table.distinct(name)[1].tolist() if table.columns[name].dtype == object else ()
    return [
        (k, c)
        for k, c in enumerate(cells)
        if type(c) is str and (not c[-1:].isdigit() or (" " in c and c[0].isalpha()))
    ]


class _Screen:
    """One pass over the few rows of a table that might not be data.

    `data` marks the rows that count so far, `no_id` those that lack an ID which others have, and
    `filled` those with a measured value. `first` has the first cells of each column.
    """

    def __init__(self, table: DataTable) -> None:
        self.table, self.data = table, np.ones(len(table), dtype=bool)
        self.starts = np.searchsorted(table.file, np.arange(table.file[-1] + 2, dtype=np.int32))
        self.first = {name: list(map(as_text, cells[:5])) for name, cells in table.columns.items()}
        self.texts = {name: _texts(table, name) for name in table.columns}
        self.leading = next((name for name, cells in self.first.items() if any(cells)), None)
        self.asked = table.arguments or dict.fromkeys(table.columns, "columns")
        subjects = [name for name, by in self.asked.items() if by == "subject"]
        self.id = next(filter(self._holds_ids, [*subjects, *self.first]), None)
        self.no_id = self._lacks_id(self.id) if self.id else ~self.data
        measured = [name for name, by in self.asked.items() if by not in _NOT_MEASURED]
        self.measured = [name for name in measured if name != self.id]
        self.values = np.reshape([*map(self._numbers, self.measured)], (-1, len(table))).T
        self.filled = ~np.isnan(self.values).all(axis=1)

    def _holds_ids(self, name: str) -> bool:
        """Whether each row of data has a number or a code like P7 in a column of IDs."""
        coded = [cell for cell in self.first[name] if _DIGITS.search(cell)]
        steps = np.diff(np.clip([*map(as_number, coded)], -1e100, 1e100))
        unique = len(set(coded)) == len(coded) and (np.isnan(steps).all() or (steps == 1).all())
        spare = name == self.leading and name not in self.table.arguments and len(self.first) > 1
        named = self.table.arguments.get(name) == "subject" or _ID.fullmatch(name)
        return len(coded) > len(self.first[name]) / 2 and bool(named or (unique and spare))

    def _lacks_id(self, name: str) -> Array:
        """Among IDs like P7, any word stands out. A random code may well have no digit."""
        forms = {_DIGITS.sub("7", cell) for cell in self.first[name] if _DIGITS.search(cell)}
        regular, empty = len(forms) < 3, self.table.is_empty(name)
        words = [k for k, c in self.texts[name] if _word(c) or (regular and not _DIGITS.search(c))]
        return empty | np.isin(self.table.distinct(name)[0], words) if words else empty

    def _numbers(self, name: str) -> Array:
        """Return a column with NaN for whatever is no number."""
        if (values := self.table.columns[name]).dtype != float:
            which, cells = self.table.distinct(name)
            mark = self.table.reading.decimal or min(self.table.marks[1] or self.table.marks[0])
            numbers = [c if isinstance(c, float) else as_number(as_text(c), mark) for c in cells]
            values = np.array([*numbers, np.nan])[which]
        return np.where(np.abs(values) < 1e100, values, np.nan)

    def summaries(self) -> Array:
        """Return the rows that are summaries or footnotes, and refuse any that is in doubt."""
        ends = np.unique(self.starts[self.starts > 0] - 1)
        for i in ends.tolist():
            while self._is_footnote(i):
                self.data[i], i = False, i - 1
        self._check_filled_down(ends)
        words, bare = self._words(), self.no_id & self.filled
        unnamed = np.flatnonzero(bare)[:100]  # where IDs are often absent, that says little
        for name in self.table.columns.keys() - set(self.measured) if bare.any() else ():
            bare &= self.table.is_empty(name)
        last = np.maximum(ends[:, None] - np.arange(3), 0).ravel()
        last = last[self.filled[last] & (self.no_id[last] | (not self.id))]
        for i in sorted({*words, *np.concatenate([np.flatnonzero(bare), unnamed, last]).tolist()}):
            if self.data[i] and not self._kept(i):
                below = range(i + 1, self.starts[self.table.file[i] + 1])
                closing = all(k in words or self.no_id[k] or not self.data[k] for k in below)
                self.data[i] = not self._is_summary(i, words.get(i), bare, closing)
        return np.flatnonzero(~self.data)

    def _kept(self, i: int) -> bool:
        name = self.table.files[self.table.file[i]] if self.table.files else ""
        return self.table.reading.lists("keep_rows", name, self.table.file_rows[i])

    def _is_footnote(self, i: int) -> bool:
        """Whether row `i` holds one sentence, in a first column of other things."""
        if i < 1 or not (name := self.leading) or self._kept(i):
            return False
        first, text = self.first[name][0], as_text(self.table.columns[name][i])
        labels = name in self.table.arguments and not _DIGITS.search(first)
        if labels or _FOOTNOTE.match(first) or not _FOOTNOTE.match(text):
            return False
        return sum(as_text(cells[i]) not in NO_LABEL for cells in self.table.columns.values()) == 1

    def _words(self) -> dict[int, str]:
        """Return the rows that name a statistic, unless the word is one of a column's values."""
        words: dict[int, str] = {}
        for name in reversed(self.table.columns):
            for k, word in ((k, word) for k, text in self.texts[name] if (word := _word(text))):
                rows = np.flatnonzero(alike := self.table.distinct(name)[0] == k)
                data = self.data & ~alike  # suppose that all of them are summaries
                fits = [len(rows) == 1 or self._match(i, word, data) < np.inf for i in rows[:8]]
                at_front = name in (self.leading, self.table.names[0])
                usual = (word in ("m", "n", "se") and not at_front) or np.mean(fits) <= 0.5
                words |= dict.fromkeys(rows[self.no_id[rows] | (not usual)].tolist(), word)
        return words

    def _scopes(self, i: int, data: Array) -> Iterator[Array]:
        """Yield what row `i` might summarise: the last block, all rows above, or its group's."""
        start = self.starts[self.table.file[i]]
        if (above := start + np.flatnonzero(data[start:i])).size:
            if block := np.flatnonzero(np.diff(above, prepend=-2) > 1)[-1]:
                yield above[block:]
            yield above
            for name in (name for name, by in self.asked.items() if by in _GROUPING):
                which = self.table.distinct(name)[0]
                yield from (above[which[above] == which[k]] for k in (i, above[-1]))

    def _match(self, i: int, word: str | None, data: Array) -> float:
        """Return how coarsely row `i` equals a statistic: rounding step over spread, or infinity.

        Columns multiply. More decimals than the data have, or a sum far from them, is exact.
        """
        word = word or ("total" if data[i - 1] else None)
        statistics = [f for names, f in _STATISTICS.items() if word in (None, *names.split("|"))]
        for scope in self._scopes(i, data) if self.filled[i] else ():
            fit = 1.0
            for j in np.flatnonzero(~np.isnan(self.values[i])):
                x, above = self.values[i, j], self.values[scope, j]
                above, step = above[~np.isnan(above)], _step(x)
                if above.size < 2 or all(abs(f(above) - x) > 0.501 * step for f in statistics):
                    break
                finer = above.size > 4 and step < min(map(_step, above[-30:]))
                exact = finer or _is_outlier(x, above)
                fit *= step / max(above.std(), abs(x - above.mean()), step) * _EXACT**exact
            else:
                return fit
        return np.inf

    def _is_summary(self, i: int, word: str | None, bare: Array, closing: bool) -> bool:
        """Judge a row: the more its label says, the coarser the match of its numbers may be.

        `bare` marks rows with values and nothing else. No data come below a `closing` row.
        """
        no_id, follows = self.no_id[i], not self.data[i - 1]
        if not self.filled[i]:
            empty = (self.table.is_empty(name)[i] for name in self.measured)
            return bool(word and no_id) and all(empty)
        fit = self._match(i, word, self.data)
        if word and no_id:
            sure, doubtful = fit < np.inf, True
        elif no_id or (word and not self.id):  # one sign in the label
            sure = fit <= (1 if follows else _CLOSE if closing else _EXACT)
            odd = bare[i] or (follows and closing) or self._is_outdated(i, word, closing)
            doubtful = odd or fit < (np.inf if (word and closing) or word in _SUMS else _COARSE)
        else:
            gap = i > 0 and self.table.file_rows[i] > self.table.file_rows[i - 1] + 1
            blank = self.leading and not as_text(self.table.columns[self.leading][i])
            alone = _EXACT * (_CLOSE if len(self.measured) < 2 else 0.2)
            limit = _EXACT if word else _CLOSE if follows or gap or blank else alone
            sure, doubtful = False, fit <= limit and bool(word or self.table.files)
        if sure or not doubtful:
            return bool(sure)
        if fit < np.inf:
            raise self._doubt(i, i, "equals a statistic of the rows above, which may be chance")
        if word or not bare[i]:
            raise self._doubt(i, i, "looks like a summary, but does not match the rows above")
        run = np.append(bare[i : self.starts[self.table.file[i] + 1]], False).argmin()
        raise self._doubt(i, i + int(run) - 1, f"has values but no ID in column {self.id!r}")

    def _is_outdated(self, i: int, word: str | None, closing: bool) -> bool:
        """Whether row `i` could be a total or a mean that was not kept up to date."""
        unknown = not word and closing and as_text(self.table.columns[self.id or ""][i])
        rows = np.arange(*self.starts[self.table.file[i] :][:2])
        for x, others in zip(self.values[i], self.values[rows[rows != i]].T, strict=True):
            others = others[~np.isnan(others)]
            if (unknown or word in _SUMS) and _is_outlier(x, others):
                return True
            mean = closing and (unknown or word in ("mean", "average")) and others.size > 4
            if mean and abs(x - others.mean()) < others.std() / 5:
                return True
        return False

    def _check_filled_down(self, ends: Array) -> None:
        """Refuse values whose rows lack all other numbers, if they seem to be computed from those.

        They do if they are a weighted sum of them elsewhere, or end a file with one value in a
        run that chance would not give.
        """
        inputs = [n for n, cells in self.first.items() if all(map(is_number, cells[:3]))]
        inputs = [name for name in inputs if name != self.id and name not in self.asked]
        empty = map(self.table.is_empty, inputs)
        if not (idle := np.logical_and.reduce([self.filled & bool(inputs), *empty])).any():
            return
        if is_sum := _is_weighted_sum(self.values[:, -1], [*map(self._numbers, inputs)]):
            ends = np.flatnonzero(idle & ~np.append(idle[1:], False))[:20]  # rows may follow them
        values = np.nan_to_num(self.values)
        for end in ends[idle[ends]].tolist():
            alike = (values == values[end]).all(axis=1)
            count = np.append((alike & idle)[end::-1], False).argmin()
            share = (np.sum(alike & ~idle) + 1) / (np.sum(~idle) + 2)
            formula = is_sum and (count > 1 or not values[end].any())
            if (formula or (count > 2 and share**count < 1e-3)) and not self._kept(end):
                reason = f"has nothing in column {inputs[0]!r}, like a formula that was filled down"
                raise self._doubt(end - count + 1, end, reason)

    def _doubt(self, first: int, last: int, reason: str) -> InputError:
        entry = "-".join(map(str, np.unique(self.table.file_rows[[first, last]])))
        if self.table.files[1:]:
            entry = f"{self.table.files[self.table.file[last]]}:{entry}"
        where = self.table.places(np.arange(first, last + 1))
        fix = f"Set `skip_rows` to {entry} if that is not data, or `keep_rows` to {entry} if it is."
        subject = f"Each of {where}" if last > first else f"R{where[1:]}"
        return InputError(f"{subject} {reason}. {fix}", "skip_rows")
