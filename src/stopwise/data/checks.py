"""Signs that a row is not one independent observation. Each is refused until the user says."""

import re
from collections.abc import Sequence

import numpy as np

from stopwise.arrays import Array
from stopwise.data.cells import is_yes_no, quoted
from stopwise.data.spec import DataSpec
from stopwise.data.table import DataTable
from stopwise.errors import InputError

_NUMBERED = "(?:ids?|nr|no|num|number|code|name|index|idx)"
_PERSON = (
    "(?:subject|subj|sub|participant|ppt|pp|ptcp|person|patient|respondent|individual|user|visitor"
    "|customer|worker|prolific|animal|mouse|rat|proband|vpn?)"
)
_ID = re.compile(
    f"(?:unique|anon|u|id)?{_PERSON}(?:private|public|external|unique|anon|p)?{_NUMBERED}?"
    f"|(?:student|child|infant|case|client|sona|mturk|part|pt|id){_NUMBERED}"
    "|(?:response|record|unique|anon|uu|gu|[psu])?id|subjects"
)
_TRIAL = re.compile(f"trials?(?:{_NUMBERED}|this(?:trial)?n)?|(?:first|last|full)?name|runid")
"""Columns that may well repeat now and then, but hardly throughout if each row is a person."""
_COUNT = re.compile(
    "n|nobs|counts?|freq|frequency|frequencies|cellcount|(?:n|num|number|numberof|total)?"
    "(?:observations|cases|people|persons|participants|patients|respondents|users|visitors)"
)
_GROUP = re.compile("group|grp|condition|cond|arm|sex|gender")
_CODINGS = ({0, 1}, {1, 2}, {-1, 1}, {-0.5, 0.5})
_MANY = 50_000
"""Past so many different IDs, those that differ only in case or spacing are not looked for."""


def describes_rows(name: str) -> bool:
    """Whether a column's name suggests participants' IDs, trials or counts."""
    return any(_is_like(pattern, name) for pattern in (_ID, _TRIAL, _COUNT))


def _is_like(pattern: re.Pattern[str], name: str) -> bool:
    return pattern.fullmatch(re.sub(r"[\W_]", "", name.lower())) is not None


def check_rows_are_observations(
    spec: DataSpec, table: DataTable, rows: Array, *, is_crosstab: bool = False
) -> None:
    """Refuse several files, repeated IDs and ignored counts among `rows`, without a `subject`.

    Rows that each hold another combination of group and yes/no outcome make `is_crosstab` true.
    """
    if spec.subject is not None:
        return
    if len(table.files) > 1 and not spec.count:
        ids = [repr(name) for name in table.names if _is_like(_ID, name)]
        raise InputError(
            f"There are {len(table.files):,} files. Say what a participant is: name the column of "
            f"their IDs as `subject`{f' (perhaps {ids[0]})' if ids else ''}, give `subject=file` "
            "if each file is one participant, or `subject=none` if each row is.",
            "subject",
        )
    analysed = (*spec.measured, *spec.group_columns, *dict(spec.covariates), spec.count)
    named = set(map(table.name, filter(None, analysed)))
    others = [name for name in table.columns if name not in named]
    identified = [_check_ids(table, name, rows) for name in others if _is_like(_ID, name)]
    if spec.count or (any(identified) and not is_crosstab):
        return
    if table.files:
        _check_pasted_once(table, table.name(spec.measured[-1]))
    for name in others:
        if _is_like(_TRIAL, name):
            _check_trials(table, name, rows)
        may_count = _is_like(_COUNT, name) or (is_crosstab and not any(identified))
        if may_count and not (spec.order and name == table.name(spec.order)):
            _check_counts(table, name, rows)


