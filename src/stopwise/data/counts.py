"""Rows that stand for several observations."""

from dataclasses import replace

import numpy as np

from stopwise.arrays import Array
from stopwise.data.observations import Observations
from stopwise.data.selection import Selection
from stopwise.data.spec import DataSpec
from stopwise.data.table import DataTable
from stopwise.errors import InputError
from stopwise.evidence.test import Test

MAX_OBSERVATIONS = 10_000_000


def _counts_of(column: str, table: DataTable, rows: Array) -> Array:
    """Return how many observations each row stands for; 0 outside the mask `rows`."""
    counts = np.where(rows, table.numbers(column, rows, analysed=False), 0)
    if (bad := ~(counts >= 0) | (counts % 1 != 0)).any():
        problem = "which is no count. Give each row a whole number of observations, from 0."
        raise table.fault(column, int(bad.argmax()), problem)
    if counts.sum() > MAX_OBSERVATIONS:
        raise InputError(
            f"`count` adds up to {counts.sum():,.0f} observations, and the limit is "
            f"{MAX_OBSERVATIONS:,}. Give the totals to stopwise bf.",
            "count",
        )
    return counts.astype(int)


def successes_of(spec: DataSpec, table: DataTable, rows: Array) -> Array | None:
    """Return the successes among each row's count, if `value` holds those and not an outcome.

    Codes of a yes/no outcome are two values, and are 0, 1 or 2 unless `success` names one.
    """
    if not (spec.count and spec.value) or spec.success is not None:
        return None
    try:
        successes = table.numbers(spec.value, rows)
    except InputError:
        return None
    given = successes[~np.isnan(successes)]
    distinct = len(np.unique(given))
    if distinct <= 2 and not (given.max(initial=0) > 2 and distinct == len(given)):
        return None
    totals = table.numbers(spec.count, rows, analysed=False)
    if (bad := (successes < 0) | (successes > totals) | (successes % 1 > 0)).any():
        problem = "which is neither a yes/no outcome nor a number of successes out of `count`."
        raise table.fault(spec.value, int(bad.argmax()), problem)
    return successes


def _check_both_outcomes(spec: DataSpec, table: DataTable, group: Array) -> None:
    """Refuse one row per group, whose 0 or 1 may be an outcome or a number of successes."""
    if spec.value and spec.success is None and np.bincount(group).max() == 1:
        raise InputError(
            f"Column {table.name(spec.value)!r} may hold an outcome, or the number of successes "
            "out of `count`. For an outcome, name the `success`; give numbers of successes to "
            "stopwise bf.",
            "success",
        )


def _as_outcomes(successes: Array, counts: Array) -> Array:
    """Return, row after row, a 1 for each success and a 0 for each failure."""
    runs = np.column_stack([successes, counts - successes]).astype(int)
    return np.repeat(np.tile([1.0, 0.0], len(counts)), runs.ravel())


def repeated(
    test: Test, spec: DataSpec, selection: Selection, found: Observations, *, are_successes: bool
) -> Observations:
    """Repeat each row by its count."""
    assert spec.count is not None
    count = _counts_of(spec.count, selection.table, selection.kept)
    selection.leave_out("a count of 0", count == 0)
    selection.require_any()
    each = found[np.repeat(np.arange(len(found.rows)), count[found.rows])]
    if are_successes:
        outcomes = _as_outcomes(found.values[:, 0], count[found.rows])
        return replace(each, values=outcomes[:, None])
    if test.model.layout.binary:
        _check_both_outcomes(spec, selection.table, found.group)
    return each
