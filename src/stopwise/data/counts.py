"""Rows that stand for several observations."""

from dataclasses import replace

import numpy as np

from stopwise.arrays import Array
from stopwise.data.sample import Sample
from stopwise.data.selection import Selection
from stopwise.data.spec import DataSpec
from stopwise.data.table import DataTable
from stopwise.errors import InputError

MAX_OBSERVATIONS = 10_000_000


def successes_of(spec: DataSpec, selection: Selection) -> Array | None:
    """Return the successes among each row's count, if `value` holds those and not an outcome.

    Codes of a yes/no outcome are two values, and are 0, 1 or 2 unless `success` names one.
    """
    table, rows = selection.table, selection.kept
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
    name = table.name(spec.value)
    selection.notes.append(f"Column {name!r} was read as the number of successes out of `count`.")
    return successes


def repeated(selection: Selection, column: str, sample: Sample, successes: Array | None) -> Sample:
    """Repeat each row by its count. Its `successes` become ones, and the rest zeros."""
    table, kept = selection.table, selection.kept
    counts = np.where(kept, table.numbers(column, kept, analysed=False), 0)
    if (bad := ~(counts >= 0) | (counts % 1 != 0)).any():
        problem = "which is no count. Give each row a whole number of observations, from 0."
        raise table.fault(column, int(bad.argmax()), problem)
    if (total := counts.sum()) > MAX_OBSERVATIONS:
        problem = f"adds up to {total:,.0f} observations, and the limit is {MAX_OBSERVATIONS:,}."
        raise InputError(f"`count` {problem} Give the totals to stopwise bf.", "count")
    selection.leave_out("a count of 0", counts == 0)
    selection.require_any()
    counts = counts[sample.index].astype(int)
    each = sample.take(np.repeat(np.arange(len(counts)), counts))
    if successes is None:
        return each
    runs = np.column_stack([successes[sample.index], counts - successes[sample.index]]).astype(int)
    return replace(each, values=np.repeat(np.tile([1.0, 0.0], len(counts)), runs.ravel())[:, None])


def check_is_outcome(spec: DataSpec, table: DataTable, rows: Sample) -> None:
    """Refuse one row per group, whose 0 or 1 may be an outcome or a number of successes."""
    if spec.value and spec.success is None and rows.sizes.max() == 1:
        problem = "may hold an outcome, or the number of successes out of `count`."
        fix = "For an outcome, name the `success`; give numbers of successes to stopwise bf."
        raise InputError(f"Column {table.name(spec.value)!r} {problem} {fix}", "success")
