"""Groups that each have a column of their own."""

import numpy as np

from stopwise.arrays import Array
from stopwise.data import categories, checks
from stopwise.data.observations import Observations, missing_note, one_row_each, ordering
from stopwise.data.selection import MISSING, Selection
from stopwise.data.spec import DataSpec, control_is_first
from stopwise.data.table import Labels
from stopwise.evidence.test import Test


def stacked(
    test: Test,
    spec: DataSpec,
    selection: Selection,
    columns: list[Array],
    ranks: Array | None,
    notes: list[str],
) -> tuple[Observations, tuple[str, ...], int]:
    """Return groups that lie side by side, those groups, and how many values are missing.

    Each column is its own series, and a shorter one just ends. A value comes at the first n whose
    planned sizes include it, so a look uses the planned sizes exactly, however the columns grow.
    """
    table, names = selection.table, tuple(map(selection.table.name, spec.measured))
    columns = [np.pad(x, (0, len(table) - len(x)), constant_values=np.nan) for x in columns]
    order = _column_order(test, spec, names)
    rows = [np.flatnonzero(~np.isnan(columns[j])) for j in order]
    candidates = np.flatnonzero(selection.kept)
    gaps = [np.setdiff1d(candidates[candidates < own.max(initial=0)], own) for own in rows]
    if left_out := sum(map(len, gaps)):
        notes.append(missing_note("value", left_out, table.places(np.unique(np.concatenate(gaps)))))
    selection.leave_out(MISSING, np.logical_and.reduce(np.isnan(columns)))
    selection.require_any()
    checks.check_rows_are_observations(spec, table, selection.kept)
    if ranks is not None:
        ordered = np.flatnonzero(selection.kept)
        ordered = ordered[ordering(spec, table, ranks, ordered, notes)]
        rows = [ordered[~np.isnan(columns[j][ordered])] for j in order]
    planned = test.model.sizes(np.arange(1, len(table) + 1))
    due = [
        size.searchsorted(np.arange(len(own)) + 1) for size, own in zip(planned, rows, strict=True)
    ]
    found = one_row_each(
        np.concatenate([columns[j][own] for j, own in zip(order, rows, strict=True)])[:, None],
        np.repeat(np.arange(len(order)), [len(own) for own in rows]),
        np.concatenate(rows),
    )
    in_order = np.argsort(np.concatenate(due), kind="stable")
    return found[in_order], tuple(names[j] for j in order), left_out


def _column_order(test: Test, spec: DataSpec, names: tuple[str, ...]) -> list[int]:
    """Return which column is each group: one that bears a group's name takes its place."""
    labels = Labels(np.arange(0), names)
    planned = [labels.get(name) for name in spec.group_names(test) or names]
    is_named = bool(spec.group_names(test)) and any(j is not None for j in planned)
    if not is_named and (spec.treatment or (control_is_first(test) and not test.symmetric)):
        raise categories.unnamed_groups(test, names)
    others = (j for j in range(len(names)) if j not in planned)
    return [next(others) if j is None or j in planned[:i] else j for i, j in enumerate(planned)]
