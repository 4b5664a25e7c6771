"""From a participant's rows to one observation."""

import math
from dataclasses import replace

import numpy as np

from stopwise.arrays import Array
from stopwise.data.cells import quoted
from stopwise.data.factors import Factor, cell_codes, cell_names, cell_weights, score_name
from stopwise.data.sample import Sample
from stopwise.data.selection import Selection, summarised
from stopwise.data.spec import DataSpec
from stopwise.data.table import Labels
from stopwise.errors import InputError
from stopwise.evidence.test import Test

MAX_SCORES = 20_000_000
"""The most participants times cells of `within`."""
DIFFER = (
    "Groups must hold different people. To compare conditions in the same people, use a paired "
    "t-test with `within`. If each group numbers its own people, give everyone an ID of their own."
)
_ROUNDING = 4 * np.finfo(float).eps


def check(test: Test, spec: DataSpec) -> None:
    """Refuse what works on a participant's rows, if there are no participants or no scores."""
    layout = test.model.layout
    if spec.within and (layout.binary or layout.events or (spec.y and layout.kind != "predictors")):
        raise InputError("`within` needs one column of measurements, as `value`.", "within")
    given = {
        "within": spec.within,
        "summary": spec.summary != "mean",
        "where": any(comparison.summary for comparison in spec.comparisons),
    }
    if not spec.has_participants and (argument := next(filter(given.get, given), None)):
        raise InputError(
            f"`{argument}` works on each participant's rows here. Name the column of their "
            "IDs as `subject`, or give `subject=file` if each file is one participant.",
            "subject",
        )


def check_identified(spec: DataSpec, selection: Selection, rows: Array) -> None:
    """Refuse any of `rows` that lacks an ID."""
    table, subjects = selection.table, selection.subjects
    if spec.subject and subjects and (unknown := rows & (subjects.codes < 0)).any():
        fix = f"Fill it in, or leave such rows out with '{table.name(spec.subject)} != NA'"
        problem = f"so that row belongs to no participant. {fix} in `where`."
        raise table.fault(spec.subject, int(unknown.argmax()), problem, "subject")


def contrast(cells: Array, weights: Array) -> Array:
    """Return the weighted sum of each row, where 10.3 - 10.2 equals 0.3 - 0.2.

    Scores that differ from the first one only by rounding equal it: that is no variance.
    """
    scores = (cells * weights).sum(axis=1)
    rounding = _ROUNDING * np.abs(cells * weights).max(axis=1, initial=0)
    return np.where(np.abs(scores - scores[:1]) <= rounding + rounding[:1], scores[:1], scores)


def by_participant(test: Test, spec: DataSpec, selection: Selection, rows: Sample) -> Sample:
    """Summarise each participant's `rows`. `within` splits the outcome, and no other column."""
    table, subjects, factors = selection.table, selection.subjects, spec.within_factors
    assert subjects is not None

    def level_of(factor: Factor) -> Array:
        labels = table.labels(factor.column, factor.levels)
        levels = labels.find_all(dict.fromkeys(factor.levels, "within"))
        return selection.leave_out_others(factor.column, labels, levels)

    people, cells = len(subjects.names), math.prod(len(factor.levels) for factor in factors)
    if people * cells > MAX_SCORES:
        raise InputError(f"`within` makes over {MAX_SCORES:,} cells in all.", "within")
    cell = cell_codes(factors, level_of, len(table))
    selection.leave_out(f"no {' or '.join(table.name(one.column) for one in factors)}", cell < 0)
    selection.require_any()
    rows = rows.take(selection.kept[rows.index])
    who, (*others, outcome) = subjects.codes[rows.index].astype(int), rows.values.T
    if test.model.layout.binary:
        _check_one_outcome(subjects, summarised(outcome, who, people, "mean"))
    if test.model.layout.events and spec.summary != "sum" and np.bincount(who).max() > 1:
        raise InputError(
            f"The {spec.summary} of a participant's counts is no count. Give `summary=sum` if all "
            "had the same exposure, `subject=none` to take each row as a unit of exposure, or "
            "choose one row with `where`.",
            "summary",
        )
    others = [_scores(x, who, people, spec.summary) for x in others]
    parts = _scores(outcome, who * cells + cell[rows.index], people * cells, spec.summary)
    parts = parts.reshape(people, cells)
    complete = ~np.isnan(np.column_stack([*others, parts])).any(axis=1)
    lacking = "the participant lacks a " + ("cell" if factors else "column")
    selection.leave_out(lacking, ~complete[subjects.codes])
    selection.require_any()

    group, first = np.zeros(people, dtype=np.int32), np.zeros(people + 1, dtype=int)
    group[who] = rows.group
    first[subjects.codes[::-1]] = np.arange(len(table))[::-1]
    if len(table.files) > 1:
        spread = np.unique(who[table.file[rows.index] != table.file[first[who]]])
        if names := quoted([subjects.names[code] for code in spread[:7]]):
            note = f"Rows in different files were taken as one participant's: {names}."
            selection.notes.append(note)
    score = contrast(parts[complete], cell_weights(factors))
    return replace(
        rows,
        values=np.column_stack([*(x[complete] for x in others), score]),
        columns=(*rows.columns[:-1], score_name(rows.columns[-1], factors)),
        parts=parts[complete, : cells if factors else 0],
        part_names=cell_names(factors) if factors else (),
        group=group[complete],
        index=first[:-1][complete],
        trials=np.bincount(who, minlength=people)[complete],
    )


def _scores(values: Array, codes: Array, count: int, summary: str) -> Array:
    """Like `summarised`, but the sum of no values is missing too."""
    found = summarised(values, codes, count, summary)
    if summary == "sum":
        found[summarised(values, codes, count, "count") == 0] = np.nan
    return found


def _check_one_outcome(subjects: Labels, share: Array) -> None:
    if (mixed := (share > 0) & (share < 1)).any():
        raise InputError(
            f"Participant {subjects.names[mixed.argmax()]!r:.60} has both successes and failures, "
            "and this test takes one outcome from each. Use a t-test, which with `subject` "
            "compares each participant's share of successes, or choose one row with `where`.",
            "subject",
        )


def starts(column: str, ranks: Array, subjects: Labels, sample: Sample) -> Array:
    """Give each row its participant's earliest rank, if that orders those in `sample`."""
    people, used = len(subjects.names), subjects.codes[sample.index]
    first, last = (summarised(ranks, subjects.codes, people, end) for end in ("min", "max"))
    if len(used) > 1 and not np.ptp(first[used]) and (last > first)[used].all():
        problem = "starts the same for every participant: it gives no order."
        raise InputError(f"Column {column!r} {problem}", "order")
    return first[subjects.codes]
