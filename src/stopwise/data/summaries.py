"""Tell labelled summaries (totals, means, footnotes) from the rows of data around them.

The word alone never decides: "average" is also a rating, "Max" a name and "N" an answer. It has
to stand where data would not, judged by what the column holds in the first rows.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import groupby, pairwise

from stopwise.data.cells import NO_LABEL, Row, filled, fold, is_number

_LABEL_COLUMNS = 100
_STEMS = ("total", "mean", "sum", "average", "gesamt", "mittel")
_TOTALS = "(?:sub)?totals?|sum|means?|gesamt|summe|mittelwert|moyenne|totaal|totale|合計|平均"
_STATISTICS = (
    r"averages?|avg|overall|summary|σ|ø|medians?|variance|range|skew(?:ness)?|kurtosis|std|"
    r"st(?:d|andard)? ?(?:dev(?:iation)?|err(?:or)?)|gemiddelde?|somme|media|promedio|durchschnitt"
)
_ABBREVIATIONS = r"(?:valid )?n|m|sd|sem?|var|iqr|min(?:imum)?|max(?:imum)?|count|all|p(?:.value)?"


class _Word(IntEnum):
    """How surely a word names a summary."""

    NONE = 0
    ABBREVIATION = 1
    STATISTIC = 2
    TOTAL = 3


@lru_cache(maxsize=4096)
def _word(cell: str) -> _Word:
    """Rank a cell; "Group mean (kg):" counts as "mean"."""
    text = re.sub(r"\(.*\)|±.*|[.:=*]", "", fold(cell[:60])).strip()
    if re.fullmatch(rf"(?:.+ )?(?:{_TOTALS})(?: \D+)?", text):
        return _Word.TOTAL
    if re.fullmatch(rf"{_STATISTICS}|(?:.+ )?average(?: \D+)?", text):
        return _Word.STATISTIC
    return _Word.ABBREVIATION if re.fullmatch(_ABBREVIATIONS, text) else _Word.NONE


def may_hold_subtotals(text: str) -> bool:
    """A quick test of many cells at once, which spares most rows a closer look."""
    return any(map(text.lower().__contains__, _STEMS))


def _form(cell: str) -> str:
    """Return what P7 and P12 have in common."""
    return "9" if is_number(cell) else re.sub(r"\d+", "9", fold(cell))


def _cell(row: Row, j: int) -> str:
    return row[j].strip() if j < len(row) else ""


class _Column:
    """What a column holds, judged by its first `cells`."""

    def __init__(self, cells: Sequence[str]) -> None:
        given = [fold(cell) for cell in cells if cell not in NO_LABEL]
        values = [cell for cell in given if not _word(cell)]
        forms = Counter(form for form in map(_form, values) if "9" in form)
        usual = {form: count for form, count in forms.most_common(2) if count > 1}
        kept = usual if sum(usual.values()) > 0.8 * forms.total() else forms
        self.forms = set(kept) if forms.total() > len(values) / 2 else set()
        """The forms of its cells, if they are numbers or numbered IDs."""
        self.names_rows = len(set(values)) > max(2 if self.forms else 4, 0.8 * len(values))
        """Whether hardly any cell repeats."""
        self.spare = not values and len(given) < len(cells) / 2
        """Whether rows of data leave it empty."""
        self.answers = set() if self.names_rows or self.spare else _answers(given, not self.forms)
        """Words that could name a statistic, but are data here."""

    def names_statistic(self, cell: str) -> bool:
        return bool(_word(cell)) and fold(cell) not in self.answers

    def fits(self, cell: str) -> bool:
        if not self.forms or fold(cell) in self.answers:
            return bool(cell)
        if len(self.forms) > 2:  # random codes
            return any(map(str.isdigit, cell))
        return _form(cell) in self.forms


def _answers(cells: Sequence[str], categories: bool) -> set[str]:
    """Return the words that turn up in a column as values do, and not as a block of summaries."""
    counts = Counter(filter(_word, cells))
    repeated = {word for word, count in counts.items() if count > 1}
    if categories and repeated and counts.total() > len(cells) / 2:
        return set(counts)
    runs = [list(run) for _, run in groupby(cells, lambda cell: bool(_word(cell)))]
    found = set()
    for run in runs:
        if max(map(_word, run)) < (_Word.TOTAL if categories else _Word.STATISTIC):
            found |= repeated & set(run)
        elif categories and run is not runs[-1]:
            found |= {word for word, following in pairwise(run) if word == following}
    return found


class Pattern:
    """What rows of data look like, learnt from the `head` of a table with `used` columns."""

    def __init__(self, head: Sequence[Row], used: Collection[int]) -> None:
        rows = [row for row in head if filled(row)]
        width = min(max(map(len, rows), default=1), _LABEL_COLUMNS)
        self.used = [j for j in used if j < width]
        self.columns = [_Column([_cell(row, j) for row in rows]) for j in range(width)]
        upper = rows[: max(len(rows) // 2, 1)]
        full = (j for j in range(width) if sum(not _cell(r, j) for r in upper) <= len(upper) / 10)
        self.lead = next(full, 0)
        """The first column that rows of data fill."""
        categories = [j for j in self.used if not self.columns[j].forms]
        self.label_columns = sorted({0, self.lead, *categories})

    def stands_apart(self, row: Row) -> bool:
        """Whether `row` would be no surprise as a summary."""
        return not self._has_its_lead(row) or any(
            column.names_statistic(cell) and _word(cell) > _Word.ABBREVIATION
            for cell, column in zip(row, self.columns, strict=False)
        )

    def summaries(self, rows: Sequence[Row], at_end: bool = False) -> list[int]:
        """Return which of consecutive `rows` are summaries; `at_end`, these close the table."""
        labels = [self._label(row) for row in rows]
        found: set[int] = set()
        for i, j in enumerate(labels):
            if j is not None and i not in found and self._is_summary(rows, i, j):
                found.update(self._block(rows, i))
        for i in range(len(rows)) if at_end else ():
            if i not in found and self._may_close(rows, i, labels[i], found):
                block = self._block(rows, i)
                if block.stop == len(rows):
                    found.update(block)
        return sorted(found)

    def _has_its_lead(self, row: Row) -> bool:
        return self.columns[self.lead].fits(_cell(row, self.lead))

    def _label(self, row: Row) -> int | None:
        """Return where `row` names a statistic: in its first cell, or in a used column."""
        first = next((j for j, cell in enumerate(row[: len(self.columns)]) if cell.strip()), None)
        if first is None or self.columns[first].names_statistic(row[first]):
            return first
        for j in self.used:
            if self.columns[j].names_statistic(_cell(row, j)):
                heading = not any(map(is_number, row)) and not self._has_its_lead(row)
                if heading or not self.columns[j].forms:
                    return j
        return None

    def _is_summary(self, rows: Sequence[Row], i: int, j: int) -> bool:
        column = self.columns[j]
        if _word(rows[i][j]) == _Word.ABBREVIATION:
            among_ids = column.forms and column.names_rows and j not in self.used
            return bool(among_ids) or (column.spare and fold(rows[i][j]) in ("sd", "se", "sem"))
        if column.forms or column.names_rows or column.spare:
            return True
        without_id = self.columns[self.lead].names_rows and not self._has_its_lead(rows[i])
        return without_id or _ends_a_category(rows, i, j)

    def _may_close(self, rows: Sequence[Row], i: int, j: int | None, found: set[int]) -> bool:
        """Whether row `i` is a footnote, or has a word that is new to a column of categories."""
        if j is None:
            if not _is_footnote(rows[i]):
                return False
            j = next(j for j, cell in enumerate(rows[i]) if cell.strip())
        elif _word(rows[i][j]) < (_Word.STATISTIC if j in self.used else _Word.TOTAL):
            return False
        others = range(len(rows) if j in self.used else i)
        label = fold(rows[i][j])
        return all(fold(_cell(rows[k], j)) != label for k in others if k != i and k not in found)

    def _block(self, rows: Sequence[Row], i: int) -> range:
        """Return the summary in row `i` with its neighbours, down to where data resume."""
        start, stop = i, i + 1
        while start and self._names_statistic(rows[start - 1], besides="max"):
            start -= 1
        while stop < len(rows) and (
            not self._has_its_lead(rows[stop])
            or self._names_statistic(rows[stop])
            or _is_footnote(rows[stop])
            or self._is_heading(rows[stop - 1])
        ):
            stop += 1
        return range(start, stop)

    def _names_statistic(self, row: Row, besides: str = "") -> bool:
        j = self._label(row)
        return j is not None and j <= self.lead and fold(row[j]) != besides

    def _is_heading(self, row: Row) -> bool:
        """Whether `row` has a word like "Mean" in place of a number, which comes below it."""
        j = self._label(row)
        if j is None or j not in self.used or not self.columns[j].forms:
            return False
        return not any(map(is_number, row))


def _ends_a_category(rows: Sequence[Row], i: int, j: int) -> bool:
    """Whether row `i` parts two categories of column `j`, each of which comes in one piece."""
    label = fold(rows[i][j])
    near = [fold(_cell(row, j)) for row in rows[max(i - 30, 0) : i + 31]]
    at = min(i, 30)
    before = [cell for cell in near[:at] if cell and not _word(cell)]
    after = [cell for cell in near[at:] if cell and not _word(cell)]
    if (
        len(before) < 2
        or before[-1] != before[-2]
        or label in near[at - 1 : at] + near[at + 1 : at + 2]
    ):
        return False
    pieces = [cell for cell, _ in groupby(before + after)]
    if len(pieces) > len(set(pieces)) or before[-1:] == after[:1]:
        return False
    named = label.startswith(f"{before[-1]} ") and near.count(label) == 1  # Excel's "drug Total"
    return named or (_word(label) == _Word.TOTAL and bool(after))


def _is_footnote(row: Row) -> bool:
    cells = filled(row)
    if not cells or any(map(is_number, cells)):
        return False
    # Commas cut a sentence into cells, but then its opening has to show that it is one.
    opening = r"[#*`]|Notes?\. |[A-Za-z]+: |(\S+ ){3}" if len(cells) == 1 else r"[#*] |[A-Za-z]+: "
    return re.match(opening, cells[0]) is not None
