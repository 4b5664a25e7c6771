"""From a participant's rows to one observation."""

import math

import numpy as np

from stopwise.arrays import Array
from stopwise.data import categories
from stopwise.data.factors import cell_weights
from stopwise.data.observations import Observations, summarised
from stopwise.data.selection import Selection
from stopwise.data.spec import BY_FILE, DataSpec
from stopwise.data.table import DataTable, Labels
from stopwise.errors import InputError
from stopwise.evidence.test import Test

MAX_CELLS = 20_000_000
"""The most participants times cells of `within`."""
_ROUNDING = 4 * np.finfo(float).eps
_GROUPS_DIFFER = (
    "Groups must hold different people. To compare conditions in the same people, use a paired "
    "t-test with `within`. If each group numbers its own people, give everyone an ID of their own."
)


def subjects_of(spec: DataSpec, table: DataTable) -> Labels | None:
    """Return the participant of each row, numbered in the order of their first rows."""
    if spec.subject is None or not spec.has_participants:
        return None
    if spec.subject != BY_FILE:
        return table.ids(spec.subject)
    if not table.files:
        raise InputError(
            "`subject=file` needs files. Name the column of participants' IDs.", "subject"
        )
    return Labels(table.file, table.files)


def one_label_each(
    table: DataTable,
    column: str,
    labels: Labels,
    subjects: Labels,
    rows: Array,
    remedy: str = _GROUPS_DIFFER,
) -> Labels:
    """Give all rows of a participant the one label that is in their `rows`, or else in any row."""
    own = np.full(len(subjects.names) + 1, -1, dtype=np.int32)
    for candidates in (rows, ~rows):
        at = np.flatnonzero(
            candidates & (labels.codes >= 0) & (subjects.codes >= 0) & (own[subjects.codes] < 0)
        )
        who, label = subjects.codes[at], labels.codes[at]
        own[who[::-1]] = label[::-1]
        if candidates is rows and (differs := own[who] != label).any():
            person = who[differs.argmax()]
            raise table.fault(
                column,
                at[differs.argmax()],
                f"but participant {subjects.names[person]!r:.60} has "
                f"{labels.names[own[person]]!r:.60} above. {remedy}",
            )
    return Labels(own[subjects.codes], labels.names, labels.stored)


def contrast(cells: Array, weights: Array) -> Array:
    """Return the weighted sum of each row, where 10.3 - 10.2 equals 0.3 - 0.2.

    Scores that differ from the first one only by rounding equal it: that is no variance.
    """
    scores = (cells * weights).sum(axis=1)
    rounding = _ROUNDING * np.abs(cells * weights).max(axis=1, initial=0)
    return np.where(np.abs(scores - scores[:1]) <= rounding + rounding[:1], scores[:1], scores)


def by_participant(
    test: Test, spec: DataSpec, selection: Selection, found: Observations, notes: list[str]
) -> Observations:
    """Summarise each participant's rows. `within` splits the outcome, and no other column."""
    table, subjects = selection.table, selection.subjects
    assert subjects is not None
    people, factors = len(subjects.names), spec.within_factors
    if (cells := math.prod(len(factor.levels) for factor in factors)) * people > MAX_CELLS:
        raise InputError(f"`within` makes over {MAX_CELLS:,} cells in all.", "within")
    cell = selection.cells("within", factors, lambda one: table.labels(one.column, one.levels))
    selection.leave_out(f"no {' or '.join(table.name(one.column) for one in factors)}", cell < 0)
    selection.require_any()
    found = found[selection.kept[found.rows]]
    who = subjects.codes[found.rows].astype(int)
    if test.model.layout.binary:
        _check_one_outcome(subjects, who, found.values[:, -1])
    *others, outcome = found.values.T
    values = [summarised(x, who, people, spec.summary) for x in others]
    parts = summarised(
        outcome, who * cells + cell[found.rows], people * cells, spec.summary
    ).reshape(people, cells)
    weights = cell_weights(factors) if factors else np.ones(1)
    complete = ~np.isnan(np.column_stack([*values, parts])).any(axis=1)
    lacking = "the participant lacks a " + ("cell" if factors else "column")
    selection.leave_out(lacking, ~complete[subjects.codes])
    selection.require_any()

    kept = np.flatnonzero(complete)
    score = contrast(parts[kept], weights)
    group, first = np.zeros(people, dtype=np.int32), np.zeros(people + 1, dtype=int)
    group[who] = found.group
    first[subjects.codes[::-1]] = np.arange(len(table))[::-1]
    if len(table.files) > 1:
        spread = np.unique(who[table.file[found.rows] != table.file[first[who]]])
        if spread.size:
            names = categories.quoted([subjects.names[code] for code in spread[:7]])
            notes.append(f"Rows in different files were taken as one participant's: {names}.")
    return Observations(
        values=np.column_stack([*(x[kept] for x in values), score]),
        parts=parts[kept, : cells if factors else 0],
        group=group[kept],
        rows=first[kept],
        trials=np.bincount(who, minlength=people)[kept],
    )


def _check_one_outcome(subjects: Labels, who: Array, outcome: Array) -> None:
    share = summarised(outcome, who, len(subjects.names), "mean")
    if (mixed := (share > 0) & (share < 1)).any():
        raise InputError(
            f"Participant {subjects.names[mixed.argmax()]!r:.60} has both successes and failures, "
            "and this test takes one outcome from each. Use a t-test, which with `subject` "
            "compares each participant's share of successes, or choose one row with `where`.",
            "subject",
        )