def _check_ids(table: DataTable, column: str, rows: Array) -> bool:
    """Refuse IDs that repeat, and return whether the column identifies the rows."""
    keys = cells if (cells := table.columns[column]).dtype == float else table.distinct(column)[0]
    if len(keys := np.sort(keys[rows & ~table.is_empty(column)])) > _MANY and np.diff(keys).all():
        return True
    ids = table.ids(column)
    at = np.flatnonzero(rows & (ids.codes >= 0))
    if not (repeated := np.flatnonzero(np.bincount(ids.codes[at]) > 1)).size:
        return bool(at.size)
    if len(ids.names) == 2 and is_yes_no(ids.names) and not ids.names[0].isdigit():
        return False
    names = quoted([ids.names[code] for code in repeated[:7]])
    raise InputError(
        f"Column {column!r} looks like participants' IDs, and repeats {names}: "
        f"{ids.names[repeated[0]]!r:.40} is in {table.places(at[ids.codes[at] == repeated[0]])}. "
        f"Each row would count as a person. Name {column!r} as `subject` to make each "
        "participant one observation, remove rows that were entered twice, or give "
        "`subject=none` if the rows are independent.",
        "subject",
    )


def _check_trials(table: DataTable, column: str, rows: Array) -> None:
    counts = np.bincount(table.distinct(column)[0][rows & ~table.is_empty(column)])
    if np.count_nonzero(counts) > 2 and np.median(counts[counts > 0]) > 1:
        raise InputError(
            f"Column {column!r} repeats throughout, as if each participant had several rows. Name "
            "the column of their IDs as `subject`, or give `subject=none` if the rows are "
            "independent.",
            "subject",
        )


def _check_pasted_once(table: DataTable, column: str) -> None:
    """Refuse a file whose first rows, with too many values for chance, come a second time."""
    cells = table.distinct(column)[0]
    starts = np.flatnonzero(cells == cells[0])
    for lag in range(1, 8):
        starts = starts[starts + lag < len(cells)]
        starts = starts[cells[starts + lag] == cells[min(lag, len(cells) - 1)]]
    if len(starts) == 2 and len(set(cells[: (k := starts[1])])) > 4:
        every = (table.distinct(name)[0] for name in table.columns)
        if k >= 8 and all(np.array_equal(x[:k], x[k : 2 * k]) for x in every):
            problem = f"The first {k:,} rows come again in {table.places(np.arange(k, 2 * k))}"
            fix = "List those in `skip_rows`, or give `subject=none` if they are new."
            raise InputError(f"{problem}, as if pasted twice. {fix}", "skip_rows")


def _check_counts(table: DataTable, column: str, rows: Array) -> None:
    try:
        numbers = table.numbers(column, analysed=False)
    except InputError:
        return
    counts, numbers = numbers[rows & ~np.isnan(numbers)], numbers[~np.isnan(numbers)]
    rises = max(np.sum(np.diff(x) == 1) for x in (numbers, np.sort(numbers)))
    is_running_number = rises > 0.7 * (len(numbers) - 1) and (rises > 8 or 1 in numbers)
    if (counts > 1).any() and (counts >= 0).all() and not ((counts % 1).any() or is_running_number):
        raise InputError(
            f"Column {column!r} looks like counts, but each row would be one observation. Name it "
            "as `count` if a row stands for that many, or give `subject=none` if it stands for "
            "one. Totals can also go straight into stopwise bf.",
            "count",
        )


def check_not_group_codes(names: Sequence[str], columns: list[Array], rows: int, fix: str) -> None:
    """Refuse two columns of which one seems to hold the group of the other's values.

    The first `rows` decide, so that later ones can settle the doubt but not raise it.
    """
    for j in (0, 1):
        codes, values = columns[j], columns[1 - j]
        opening = values[~np.isnan(values)][:rows]
        levels = set(np.unique(codes[~np.isnan(codes)])[:10].tolist())
        named = _is_like(_GROUP, names[j]) and len(levels) <= 6
        coding = levels if named else next((pair for pair in _CODINGS if levels <= pair), None)
        if coding is None or not levels or len(opening) < rows or len(set(opening)) < min(3, rows):
            continue
        if named or sum(value not in coding for value in opening) > rows / 2:
            raise InputError(
                f"Column {names[j]!r} holds only {' and '.join(f'{x:g}' for x in sorted(levels))}, "
                f"as if it gave the groups. To compare {names[1 - j]!r} between them, "
                f"name it as `value` and {names[j]!r} as `group` of a two-sample test. {fix}",
                "xy"[j],
            )
